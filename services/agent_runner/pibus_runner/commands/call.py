"""A client's command while it is being carried out."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from pibus_proto.api.runner_api import Command, Outcome
from pibus_proto.api.site_api import SessionRef
from pibus_proto.commands import Envelope, parse
from pibus_proto.records import UserPrompt
from pibus_runner.pi import responses

T = TypeVar("T")


@dataclass
class Call:
    command: Command
    body: bytes
    envelope: Envelope
    dispatched: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the socket's next command can no longer overtake this one."""
    on_stored: Callable[[UserPrompt], Awaitable[None]] | None = None

    @property
    def name(self) -> str:
        return self.envelope.type

    @property
    def ref(self) -> SessionRef:
        return self.command.session

    @property
    def message_id(self) -> str:
        return self.envelope.idempotency_key or self.command.id

    def fields(self, kind: type[T]) -> T:
        return parse(self.body, kind)

    async def acknowledge(self, prompt: UserPrompt) -> None:
        """A message is stored. A repeat is answered as queued, whatever happens next."""
        if self.on_stored:
            await self.on_stored(prompt)
        self.dispatched.set()

    def done(self, data: object = None) -> Outcome:
        return outcome(responses.success(self.name, data))

    def queued(self) -> Outcome:
        return self.done({"disposition": "queued"})

    def moved(self, ref: SessionRef, **data: object) -> Outcome:
        answer = {"cancelled": False, **data, "sessionFile": ref.file}
        return Outcome(self.done(answer).response, ref)


def outcome(response: bytes) -> Outcome:
    return Outcome(msgspec.Raw(response))
