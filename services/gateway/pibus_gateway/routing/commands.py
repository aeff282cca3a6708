"""Getting a command to the session's runner exactly once, and its response back."""

import asyncio
import secrets
from functools import partial

import msgspec

from pibus_gateway.routing.placement import Placement
from pibus_proto import subjects
from pibus_proto.api import runner_api
from pibus_proto.api.runner_api import Command, Outcome, WaitQuery
from pibus_proto.api.site_api import SessionRef
from pibus_proto.commands import MOVES, Envelope
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import Bus, NoAnswer, NoResponder
from pibus_runtime.retry import retry

_PATIENCE_SECONDS = 10.0
"""How long a command waits for a runner or the bus to come back."""
_RUNNER_GONE_SECONDS = 3.0
"""A runner that is alive is back on the bus well within this time of the gateway."""
_RETRY_SECONDS = 0.05


class Commands:
    def __init__(self, bus: Bus, placement: Placement) -> None:
        self._bus = bus
        self._placement = placement

    async def run(self, session: SessionRef, body: bytes) -> Outcome:
        command = self.make(session, body)
        return await self.finish(command, await self.start(command))

    def make(
        self, session: SessionRef, body: bytes, sender: str = "", envelope: Envelope | None = None
    ) -> Command:
        """Commands with the same idempotency key get the same id on every gateway."""
        id_ = secrets.token_hex(10)
        if envelope is not None and (key := envelope.idempotency_key):
            # After a move, the socket repeats it from the other session.
            id_ = subjects.token(envelope.type if envelope.type in MOVES else session.key, key)
        return Command(session, id_, msgspec.Raw(body), sender)

    async def start(self, command: Command) -> Outcome:
        """Return when the command is done, or so far under way that the next cannot overtake it."""

        async def attempt() -> Outcome:
            try:
                return await self._bus.call(runner_api.COMMAND, command.session.key, command)
            except NoResponder:
                return await self._placement.open(command)

        async def failed(refusal: Refusal) -> None:
            command.repeated = True
            if refusal.code != "unavailable" and not (
                refusal.code == "capacity" and await self._placement.has_room(command.session.site)
            ):
                raise refusal

        while True:
            outcome = await retry(
                attempt, Refusal, seconds=_PATIENCE_SECONDS, pause=_RETRY_SECONDS, failed=failed
            )
            if outcome.dispatched:
                return outcome
            command.repeated = True

    async def finish(self, command: Command, outcome: Outcome) -> Outcome:
        """Wait for the response, for as long as the runner lives."""
        clock = asyncio.get_running_loop().time
        seen = clock()

        def failed(error: Refusal) -> None:
            nonlocal seen
            if isinstance(error, NoAnswer) or not self._bus.nats.is_connected:
                seen = clock()
            elif clock() > seen + _RUNNER_GONE_SECONDS:
                raise Refusal("unavailable", "The runner ended before it answered.") from None

        while runner := outcome.pending_at:
            seen = clock()
            ask = partial(self._bus.call, runner_api.WAIT, runner, WaitQuery(command.id))
            outcome = await retry(ask, (NoResponder, NoAnswer), pause=_RETRY_SECONDS, failed=failed)
        return outcome
