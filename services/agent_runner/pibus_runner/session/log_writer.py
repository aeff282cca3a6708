"""Appending to one session's log: in order, exactly once, and only while we own it.

One message is in flight at a time, and each names the sequence that it must follow. A retry of a
stored message is therefore refused, and so is every append of an owner that has been replaced.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import NoReturn

from pibus_proto import subjects
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog
from pibus_proto.records import Record
from pibus_proto.wire import encode
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.log.store import COVERS, Log, Part, split
from pibus_runtime.retry import retry
from pibus_runtime.service.metrics import Histogram
from pibus_runtime.service.process_log import log

BUFFER_BYTES = 32 * 2**20
"""Past this much unstored output, the writer asks its source to pause."""

_PACE_SECONDS = 0.008
"""The least time between appends. An append costs nearly the same whatever it holds."""
_FLOOD_WORDS, _FLOOD_PACE_SECONDS = 3, 0.02
"""With so many words waiting they come faster than a screen is drawn, and may as well share."""
_PACE_SECONDS_PER_WRITER = 0.0003
"""With many sessions streaming, each waits longer, which bounds the process's appends a second."""
_SLOWEST_PACE_SECONDS = 0.06
_TICK_SECONDS = 0.01
"""In a crowd, appends are due on common ticks, so that many share each write and each wake-up."""
_WORD = b'{"type":"message_update"'
_RETRY_SECONDS = 0.05
_SNAPSHOT_AFTER_BYTES = 128 * 2**10
_PUBLISHING = Histogram("pibus_publish_seconds", "From sending a batch of events to its storing.")


class Fenced(Exception):
    """Another owner has appended to the log."""


class _Lost(Exception):
    """The store no longer has what this writer stored last."""


