"""A session's socket: its commands go out in order, and it follows the session that they name."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, cast

import msgspec
from litestar import WebSocket

from pibus_gateway.context import Gateway
from pibus_gateway.live.feed import Feed
from pibus_gateway.live.tab import Client, Tab
from pibus_proto.api.runner_api import Command, Outcome
from pibus_proto.api.site_api import SessionRef
from pibus_proto.commands import MOVES, Addressed, Envelope, parse
from pibus_proto.errors import Refusal
from pibus_proto.records import Error, Pong, Response
from pibus_proto.wire import MAX_RECORD_BYTES, encode, mend, with_field
from pibus_runtime.service.web import Wire

MAX_OPEN_COMMANDS = 1000
_STOPS = ("stop", "abort")
_START_SECONDS = 1.0


async def read_frames(socket: WebSocket[Any, Any, Any], take: Callable[[bytes], None]) -> None:
    """Pass on the client's text and binary frames, until it leaves."""
    wire = Wire.of(socket.scope)
    while (event := cast(dict[str, Any], await socket.receive()))["type"] == "websocket.receive":
        await wire.drained()  # one that does not read gets no more responses
        # Popped, or a frame of many megabytes would be kept until the next one comes.
        take(event.pop("bytes", None) or event.pop("text", "").encode())


def _one_line(frame: bytes) -> bytes:
    """pi reads a command a line, and in JSON a raw line break is only ever white space."""
    return mend(frame.strip().replace(b"\n", b" ").replace(b"\r", b" "))


class Conversation:
    def __init__(self, gateway: Gateway, socket: WebSocket[Any, Any, Any], client: Client) -> None:
        self._gateway = gateway
        self._socket = socket
        self._client = client
        self._joined = AsyncExitStack()
        self._feed: Feed
        self._tab: Tab
        self._queue: asyncio.Queue[tuple[Envelope, bytes] | None] = asyncio.Queue()
        self._queued_bytes = 0
        self._open = 0
        self._stops_waiting = 0
        self._waits: set[asyncio.Task[None]] = set()

    async def run(self, session: SessionRef, after: str | None) -> None:
        """Return when the client has left. A refusal that ends the connection is raised."""
        try:
            await self._join(session, after)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._read())
                await self._dispatch(tasks)
        except* Refusal as refusals:
            raise refusals.exceptions[0] from None
        finally:
            self._stops_waiting = 0
            await self._joined.aclose()

    async def _join(self, session: SessionRef, after: str | None) -> None:
        await self._joined.aclose()
        joining = self._gateway.feeds.join(self._client, session, after)
        self._feed, self._tab = await self._joined.enter_async_context(joining)

    async def _read(self) -> None:
        await read_frames(self._socket, self._admit)
        self._queue.put_nowait(None)

    def _admit(self, frame: bytes) -> None:
        try:
            envelope = parse(frame, Envelope)
        except Refusal as refusal:
            try:
                self._refuse(parse(frame, Addressed), refusal)
            except Refusal:
                self._client.tell(Error.of(refusal))
            return
        if envelope.type == "ping":
            self._client.tell(Pong())
        elif envelope.type == "extension_ui_response":
            # Not in turn: the command before it may be the one that waits for this answer.
            self._gateway.bus.tasks.spawn(self._answer_dialog(_one_line(frame)))
        elif self._open >= MAX_OPEN_COMMANDS or self._queued_bytes > MAX_RECORD_BYTES:
            self._refuse(envelope, Refusal("too_many", "Too many commands are waiting."))
        else:
            body = _one_line(frame)
            self._open += 1
            self._queued_bytes += len(body)
            self._queue.put_nowait((envelope, body))
            if envelope.type in _STOPS:
                self._stops_waiting += 1
                self._gateway.bus.tasks.spawn(self._clear_the_way())

    async def _clear_the_way(self) -> None:
        """Stop must not wait behind a command whose pi never starts."""
        await asyncio.sleep(_START_SECONDS)
        while self._stops_waiting:
            with suppress(Refusal):
                await self._gateway.commands.run(self._feed.session, b'{"type":"abort_start"}')
            await asyncio.sleep(_START_SECONDS)

    async def _answer_dialog(self, body: bytes) -> None:
        try:
            await self._gateway.commands.run(self._feed.session, body)
        except Refusal as refusal:
            self._client.tell(Error.of(refusal))

    async def _dispatch(self, tasks: asyncio.TaskGroup) -> None:
        """What a client sent is carried out even if it leaves right afterwards."""
        while item := await self._queue.get():
            await self._start(*item, tasks)
            del item  # as in `read_frames`
        for wait in self._waits:
            wait.cancel()

    async def _start(self, envelope: Envelope, body: bytes, tasks: asyncio.TaskGroup) -> None:
        self._queued_bytes = max(self._queued_bytes - len(body), 0)
        self._stops_waiting -= envelope.type in _STOPS
        commands = self._gateway.commands
        command = commands.make(self._feed.session, body, self._client.id, envelope)
        if envelope.type == "bash" and isinstance(envelope.id, str) and not self._client.lines:
            self._client.name_shell(command.id, envelope.id)
        try:
            outcome = await commands.start(command)
        except Refusal as refusal:
            self._open -= 1
            self._refuse(envelope, refusal)
            return
        if outcome.pending_at is None or envelope.type in MOVES:
            await self._finish(envelope, command, outcome)
        else:
            wait = tasks.create_task(self._finish(envelope, command, outcome))
            self._waits.add(wait)
            wait.add_done_callback(self._waits.discard)

    async def _finish(self, envelope: Envelope, command: Command, outcome: Outcome) -> None:
        try:
            outcome = await self._gateway.commands.finish(command, outcome)
        except Refusal as refusal:
            self._refuse(envelope, refusal)
            return
        finally:
            self._open -= 1
        # The events that pi emitted before the response go first.
        self._feed.flush()
        await self._tab.in_step()
        if outcome.follow is not None:
            await self._joined.aclose()
        self._respond(envelope, bytes(outcome.response))
        if outcome.follow is not None:
            await self._join(outcome.follow, None)

    def _refuse(self, envelope: Addressed, refusal: Refusal) -> None:
        self._respond(envelope, encode(Response.refusing(envelope.type, refusal)))
        if refusal.code == "capacity":
            raise refusal

    def _respond(self, envelope: Addressed, response: bytes) -> None:
        has_id = envelope.id is not msgspec.UNSET
        self._client.send(with_field(response, "id", envelope.id) if has_id else response)
