"""What each command was answered, kept for longer than the log so that none runs twice."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec

from pibus_proto.records import Response
from pibus_proto.runner_api import Outcome
from pibus_proto.wire import encode
from pibus_runner.calls import Call
from pibus_runtime.buckets import Bucket
from pibus_runtime.bus import BUS_ERRORS, Bus

_KEPT_SECONDS = 7 * 86_400
_RESPONSE_BYTES = 256 * 2**10


class Receipts:
    def __init__(self, bus: Bus) -> None:
        self.bucket = Bucket(bus, "pibus_receipts_v1", Outcome, _KEPT_SECONDS)

    async def find(self, call: Call) -> Outcome | None:
        may_be_known = call.envelope.idempotency_key or call.command.repeated
        return await self.bucket.get(_key(call)) if may_be_known else None

    async def keep(self, call: Call, outcome: Outcome) -> Outcome:
        kept = outcome
        if len(outcome.response) > _RESPONSE_BYTES:
            kept = Outcome(call.done().response, outcome.follow)
        await _persist(lambda: self.bucket.put(_key(call), kept))
        return outcome

    async def withdraw(self, call: Call) -> None:
        """The command took no effect, so it may be sent again."""
        await _persist(lambda: self.bucket.delete(_key(call)))

    async def purge(self, session: str) -> None:
        await self.bucket.delete(f"{session}.*")


def unknown_outcome(name: str) -> Outcome:
    """Kept before a command runs: the answer to a repeat if its runner dies meanwhile."""
    cause = "The command was cut off and is not run again. It may have taken effect."
    return Outcome(msgspec.Raw(encode(Response(name, False, error=cause, code="conflict"))))


def _key(call: Call) -> str:
    return f"{call.ref.key}.{call.command.id}"


async def _persist(write: Callable[[], Awaitable[None]]) -> None:
    """Like the log, wait out an outage: the command is already under way."""
    while True:
        with suppress(*BUS_ERRORS):
            return await write()
        await asyncio.sleep(0.1)
