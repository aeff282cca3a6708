"""uvicorn inside a service. All that pibus changes in it is here."""

import asyncio
import logging
import socket
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Close, CloseCode, Frame, Opcode
from websockets.http11 import Request

from pibus_proto.errors import ErrorBody
from pibus_proto.wire import encode
from pibus_runtime.service.settings import SettingError

MAX_HEAD_BYTES = 64 * 2**10
"""The address and the headers. nginx passes on half of this."""
HEAD_SECONDS = 10.0

_EXTENSION = "pibus.wire"
_FULL_BYTES = 2**20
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


def frames(payloads: Iterable[bytes]) -> bytes:
    return b"".join([Frame(Opcode.TEXT, payload).serialize(mask=False) for payload in payloads])


class Wire(WebSocketsSansIOProtocol):
    """A WebSocket that is written to without awaiting, so that a stalled client slows nobody.

    A server's frames are the same bytes for every client, so a batch is framed once for all.
    """

    _unsent = 0

    @staticmethod
    def of(scope: Any) -> "Wire":
        wire: Wire = scope["extensions"][_EXTENSION]
        return wire

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        if not self.close_sent:
            extensions: dict[str, Any] = self.scope["extensions"]
            extensions[_EXTENSION] = self
            self.transport.set_write_buffer_limits(_FULL_BYTES, _FULL_BYTES // 4)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.frames = []  # an unfinished message, which would stay until a full collection

    def send_keepalive_ping(self) -> None:
        super().send_keepalive_ping()
        self._unsent = self.transport.get_write_buffer_size()

    def keepalive_timeout(self) -> None:
        """Drop a client that answers no ping, unless it is still taking what stands before it."""
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent < before:
            self.pong_timer = self.loop.call_later(self.ping_timeout or 0, self.keepalive_timeout)
        else:
            self.transport.abort()

    @property
    def is_open(self) -> bool:
        return not (self.close_sent or self.disconnected or self.transport.is_closing())

    @property
    def is_full(self) -> bool:
        return not self.writable.is_set()

    def write(self, framed: bytes) -> None:
        if self.is_open:
            self.transport.write(framed)

    def expel(self) -> None:
        """Close without waiting for the client to agree: nothing more of its is read."""
        close = Close(CloseCode.POLICY_VIOLATION, "unauthorized").serialize()
        self.write(Frame(Opcode.CLOSE, close).serialize(mask=False))
        self.transport.close()

    async def drained(self) -> None:
        """Wait until there is room, or the client is gone."""
        await self.writable.wait()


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
