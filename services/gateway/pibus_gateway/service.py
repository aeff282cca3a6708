"""The gateway service: uvicorn around the guarded application."""

import logging
import socket
from contextlib import AbstractContextManager, nullcontext

import uvicorn

from pibus_gateway.app import create_app
from pibus_gateway.context import Gateway
from pibus_gateway.guard import Guard
from pibus_gateway.wire import Wire
from pibus_proto.wire import MAX_RECORD_BYTES
from pibus_runtime.service import Service
from pibus_runtime.settings import SettingError


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # the service handles them


async def serve(service: Service) -> None:
    settings = service.settings
    if not settings.auth_token:
        raise SettingError("AUTH_TOKEN is not set, and a gateway started on its own needs it")
    gateway = Gateway(service)
    service.bus.tasks.spawn(gateway.sites.follow())
    service.bus.tasks.spawn(gateway.feeds.report_presence())
    # At its usual level uvicorn logs each socket's address, with whatever is in its query.
    logging.getLogger("uvicorn").setLevel(logging.WARNING)
    server = _Server(
        uvicorn.Config(
            Guard(create_app(gateway), settings, gateway.auth),
            interface="asgi3",
            lifespan="off",
            http="httptools",
            ws=Wire,
            ws_max_size=MAX_RECORD_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=settings.pibus_heartbeat_ms / 1000,
            ws_ping_timeout=settings.pibus_heartbeat_ms / 1000,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
    )

    async def stop() -> None:
        await service.stopping.wait()
        server.should_exit = True

    listener = _listen(settings.host, settings.port)
    service.bus.tasks.spawn(stop())
    service.ready()
    await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SettingError(f"HOST and PORT: cannot listen on {host}:{port}: {error}") from None
