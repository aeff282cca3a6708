"""One socket's view of a terminal. It fetches output only as fast as its client takes it."""

import asyncio
import secrets
import socket as sockets
from itertools import count
from typing import Annotated, Any, cast

import msgspec
from litestar import WebSocket
from websockets.frames import Frame, Opcode

from pibus_gateway.context import Gateway
from pibus_proto.api import terminals_api as api
from pibus_proto.api.methods import Method, Reply, Request
from pibus_proto.errors import Refusal
from pibus_proto.records import Error, Pong
from pibus_proto.wire import Message, decode, encode
from pibus_runtime.service.web import Wire, frames
from pibus_runtime.tasks import cancel_all, wait_for

_WINDOW_BYTES = 48 * 2**10
"""What may be on its way to a client, and so still comes after Ctrl-C."""
_AWAY_SECONDS = 15.0
_CLEAR = b"\x1bc"


class Resize(Message, tag="resize"):
    columns: api.Cells
    rows: api.Cells


class Shown(Message, tag="shown"):
    bytes: Annotated[int, msgspec.Meta(ge=0)]


class Ping(Message, tag="ping"):
    pass


_controls: msgspec.json.Decoder[Resize | Shown | Ping] = msgspec.json.Decoder(Resize | Shown | Ping)


class TerminalSocket:
    def __init__(self, gateway: Gateway, socket: WebSocket[Any, Any, Any], terminal: str) -> None:
        self._gateway, self._socket, self._terminal = gateway, socket, terminal
        self._wire = Wire.of(socket.scope)
        self._writer, self._numbers = secrets.token_hex(6), count(1)
        self._unshown = 0
        self._is_paced = socket.query_params.get("pace") == "shown"
        self._shown = asyncio.Event()

    async def run(self) -> None:
        def ask_again(_site: str) -> None:
            self._gateway.bus.ask_again(self._terminal)

        self._wire.transport.set_write_buffer_limits(_WINDOW_BYTES)
        connection = self._wire.transport.get_extra_info("socket")
        connection.setsockopt(sockets.SOL_SOCKET, sockets.SO_SNDBUF, _WINDOW_BYTES)
        self._gateway.sites.on_arrival.append(ask_again)
        both = [asyncio.create_task(self._show()), asyncio.create_task(self._listen())]
        try:
            (await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
        finally:
            self._gateway.sites.on_arrival.remove(ask_again)
            await cancel_all(both)
        if self._wire.is_open:
            await self._socket.close()

    async def _show(self) -> None:
        position, size, answers, is_restored = None, None, False, False
        while True:
            await self._room()
            printed = await self._ask(api.READ, api.Read(position))
            position = printed.position
            if printed.reset:
                self._send(_CLEAR)
            if size != (size := (printed.columns, printed.rows)):
                self._tell(Resize(*size))
            if printed.data:
                if answers != (answers := printed.first):
                    self._tell({"type": "answer", "on": answers})
                self._send(printed.data)
            if not is_restored and (is_restored := printed.first or not printed.more):
                self._tell({"type": "restored"})
            if printed.exit_code is not None:
                return self._tell({"type": "exit", "code": printed.exit_code})

    async def _room(self) -> None:
        while self._wire.is_full or (self._is_paced and self._unshown >= _WINDOW_BYTES):
            self._shown.clear()
            room = self._wire.writable if self._wire.is_full else self._shown
            if not await wait_for(room, api.READ_SECONDS):
                await self._ask(api.WRITE, api.Write(self._writer, 0))  # still here

    async def _listen(self) -> None:
        while True:
            event = cast(dict[str, Any], await self._socket.receive())
            if event["type"] != "websocket.receive" or not self._wire.is_open:
                return
            if (typed := event.get("bytes")) is not None:
                await self._write(typed)
            else:
                await self._control(event["text"])

    async def _control(self, text: str) -> None:
        await self._wire.drained()  # one that does not read gets no more answers
        try:
            control = decode(_controls, text.encode())
        except msgspec.DecodeError as error:
            cause = f"The text frame is not valid: {error}. Keys go in binary frames."
            self._tell(Error.of(Refusal("bad_request", cause)))
            return
        match control:
            case Resize():
                await self._write(size=(control.columns, control.rows))
            case Shown():
                self._unshown -= control.bytes
                self._shown.set()
            case Ping():
                self._tell(Pong())

    async def _write(self, data: bytes = b"", size: tuple[int, int] | None = None) -> None:
        request = api.Write(self._writer, next(self._numbers), data, size)
        if len(data) > api.MAX_INPUT_BYTES or not (await self._ask(api.WRITE, request)).taken:
            cause = "A terminal takes at most 1 MiB that its program has not read."
            self._tell(Error.of(Refusal("too_large", cause, "terminal_full")))

    async def _ask(self, method: Method[Request, Reply], request: Request) -> Reply:
        seconds = 3 * api.READ_SECONDS
        return await self._gateway.bus.call(
            method, self._terminal, request, seconds, patience=_AWAY_SECONDS
        )

    def _send(self, data: bytes) -> None:
        self._unshown += len(data)
        self._wire.write(Frame(Opcode.BINARY, data).serialize(mask=False))

    def _tell(self, control: object) -> None:
        self._wire.write(frames([encode(control)]))
