"""What each command was answered, kept for longer than the log so that none runs twice."""

import msgspec

from pibus_proto.records import Response
from pibus_proto.runner_api import Outcome
from pibus_proto.wire import encode
from pibus_runner import responses
from pibus_runtime.buckets import Bucket
from pibus_runtime.bus import Bus

_KEPT_SECONDS = 7 * 86_400
_RESPONSE_BYTES = 256 * 2**10


class Receipts:
    def __init__(self, bus: Bus) -> None:
        self.bucket = Bucket(bus, "pibus_receipts_v1", Outcome, _KEPT_SECONDS)

    async def keep(self, id_: str, name: str, outcome: Outcome) -> None:
        if len(outcome.response) > _RESPONSE_BYTES:
            outcome = Outcome(msgspec.Raw(responses.success(name)), outcome.follow)
        await self.bucket.put(id_, outcome)


def unknown_outcome(name: str) -> Outcome:
    """Kept before a command runs: the answer to a repeat if its runner dies meanwhile."""
    cause = "The command was cut off and is not run again. It may have taken effect."
    return Outcome(msgspec.Raw(encode(Response(name, False, error=cause, code="conflict"))))
