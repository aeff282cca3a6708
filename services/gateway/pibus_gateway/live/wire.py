"""Writing to WebSockets without awaiting them.

A server's frames are the same bytes for every client, so a batch is framed once and written to each
transport. A write never blocks, and so a stalled client can slow nobody.
"""

from collections.abc import Iterable
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Close, CloseCode, Frame, Opcode
from websockets.http11 import Request

_EXTENSION = "pibus.wire"
_FULL_BYTES = 2**20


def frames(payloads: Iterable[bytes]) -> bytes:
    return b"".join([Frame(Opcode.TEXT, payload).serialize(mask=False) for payload in payloads])


class Wire(WebSocketsSansIOProtocol):
    """uvicorn's protocol, which also puts itself into the connection's ASGI scope."""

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