class LogWriter:
    _streaming = 0
    """How many of this process's writers are appending or keeping the pace."""

    def __init__(self, store: Log, key: str, folded: FoldedLog, sequence: int) -> None:
        self.folded = folded
        """The fold of what is stored, never of what is only buffered."""
        self.trouble: str | None = None
        self.fenced = False
        """Whether `run` has ended, so that nothing more will be stored."""
        self.pause: Callable[[bool], object] = lambda _: None
        self.leaf = folded.leaf
        self._stream = store.stream
        self._key = key
        self._sequence = sequence
        self._epoch = secrets.token_hex(4)
        self._position = folded.position
        self._after = folded.cursor
        self._suffix = b""
        self._lines: list[bytes] = []
        self._buffered = 0
        self._unsnapped = 0
        self._snapshot_bytes = 0
        self._work = asyncio.Event()
        self._urgent: asyncio.Future[None] | None = None
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._move_to(folded.leaf)

    @property
    def unstored(self) -> int:
        return self._position - self.folded.position

    def append(self, record: bytes, leaf: str | None = None) -> None:
        """Queue a JSON object. `leaf` is the id of the entry that it announces."""
        if leaf is not None:
            self._move_to(leaf)
        self._position += 1
        self._lines.append(self._suffix % (record[:-1], self._position))
        self._buffered += len(record)
        if self._buffered > BUFFER_BYTES:
            self.pause(True)
        self._work.set()

    def emit(self, record: Record) -> None:
        self.append(encode(record))

    async def skip_to(self, leaf: str) -> None:
        """Go on from an entry that the log has not announced. Readers fetch what lies between."""
        while self.unstored:
            await self.stored()
        self._move_to(leaf)
        self._after = Cursor(self._after.epoch, self._after.position, leaf)

    async def stored(self) -> None:
        """Wait until everything queued so far is stored."""
        if self.fenced:
            raise Fenced
        if self.unstored:
            done = asyncio.get_running_loop().create_future()
            self._waiting.append((self._position, done))
            self._wake()
            await done

    async def run(self) -> NoReturn:
        """Store what is queued until cancelled, or raise `Fenced`."""
        try:
            while True:
                await self._work.wait()
                self._work.clear()
                LogWriter._streaming += 1
                try:
                    await self._store_at_pace()
                finally:
                    LogWriter._streaming -= 1
        finally:
            self.fenced = True
            for _, done in self._waiting:
                if not done.done():
                    done.set_exception(Fenced())

    async def snapshot(self) -> None:
        """Store the fold, so that the next reader starts here. The log is whole without it."""
        if not self.folded.position:
            return
        data = encode(self.folded.snapshot())
        covers = {COVERS: str(self._sequence)}
        self._unsnapped, self._snapshot_bytes = 0, len(data)
        try:
            for part, piece in split(self._epoch, self.folded.cursor, data):
                await self._stream.append(
                    subjects.snapshot(self._key), piece, part.headers() | covers
                )
        except BUS_ERRORS as error:
            log.debug("no snapshot was stored", session=self._key, error=repr(error))

    def _move_to(self, leaf: str) -> None:
        self.leaf = leaf
        quoted = str(Cursor(leaf=leaf)).removeprefix(".0.").replace("%", "%%")
        self._suffix = f'%b,"cursor":"{self._epoch}.%d.{quoted}"}}'.encode()

    def _wake(self) -> None:
        if self._urgent is not None and not self._urgent.done():
            self._urgent.set_result(None)

    async def _store_at_pace(self) -> None:
        loop = asyncio.get_running_loop()
        crowded = min(self._streaming * _PACE_SECONDS_PER_WRITER, _SLOWEST_PACE_SECONDS)
        newest = self._lines[-_FLOOD_WORDS:]
        is_flood = sum(line.startswith(_WORD) for line in newest) == _FLOOD_WORDS
        due = loop.time() + max(_FLOOD_PACE_SECONDS if is_flood else _PACE_SECONDS, crowded)
        if crowded > 2 * _TICK_SECONDS:
            due = round(due / _TICK_SECONDS) * _TICK_SECONDS
        await self._store_queued()
        if self._unsnapped > max(_SNAPSHOT_AFTER_BYTES, 2 * self._snapshot_bytes):
            await self.snapshot()
        if not self._waiting and due > loop.time():
            self._urgent = loop.create_future()
            timer = loop.call_at(due, self._wake)
            await self._urgent
            timer.cancel()

    async def _store_queued(self) -> None:
        lines, taken = b"\n".join(self._lines), self._buffered
        after, self._after = self._after, Cursor(self._epoch, self._position, self.leaf)
        self._lines = []
        began = time.perf_counter()  # the loop's clock counts whole milliseconds
        while True:
            try:
                for part, piece in split(self._epoch, after, lines):
                    await self._store(part, piece)
                break
            except _Lost:
                log.warning("the log lost records; going on from a snapshot", session=self._key)
                await self.snapshot()
        _PUBLISHING.observe(time.perf_counter() - began)
        self.folded.apply(lines)
        self._unsnapped += len(lines)
        self._buffered -= taken
        if self._buffered <= BUFFER_BYTES:
            self.pause(False)
        while self._waiting and self._waiting[0][0] <= self.folded.position:
            if not (done := self._waiting.pop(0)[1]).done():
                done.set_result(None)

    async def _store(self, part: Part, piece: bytes) -> None:
        async def append() -> int:
            subject = subjects.append(self._key)
            try:
                return await self._stream.append(subject, piece, part.headers(), self._sequence)
            except Conflict:
                return await self._explain_conflict(part)

        self._sequence = await retry(append, BUS_ERRORS, pause=_RETRY_SECONDS, failed=self._failed)
        self.trouble = None

    def _failed(self, error: Exception) -> None:
        if self.trouble is None:
            log.warning("the log cannot be written", session=self._key, error=str(error))
        cause = getattr(error, "description", None) or "the NATS server does not store it"
        hint = "a node down" if self._stream.bus.is_clustered else "the disk full"
        self.trouble = f"The log cannot be written: {cause}. Is {hint}?"

    async def _explain_conflict(self, part: Part) -> int:
        last = await self._stream.last(subjects.append(self._key))
        if last is not None:
            stored = Part.of(last.headers)
            if stored == part:
                return last.seq or 0
            # An owner that died in the middle of its first batch is in no fold, but is behind us.
            known = stored.epoch in (self._epoch, self.folded.epoch, *self.folded.epochs)
            if not known and stored.index + 1 == stored.count:
                raise Fenced
        self._sequence = last.seq or 0 if last else 0
        raise _Lost
