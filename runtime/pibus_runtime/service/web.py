"""uvicorn inside a service, with limits on what it reads before a request is checked."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pibus_proto.errors import ErrorBody
from pibus_proto.wire import encode
from pibus_runtime.service.settings import SettingError

MAX_HEAD_BYTES = 64 * 2**10
"""The address and the headers. nginx passes on half of this."""
HEAD_SECONDS = 10.0

_TOO_LARGE = encode(ErrorBody("The address and headers are larger than 64 KiB.", "too_large"))
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
    % (len(_TOO_LARGE), _TOO_LARGE)
)


class _BoundedHttp(HttpToolsProtocol):
    """uvicorn's own protocol keeps headers of any size, and waits for them for ever."""

    _room = MAX_HEAD_BYTES
    """Bytes that may still come before the head ends or the body goes on. Trailers count too."""
    _head_due: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head(True)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._expect_head(False)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing() and self.transport.get_protocol() is self:
            if not self._room:
                self.transport.write(_REFUSAL)
                self.transport.close()
                return
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        self._expect_head(False)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._expect_head(not self.pipeline)
        super().on_response_complete()

    def _expect_head(self, expected: bool) -> None:
        if self._head_due:
            self._head_due.cancel()
        if expected:
            self._head_due = self.loop.call_later(HEAD_SECONDS, self.transport.close)


class Server(uvicorn.Server):
    def __init__(self, app: Any, **options: Any) -> None:
        # At its usual level uvicorn logs each socket's address, with whatever is in its query.
        logging.getLogger("uvicorn").setLevel(logging.WARNING)
        super().__init__(
            uvicorn.Config(
                app,
                interface="asgi3",
                lifespan="off",
                http=_BoundedHttp,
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
