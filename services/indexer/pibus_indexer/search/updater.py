"""Keeps the words and payments of the index up with the files, once those are read."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from pibus_indexer.database import is_damage
from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.follow.progress import SOON_DONE_BYTES, Progress
from pibus_indexer.follow.session_files import NoSession, SessionFiles
from pibus_indexer.pace import Pace
from pibus_indexer.queries.listing import Listing
from pibus_indexer.search.extract import Extract, extract
from pibus_indexer.search.word_index import WordIndex
from pibus_proto.errors import Refusal
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_BATCH_BYTES = 2 * 2**20
_BATCH_FILES = 200
_GATHER_SECONDS = 1.0
"""Appends wait this long for others to share their transaction, unless a query needs them."""
_RETRY_SECONDS = 5.0
_CATCH_UP_SECONDS = 5.0


def _return_freed_memory() -> None:
    """glibc keeps what a first scan has freed, which is as much as the idle index needs."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class SearchUpdater:
    def __init__(
        self, index: WordIndex, session_files: SessionFiles, listing: Listing, progress: Progress
    ) -> None:
        self._index = index
        self._files = session_files
        self._listing = listing
        self._backlog, self._first_reading = progress.search, progress.counts
        self._wanted = asyncio.Event()
        self._written = asyncio.Event()
        self._writing = asyncio.Lock()
        self._damaged = False
        self._worked_much = False
        self._readers = 0
        self._no_readers = asyncio.Event()
        self._no_readers.set()

    async def open(self) -> None:
        await self._index.database.open()
        try:
            await self._load()
        except sqlite3.DatabaseError as error:
            log.warning("the search index is damaged", error=str(error))
            await self._start_over()

    def changed(self, path: str, indexed: IndexedFile | None) -> None:
        if (size := self._unread_bytes(path, indexed)) is not None:
            self._backlog.add(path, size)

    async def catch_up(self, path: str | None) -> None:
        """Wait a little for what a query covers: that file, or all if they are soon done."""
        if path:
            self.changed(path, self._files.indexed_files.get(path))  # puts it first
        if self._backlog:
            self._wanted.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self._first_reading else _CATCH_UP_SECONDS):
                while self._worth_waiting(path):
                    await self._written.wait()

    async def erase_gone(self) -> None:
        async with self._writing:
            with self.reading():
                await self._index.write({}, self._index.sources.keys() - self._listing.rows.keys())
                await self._index.erase_dropped()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Make indexing give way to a query, and turn the damage that it meets into a rebuild."""
        self._readers += 1
        self._no_readers.clear()
        try:
            yield
        except sqlite3.DatabaseError as error:
            log.warning("the search index failed", error=str(error))
            if is_damage(error):
                self._damaged = True
                self._backlog.filled.set()
            raise Refusal(
                "unavailable", f"The search index is being rebuilt: {error}.", "rebuilding"
            ) from None
        finally:
            self._readers -= 1
            if not self._readers:
                self._no_readers.set()

    async def work_off(self) -> None:
        while True:
            if not self._backlog and not self._damaged:
                self._rest()
                self._wanted.clear()
                self._backlog.filled.clear()
                await self._backlog.filled.wait()
                await wait_for(self._wanted, 0 if self._damaged else _GATHER_SECONDS)
            await self._first_reading.emptied.wait()
            rebuilding = self._damaged or self._index.is_wasteful()
            try:
                async with self._writing:
                    if rebuilding:
                        await self._start_over()
                    await self._index_some()
            except sqlite3.DatabaseError as error:
                log.warning("the search index cannot be written", error=str(error))
                self._damaged = is_damage(error)
                if rebuilding or not self._damaged:
                    await asyncio.sleep(_RETRY_SECONDS)

    def _rest(self) -> None:
        self._index.rest()
        if self._worked_much:
            self._worked_much = False
            _return_freed_memory()

    def _worth_waiting(self, path: str | None) -> bool:
        if path:
            return path in self._backlog
        return bool(self._backlog) and self._backlog.bytes <= SOON_DONE_BYTES

    def _unread_bytes(self, path: str, indexed: IndexedFile | None) -> int | None:
        """An estimate, or None if the index is up to date with the file."""
        if indexed and indexed.count:
            unread = indexed.count - self._index.entries(path, indexed.generation)
            return indexed.stamp.size * unread // indexed.count if unread else None
        return 0 if path in self._index.sources else None

    async def _load(self) -> None:
        await self._index.load()
        for path in self._index.sources.keys() - self._listing.rows.keys():
            self.changed(path, None)
        for path in self._listing.newest(len(self._listing.rows)):
            self.changed(path, self._files.indexed_files.get(path))

    async def _start_over(self) -> None:
        await self._index.database.replace()
        await self._load()
        self._damaged = False

    async def _index_some(self) -> None:
        self._worked_much |= self._backlog.bytes > SOON_DONE_BYTES
        shares = self._backlog.first(_BATCH_BYTES, _BATCH_FILES)
        extracts: dict[str, tuple[str, Extract]] = {}
        failed: set[str] = set()
        for path, share in shares.items():
            try:
                found = await self._files.read(path, partial(self._extract, share), keep=False)
                if found.stop:
                    extracts[path] = self._listing.row(path).cwd, found
            except NoSession:
                continue
            except Exception:  # One file must not keep the others from being indexed.
                log.exception("a session was not indexed", key=self._files.key(path))
                failed.add(path)  # until its next change
        await self._index.write(extracts, gone=shares.keys() - extracts.keys())
        for path in shares:
            size = self._unread_bytes(path, self._files.indexed_files.get(path))
            if size is None or path in failed:
                self._backlog.discard(path)
            else:
                self._backlog.add(path, size, first=False)
        self._written.set()
        self._written.clear()

    async def _extract(self, most_bytes: int, session: OpenSession) -> Extract:
        first = self._index.entries(session.path, session.indexed.generation)
        return await extract(session, first, most_bytes, Pace(self._no_readers))
