"""Users' messages on their way from the inbox into one pi, and back out of its queue."""

import asyncio
import secrets
from typing import Any

import msgspec

from pibus_proto.log.events import Event
from pibus_proto.records import Behavior, UserPrompt
from pibus_proto.wire import Message, now_ms
from pibus_runner.pi import responses
from pibus_runner.pi.connection import Connection
from pibus_runner.session import cut_off
from pibus_runner.session.inbox import Inbox, Item
from pibus_runner.session.life import Life
from pibus_runner.session.life_cycle import AgentIs, RunIs
from pibus_runner.session.log_writer import LogWriter

_REFUSED_WHILE_COMPACTING = "compaction is in progress"


class _Accepted(Message):
    disposition: str | None = None


class _Command(Message):
    name: str
    source: str


class _Commands(Message):
    commands: list[_Command]


class _Cleared(Message):
    steering: list[str]
    follow_up: list[str]


class Delivery:
    """Messages go to pi one at a time, each as soon as the life cycle allows."""

    def __init__(self, connection: Connection, inbox: Inbox, life: Life, writer: LogWriter) -> None:
        self._connection = connection
        self._inbox = inbox
        self._life = life
        self._log = writer.folded
        self._turn = asyncio.Lock()
        self._sending: Item | None = None
        self._queue: tuple[tuple[Any, ...], tuple[Any, ...]] = (), ()
        """pi's steering and follow-up messages."""

    async def send(self, item: Item, command: str) -> bytes | None:
        """Return pi's response, or None for a message that has to wait."""
        if self._may_go(item):
            async with self._turn:
                await self._give_waiting()
                if response := await self._give(item, command, sender_waits=True):
                    return response
        item.waits = True
        await self.flush()
        return None

    async def run_command(self, item: Item) -> bytes:
        """An extension's command may wait for a dialog, so it keeps no other message waiting."""
        body = _body("prompt", item.prompt)
        return await self._connection.ask(body, lambda _: self._inbox.remove([item]))

    async def flush(self) -> None:
        if self._next():
            async with self._turn:
                await self._give_waiting()

    async def is_extension_command(self, message: str) -> bool:
        if not message.startswith("/"):
            return False
        listed = await self._connection.request("get_commands", _Commands)
        name = message[1:].partition(" ")[0]
        return any(known.name == name and known.source == "extension" for known in listed.commands)

    async def keep_partial(self) -> None:
        """Have pi save what only the log has of an interrupted run."""
        if self._life.now.run is RunIs.INTERRUPTED and (end := self._log.interruption()):
            answer = {kind: cut_off.answer(self._log, kind) for kind in ("text", "thinking")}
            rest = {"tools": cut_off.tools(self._log), "leaf": end.leaf_id}
            await self._connection.call("keep_partial", object, answer | rest)

    async def clear_queue(self, cause: str) -> tuple[bytes, list[Item]]:
        """Empty pi's queue. Return its response, and the messages that are now `returned`."""
        waiting: list[Item] = []

        def hand_back(response: bytes) -> None:
            # One that has left pi's queue is about to be written, and stays on its way.
            cleared = responses.data_of(response, _Cleared)
            texts = cleared.steering + cleared.follow_up
            for item in self._inbox.having("queued", "accepted"):
                if item.queued_as in texts:
                    texts.remove(item.queued_as)
                elif item.state == "queued" or item is self._sending or item.starts_run:
                    continue
                waiting.append(item)
            self._inbox.move(waiting, "returned", cause)

        return await self._connection.ask(responses.command("clear_queue"), hand_back), waiting

    async def change(self, ids: list[str], message: str | None) -> None:
        """As `Inbox.change`. pi can only empty its queue, so that is filled again."""
        inbox = self._inbox
        if not any(item.id in ids for item in inbox.having("queued")):
            inbox.change(ids, message)
            return
        async with self._turn:
            queued = inbox.having("queued")
            cleared = await self._connection.request("clear_queue", _Cleared)
            refill: list[tuple[str, Item | str]] = []
            for command, texts in (("steer", cleared.steering), ("follow_up", cleared.follow_up)):
                for text in texts:
                    ours = next((item for item in queued if item.queued_as == text), None)
                    queued = [item for item in queued if item is not ours]
                    refill.append((command, ours or text))
            inbox.move([item for _, item in refill if isinstance(item, Item)], "accepted")
            too_late = {item.id for item in queued}
            try:
                inbox.change([id_ for id_ in ids if id_ not in too_late], message)
            finally:
                await self._refill(refill)

    def queue_changed(self, event: Event) -> None:
        before, self._queue = self._queue, (event.steering, event.follow_up)
        for old, new in zip(before, self._queue, strict=True):
            if self._sending is not None and len(new) > len(old):
                self._sending.queued_as = new[-1]

    def take_in_typed(self) -> None:
        """What was queued in a terminal joins the inbox, so that any device can change it."""
        if self._sending is not None or not self._life.now.in_terminal:
            return
        ours = [item.queued_as for item in self._inbox.having("queued", "accepted")]
        lanes: tuple[Behavior, ...] = "steer", "followUp"
        for behavior, texts in zip(lanes, self._queue, strict=True):
            for text in texts:
                if text in ours:
                    ours.remove(text)
                    continue
                id_, is_steer = secrets.token_hex(10), behavior == "steer"
                item = self._inbox.add(UserPrompt("", id_, text, [], is_steer, behavior, now_ms()))
                item.queued_as = text
                self._inbox.taken(item, "queued")

    def dequeued(self, texts: list[str]) -> None:
        """A terminal has taken its queue back into its editor, which holds no images."""
        taken = [item for item in self._inbox.having("queued") if item.queued_as in texts]
        self._inbox.remove([item for item in taken if not item.prompt.images])
        self._inbox.move(taken, "returned", "It was taken back in the terminal.")

    def run_settled(self) -> None:
        self._inbox.run_settled(queue_is_empty=not any(self._queue))

    def _may_go(self, item: Item) -> bool:
        is_there = self._inbox.items.get(item.id) is item and item.state == "accepted"
        return is_there and self._life.now.takes(item.prompt.behavior)

    def _next(self) -> Item | None:
        return next((i for i in self._inbox.items.values() if i.waits and self._may_go(i)), None)

    async def _give_waiting(self) -> None:
        while item := self._next():
            await self._give(item, "prompt")

    async def _refill(self, refill: list[tuple[str, Item | str]]) -> None:
        was_running = self._life.now.run is RunIs.RUNNING
        for command, item in refill:
            if isinstance(item, str):  # an extension queued it
                await self._connection.ask(responses.command(command, message=item))
            else:  # as a prompt it starts a new run if this one ends while the queue is empty
                await self._give(item, "prompt" if was_running else command)

    async def _give(self, item: Item, command: str, sender_waits: bool = False) -> bytes | None:
        """Return pi's response. Without one the message waits, or has been taken back."""
        inbox = self._inbox

        def answered(response: bytes) -> None:
            self._sending = None
            answer = responses.read(response)
            is_compacting = self._life.now.agent is AgentIs.COMPACTING
            if answer.success:
                # pi before 1.0 gives no disposition.
                disposition = msgspec.json.decode(answer.data, type=_Accepted).disposition
                inbox.taken(item, disposition or ("queued" if item.queued_as else "started"))
            elif is_compacting and _REFUSED_WHILE_COMPACTING in answer.error:
                item.waits = True
            elif sender_waits:  # who still has the message, and now gets the reason
                inbox.remove([item])
            else:
                inbox.move([item], "returned", answer.error)

        await self.keep_partial()
        item.waits = not self._may_go(item)
        if item.waits:
            return None
        self._sending, item.queued_as = item, None
        body = _body(command, item.prompt, may_queue=not sender_waits)
        response = await self._connection.ask(body, answered)
        return None if item.waits else response


def _body(command: str, prompt: UserPrompt, may_queue: bool = False) -> bytes:
    fields: dict[str, Any] = {"message": prompt.message}
    if prompt.images:
        fields["images"] = prompt.images
    if command == "prompt" and (may_queue or prompt.behavior != "prompt"):
        fields["streamingBehavior"] = "steer" if prompt.behavior == "steer" else "followUp"
    return responses.command(command, **fields)
