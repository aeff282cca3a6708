"""Gathering what a client is missing, from the session's owner or its log, and from its file."""

import asyncio
from dataclasses import dataclass

from pibus_proto.api import runner_api, site_api
from pibus_proto.api.runner_api import SnapshotQuery
from pibus_proto.api.site_api import BranchQuery, FileQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog
from pibus_proto.log.replay import replay
from pibus_proto.log.saved import Saved
from pibus_proto.wire import Message
from pibus_runtime.bus.client import BUS_ERRORS, RESTART_SECONDS, Bus
from pibus_runtime.log.store import Log

REPLAY_BYTES = 256 * 2**20
"""A client that is missing more entries than this reads history instead, which is paged."""

_OWNER_SECONDS = 2.5


class Departure(Message):
    """The last entry that a session's last tab got. None if it never left, or its gateway died."""

    leaf: str | None


@dataclass
class Reading:
    """A session's folded log, and whether a pi that we can reach is writing its file."""

    folded: FoldedLog
    served: bool

    @property
    def orphaned(self) -> bool:
        return self.folded.alive and not self.served


@dataclass
class Replay:
    records: list[bytes]
    cursor: Cursor
    reading: Reading
    reset: bool = False


class SessionReader:
    """One session, as the gateway can read it. Every failure to read is a `Refusal`."""

    def __init__(self, bus: Bus, log: Log, session: SessionRef) -> None:
        self.session = session
        self._bus = bus
        self._log = log
        self._next_reading: asyncio.Task[Reading] | None = None

    async def since(self, cursor: Cursor | None) -> Replay:
        """None stands for a cursor that is malformed."""
        reading = await self.read()
        if cursor is None or not reading.folded.continues(cursor):
            return await self._reset(reading)
        entries = await self._entries_after(reading, cursor.leaf)
        if entries is None and reading.served:
            # History is read from the file, which is a moment ahead of the log.
            reading = await self._read_now(sync=True)
            entries = await self._entries_after(reading, cursor.leaf)
        if entries is None:
            return await self._reset(reading)
        return Replay(*replay(reading.folded, cursor, entries), reading)

    async def for_new_tab(self, left: Departure | None) -> Replay:
        """What came after the last tab left, or the unfinished run if that began earlier."""
        reading = await self.read()
        folded = reading.folded
        starts = []
        if left is not None and folded.epoch:
            starts.append(folded.run_leaf if left.leaf is None else left.leaf)
        if folded.running or folded.interruption():
            starts.append(folded.run_leaf)
        start, entries = folded.leaf, list[Saved]()
        for leaf in starts:
            if len(found := await self.between(leaf, folded.leaf) or []) > len(entries):
                start, entries = leaf, found
        if not entries:
            start = await self._last_entry(reading)
        records, cursor = replay(folded, Cursor(leaf=start), entries, spelled_out=True)
        return Replay(records, cursor, reading)

    async def between(self, after: str, leaf: str | None) -> list[Saved] | None:
        """The entries after one, up to `leaf` or the file's end. None if on another branch."""
        if after == leaf:
            return []
        query = BranchQuery(self.session.file, after, leaf, REPLAY_BYTES)
        try:
            branch = await self._bus.call(
                site_api.BRANCH, self.session.site, query, patience=RESTART_SECONDS
            )
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
            return None if after or leaf else []
        if branch.entries is None:
            return None
        entries = []
        for raw in branch.entries:
            entries.append(Saved.parse(raw))
            if len(entries) % 200 == 0:
                await asyncio.sleep(0)  # other sessions are streaming through this loop
        return entries

    async def read(self) -> Reading:
        """Tabs that ask in the same moment share one reading."""

        async def shared() -> Reading:
            self._next_reading = None
            return await self._read_now(sync=False)

        self._next_reading = self._next_reading or asyncio.create_task(shared())
        return await asyncio.shield(self._next_reading)

    async def _read_now(self, sync: bool) -> Reading:
        try:
            snapshot = await self._bus.call(
                runner_api.SNAPSHOT, self.session.key, SnapshotQuery(sync), _OWNER_SECONDS
            )
            return Reading(FoldedLog.restore(snapshot), served=snapshot.alive)
        except Refusal:
            folded = await self._from_log()
        if folded.group("block") or folded.group("tool"):
            for entry in await self.between(folded.leaf, None) or ():
                folded.supersede(entry.head)
        return Reading(folded, served=False)

    async def _from_log(self) -> FoldedLog:
        try:
            if not self._bus.nats.is_connected:
                raise ConnectionError
            return await self._log.read(self.session)
        except BUS_ERRORS:
            raise Refusal("unavailable", "The NATS server does not serve the log.") from None

    async def _entries_after(self, reading: Reading, leaf: str) -> list[Saved] | None:
        return await self.between(leaf, reading.folded.leaf if reading.served else None)

    async def _reset(self, reading: Reading) -> Replay:
        start = Cursor(leaf=await self._last_entry(reading))
        return Replay(*replay(reading.folded, start, []), reading, reset=True)

    async def _last_entry(self, reading: Reading) -> str:
        if reading.served:
            return reading.folded.leaf
        query = FileQuery(self.session.file)
        try:
            state = await self._bus.call(
                site_api.SAVED_STATE, self.session.site, query, patience=RESTART_SECONDS
            )
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
            return ""
        return state.leaf_id
