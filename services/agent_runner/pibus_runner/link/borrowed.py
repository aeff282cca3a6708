"""A terminal's pi. pibus talks to it over a socket, and never ends it."""

import asyncio
from collections.abc import Callable
from typing import cast

from pibus_proto.notices import Host
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.warnings import Warnings


class BorrowedPi(asyncio.Protocol):
    host: Host = "terminal"
    pipes = ""
    code: int | None = None
    is_new = False

    def __init__(self, connected: Callable[["BorrowedPi"], object]) -> None:
        self.connection = Connection(self)
        self.warnings = Warnings()  # its terminal shows them
        self.tag, self.pid = "", 0
        self._connected = connected
        self._transport: asyncio.Transport

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    def pause(self, paused: bool) -> None:
        if not self._transport.is_closing():
            self._transport.pause_reading() if paused else self._transport.resume_reading()

    async def stop(self) -> None:
        self._transport.abort()
        await self.connection.closed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.connection.detach()  # its questions are not declined
        self._connected(self)

    def data_received(self, data: bytes) -> None:
        self.connection.receive(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.connection.close("The terminal was closed.")
