"""uvicorn inside a service. Importing it costs memory, so only what serves HTTP does."""

import logging
import socket
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import uvicorn

from pibus_runtime.service.settings import SettingError


class Server(uvicorn.Server):
    def __init__(self, app: Any, **options: Any) -> None:
        # At its usual level uvicorn logs each socket's address, with whatever is in its query.
        logging.getLogger("uvicorn").setLevel(logging.WARNING)
        super().__init__(
            uvicorn.Config(
                app,
                interface="asgi3",
                lifespan="off",
                http="httptools",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=1,
                **options,
            )
        )

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # the service handles them


def listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingError(f"HOST and {setting}: cannot listen on {host}:{port}: {error}") from None
