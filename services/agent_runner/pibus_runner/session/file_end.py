"""What a session's file has beyond its log: pi's last words, or the work of a terminal."""

from pathlib import Path

import msgspec
import structlog

from pibus_proto.api import site_api
from pibus_proto.api.site_api import BranchQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.saved import Saved
from pibus_proto.records import PiExit
from pibus_runtime.bus.client import Bus
from pibus_runtime.site.store import written_since

log = structlog.get_logger()

_MOST_BYTES = 32 * 2**20
_INDEXER_SECONDS = 3.0


async def entries_after(bus: Bus, ref: SessionRef, leaf: str) -> list[Saved] | None:
    """None if that cannot be known."""
    if not Path(ref.file).exists():
        return []
    query = BranchQuery(ref.file, leaf, max_bytes=_MOST_BYTES)
    try:
        branch = await bus.call(site_api.BRANCH, ref.site, query, patience=_INDEXER_SECONDS)
        return None if branch.entries is None else [*map(Saved.parse, branch.entries)]
    except (Refusal, msgspec.DecodeError) as error:
        log.warning("the file's end is unknown", session=ref.key, cause=str(error))
        return None


async def has_prompt_after(bus: Bus, ref: SessionRef, end: PiExit) -> bool:
    if not written_since(ref.file, end.at):
        return False
    heads = [entry.head for entry in await entries_after(bus, ref, end.leaf_id) or ()]
    times = [head.timestamp for head in heads if head.role == "user"]
    return any(isinstance(time, int | float) and time > end.at for time in times)
