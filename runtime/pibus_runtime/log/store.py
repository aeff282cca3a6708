"""The event log in JetStream: its layout, and reading it.

A session's records are appended to one subject in batches of JSON lines. A batch above the message
limit is split into parts. Beside the log stands a snapshot of its fold, so that reading a session
never starts at its beginning.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import msgspec
from nats.js import api

from pibus_proto import subjects
from pibus_proto.api import runner_api
from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog, Snapshot, last_cursor
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.parcels import CHUNK_BYTES
from pibus_runtime.bus.streams import Stream

_RESTORE_SECONDS = 2.0
_PART = "Pibus-Part"
COVERS = "Pibus-Covers"
"""On a snapshot's parts: the sequence of the last log message that it includes."""


@dataclass(frozen=True, slots=True)
class Part:
    """The header of a stored message. It is unique, so a writer can recognize its own."""

    epoch: str
    index: int
    count: int
    after: str
    """The cursor of a client that has everything before this batch."""

    def headers(self) -> dict[str, str]:
        return {_PART: f"{self.epoch} {self.index} {self.count} {self.after}"}

    @classmethod
    def of(cls, headers: Mapping[str, str] | None) -> Self:
        epoch, index, count, after = (headers or {})[_PART].split()
        return cls(epoch, int(index), int(count), after)


def split(epoch: str, after: Cursor, data: bytes) -> Iterator[tuple[Part, bytes]]:
    starts = range(0, len(data), CHUNK_BYTES)
    for index, start in enumerate(starts):
        yield Part(epoch, index, len(starts), str(after)), data[start : start + CHUNK_BYTES]


@dataclass(frozen=True, slots=True)
class Batch:
    after: Cursor
    last: Cursor
    lines: bytes


class Joiner:
    """Puts parts together. A whole with a part missing is dropped, which readers see as a gap."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._whole = ("", "")

    def add(self, part: Part, data: bytes) -> bytes | None:
        if part.index == 0:
            self._pieces, self._whole = [], (part.epoch, part.after)
        if part.index != len(self._pieces) or self._whole != (part.epoch, part.after):
            return None
        self._pieces.append(data)
        if len(self._pieces) < part.count:
            return None
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)

    def batch(self, headers: Mapping[str, str] | None, data: bytes) -> Batch | None:
        part = Part.of(headers)
        lines = self.add(part, data)
        return None if lines is None else Batch(Cursor.parse(part.after), last_cursor(lines), lines)


class Log:
    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        appends = subjects.append(subjects.ANY)
        self.stream = Stream(
            bus,
            api.StreamConfig(
                name="pibus_log_v1",
                subjects=[appends, subjects.snapshot(subjects.ANY)],
                max_age=bus.settings.pibus_log_max_age_hours * 3600,
                max_bytes=bus.settings.pibus_log_max_mib * 2**20,
                republish=api.RePublish(src=appends, dest=subjects.events("{{wildcard(1)}}")),
            ),
        )

    async def read(self, session: SessionRef) -> FoldedLog:
        """For a reader that is not the session's owner. A runner may have what the log has lost."""
        folded, _ = await self.load(session.key)
        if folded.floor or not folded.position:
            query = FileQuery(session.file)
            with suppress(Refusal):
                await self.bus.call(runner_api.RESTORE, session.site, query, _RESTORE_SECONDS)
                folded, _ = await self.load(session.key)
        return folded

    async def load(self, key: str, copy: FoldedLog | None = None) -> tuple[FoldedLog, int]:
        """Fold the stored log. Also return the sequence that the next append must follow.

        `copy` is a fold of it from some moment, which makes up for a lost start or end.
        """
        folded, covered = await self._snapshot(key)
        last = await self.stream.last(subjects.append(key))
        sequence = last.seq or 0 if last else 0
        joiner = Joiner()
        for message in await self.stream.read(subjects.append(key), covered + 1, sequence):
            if (batch := joiner.batch(message.headers, message.data or b"")) is None:
                continue
            if copy and copy.continues(batch.last):
                folded = copy
                continue
            if copy and copy.continues(batch.after):
                folded = copy
            if (batch.after.epoch, batch.after.position) != (folded.epoch, folded.position):
                # Retention took what came before. Claim a live pi, so that its end gets recorded.
                start = Snapshot(batch.after, floor=batch.after.position, alive=True)
                folded = FoldedLog.restore(start)
            folded.apply(batch.lines)
        return copy if copy and copy.continues(folded.cursor) else folded, sequence

    async def purge(self, key: str) -> None:
        await self.stream.purge(subjects.snapshot(key))
        await self.stream.purge(subjects.append(key))

    async def _snapshot(self, key: str) -> tuple[FoldedLog, int]:
        last = await self.stream.last(subjects.snapshot(key))
        if last is None or not last.headers:
            return FoldedLog(), 0
        covered = int(last.headers[COVERS])
        messages = [last]
        if Part.of(last.headers).count > 1:
            messages = await self.stream.read(subjects.snapshot(key), covered + 1, last.seq or 0)
        joiner, whole = Joiner(), None
        for message in messages:
            whole = joiner.add(Part.of(message.headers), message.data or b"")
        if whole is None:
            return FoldedLog(), 0  # its writer died half-way; the log itself still tells
        return FoldedLog.restore(msgspec.json.decode(whole, type=Snapshot)), covered
