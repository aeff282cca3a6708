"""Extracts what is new in the files, once they are read and while no query needs the time."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pibus_indexer.database import is_damage
from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.follow.progress import SOON_DONE_BYTES, Progress
from pibus_indexer.follow.session_files import NoSession, SessionFiles
from pibus_indexer.pace import Pace
from pibus_indexer.search.stretches import STRETCH_BYTES, Extract, extract
from pibus_indexer.search.text_index import TextIndex
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_GATHER_SECONDS = 30.0
"""Small appends wait this long for more. Meanwhile a search reads them in their files."""
_LINGER_SECONDS = 0.02
"""A query's answer still has to be sent, and the next piece is soon asked for."""


def _return_freed_memory() -> None:
    """glibc keeps what a first scan has freed, which is as much as the idle index needs."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class SearchUpdater:
    def __init__(self, index: TextIndex, session_files: SessionFiles, progress: Progress) -> None:
        self._index = index
        self._files = session_files
        self._backlog, self._first_reading = progress.search, progress.counts
        self._writing = asyncio.Lock()
        self._readers = 0
        self._no_readers = asyncio.Event()
        self._no_readers.set()

    async def update(self) -> None:
        """Bring the index up to the files, newest first."""
        files = self._files.indexed_files
        async with self._writing:
            if self._index.damaged.is_set():
                await self._index.start_over()
            await self._drop_gone()
        for path in sorted(files, key=lambda path: files[path].summary.latest):
            if files[path].count > self._index.reach(files[path].generation):
                self._backlog.add(path, files[path].stamp.size)
        is_much = self._backlog.bytes > SOON_DONE_BYTES
        while self._backlog:
            await self._first_reading.emptied.wait()
            async with self._writing:
                if self._backlog and not await self._index_more(path := self._backlog.newest()):
                    self._backlog.discard(path)
        if is_much:
            _return_freed_memory()

    async def erase_gone(self) -> None:
        async with self._writing:
            try:
                await self._drop_gone()
                await self._index.database.drop_free_pages()
            except sqlite3.DatabaseError:
                await self._index.start_over()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Make indexing give way to a query."""
        self._readers += 1
        self._no_readers.clear()
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._reader_left)

    def _reader_left(self) -> None:
        self._readers -= 1
        if not self._readers:
            self._no_readers.set()

    async def work_off(self) -> None:
        while True:
            await self._first_reading.emptied.wait()
            try:
                await self.update()
            except sqlite3.DatabaseError as error:
                log.warning("the search index cannot be written", error=str(error))
                if is_damage(error):
                    self._index.damaged.set()
            await wait_for(self._first_reading.filled, _GATHER_SECONDS)

    async def _drop_gone(self) -> None:
        await self._index.keep_only({f.generation for f in self._files.indexed_files.values()})

    async def _index_more(self, path: str) -> bool:
        """Add one stretch, and say whether the file has more."""
        found = None
        try:
            with suppress(NoSession):
                found = await self._files.read(path, self._extract, keep=False)
        except Exception:  # One file must not keep the others from being indexed.
            log.exception("a session was not indexed", key=self._files.key(path))
        if found and found[0]:
            await self._index.write(found[0])
        return bool(found and found[1])

    async def _extract(self, session: OpenSession) -> tuple[Extract | None, bool]:
        generation, starts = session.indexed.generation, session.tree.starts
        if (first := self._index.reach(generation)) >= session.indexed.count:
            return None, False
        count = session.indexed.count
        end = starts[count - 1] + session.tree.sizes[count - 1]
        # Joining only what is no longer than the rest keeps appends cheap and stretches few.
        for last in reversed(self._index.stretches.get(generation, ())):
            if end - starts[last.first] > min(STRETCH_BYTES, 2 * (end - starts[first])):
                break
            first = last.first
        found = await extract(session, first, Pace(self._no_readers))
        return found, found.stretch.stop < count
