"""What each command was answered, kept for longer than the log so that none runs twice.

Every key names the session that was asked, so that its receipts go when it does. A move and a first
message are repeated from another session, and so theirs have it last, where it can be left open.
"""

from functools import partial
from pathlib import Path

import msgspec

from pibus_proto import subjects
from pibus_proto.api.runner_api import Outcome
from pibus_proto.api.site_api import SessionRef
from pibus_proto.commands import MESSAGES, MOVES, Prompt
from pibus_proto.records import Response, UserPrompt
from pibus_proto.wire import encode
from pibus_runner.commands.call import Call
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.retry import retry

_KEPT_SECONDS = 7 * 86_400
_RESPONSE_BYTES = 256 * 2**10
_STORED = Outcome()
"""The receipt of a message that pi has not answered yet."""


class Receipts:
    def __init__(self, bus: Bus) -> None:
        self.bucket = Bucket(bus, "pibus_receipts_v1", Outcome, _KEPT_SECONDS)

    async def find(self, call: Call) -> Outcome | None:
        may_be_known = call.envelope.idempotency_key or call.command.repeated
        if not may_be_known:
            return None
        if call.name in MOVES:
            return await self._in_any_session(_key(call))
        receipt = await self.bucket.get(_key(call))
        if not receipt and (first := _as_first(call)):
            receipt = await self._in_any_session(first)
        if receipt and receipt.response == _STORED.response:
            return Outcome(call.queued().response, receipt.follow)
        return receipt

    async def accept(self, ref: SessionRef, prompt: UserPrompt) -> None:
        """A message is in the log. It may not leave the inbox before this is written."""
        if first := _first_key(ref, prompt.message_id, prompt.message):
            await self._put(first, Outcome(follow=ref))
        await self._put(_message_key(ref, prompt.message_id), _STORED)

    async def complete(self, ref: SessionRef, waiting: list[UserPrompt]) -> None:
        """A session's last runner may have ended between storing a message and its receipt."""
        for prompt in waiting:
            kept = partial(self.bucket.get, _message_key(ref, prompt.message_id))
            if not await retry(kept, BUS_ERRORS):
                await self.accept(ref, prompt)

    async def keep(self, call: Call, outcome: Outcome) -> Outcome:
        kept = outcome
        if len(outcome.response) > _RESPONSE_BYTES:
            kept = Outcome(call.done().response, outcome.follow)
        await self._put(_key(call), kept)
        return outcome

    async def withdraw(self, call: Call) -> None:
        """The command took no effect, so it may be sent again."""
        for key in filter(None, (_key(call), _as_first(call))):
            await retry(partial(self.bucket.delete, key), BUS_ERRORS)

    async def purge(self, session: str) -> None:
        # The last two are those of 0.1.0, which do not say whose they are.
        for pattern in (f"{session}.*", f"*.*.{session}", "moves.*", "first.*"):
            await self.bucket.delete(pattern)

    async def _in_any_session(self, key: str) -> Outcome | None:
        found = await self.bucket.items(f"{key.rpartition('.')[0]}.*")
        return next(iter(found.values()), None)

    async def _put(self, key: str, outcome: Outcome) -> None:
        """Like the log, wait out an outage: the command is already under way."""
        await retry(partial(self.bucket.put, key, outcome), BUS_ERRORS)


def unknown_outcome(name: str) -> Outcome:
    """Kept before a command runs: the answer to a repeat if its runner dies meanwhile."""
    cause = "The command was cut off and is not run again. It may have taken effect."
    return Outcome(msgspec.Raw(encode(Response(name, False, error=cause, code="conflict"))))


def _key(call: Call) -> str:
    if call.name in MESSAGES:
        return _message_key(call.ref, call.message_id)
    session, id_ = call.ref.key, call.command.id
    return f"moves.{id_}.{session}" if call.name in MOVES else f"{session}.{id_}"


def _message_key(ref: SessionRef, message_id: str) -> str:
    return f"{ref.key}.{subjects.token(ref.key, message_id)}"


def _as_first(call: Call) -> str | None:
    if call.envelope.idempotency_key is None or call.name not in MESSAGES:
        return None
    return _first_key(call.ref, call.message_id, call.fields(Prompt).message)


def _first_key(ref: SessionRef, message_id: str, text: str) -> str | None:
    """A client that reconnects to `/ws?cwd=` resends its first message into another new session."""
    if Path(ref.file).exists():
        return None
    return f"first.{subjects.token(ref.site, ref.cwd, message_id, text)}.{ref.key}"
