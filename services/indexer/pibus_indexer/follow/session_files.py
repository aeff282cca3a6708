"""The files of the store, each read up to where it ends now."""

import asyncio
import io
import secrets
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from copy import copy
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec

from pibus_indexer.follow.catalog import Catalog, IndexedFile
from pibus_indexer.follow.disk import GONE, OpenFile, Stamp
from pibus_indexer.follow.file_reading import read_on
from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.follow.reading_process import ReadingProcess
from pibus_indexer.format.reader import Reader, Summary
from pibus_indexer.format.tree import Tree
from pibus_indexer.pace import Pace
from pibus_proto import subjects
from pibus_proto.errors import Refusal

T = TypeVar("T")

_CACHED_ENTRIES = 400_000  # at 27 bytes each
_CACHED_TREES = 64
_ATTEMPTS = 3
_GLIMPSE_BYTES = 4 * 2**10
_GLIMPSE_REACH_BYTES = 256 * 2**10


class NoSession(Refusal):
    """There is no file, or it has no header."""

    def __init__(self, path: str) -> None:
        super().__init__("not_found", f"There is no saved session at {path}.")


class SessionFiles:
    def __init__(self, site: str, catalog: Catalog, indexed_files: dict[str, IndexedFile]) -> None:
        self.indexed_files = indexed_files
        self.listeners: list[Callable[[str, IndexedFile | None], object]] = []
        """Told of each change that was read, and with None of each file that is gone."""
        self._site = site
        self.catalog = catalog
        self._trees: OrderedDict[str, Tree] = OrderedDict()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def key(self, path: str) -> str:
        return subjects.session_key(self._site, path)

    def in_use(self) -> list[str]:
        """The files most recently read."""
        return list(self._trees)

    async def read(
        self, path: str, work: Callable[[OpenSession], Awaitable[T]], keep: bool = True
    ) -> T:
        """Read what is new in the file, then do `work`; again, if it was rewritten meanwhile.

        Without `keep`, the file does not push those that people have open out of the cache.
        """
        for attempt in range(_ATTEMPTS):
            with self._open(path) as file:
                indexed, tree = await self._catch_up(path, file, keep, anew=attempt > 0)
                if indexed.summary.header is None:
                    raise NoSession(path)
                try:
                    result = await work(OpenSession(path, self.key(path), indexed, tree, file))
                except msgspec.DecodeError:
                    continue  # what was an entry is none now
                if _still_holds(file, indexed):
                    return result
        raise Refusal("unavailable", f"{path} is being rewritten.")

    async def refresh(
        self,
        path: str,
        keep: bool = True,
        anew: bool = False,
        process: ReadingProcess | None = None,
    ) -> None:
        try:
            with self._open(path, listed=True) as file:
                indexed = self.indexed_files.get(path)
                if anew or not indexed or indexed.stamp != file.stamp():
                    await self._catch_up(path, file, keep, anew, process)
        except NoSession:
            return  # the listeners have been told

    def glimpse(self, path: str) -> tuple[Summary, Stamp]:
        """Guess a summary from both ends of a file, for its title and its place in the list."""
        reader = Reader(Summary(), Tree())
        with self._open(path) as file:
            stamp = file.stamp()
            size = stamp.size
            for lines in file.lines(0, min(size, _GLIMPSE_REACH_BYTES), _GLIMPSE_BYTES):
                reader.feed(lines if isinstance(lines, list) else ())
                if reader.summary.first_user or reader.summary.foreign:
                    break
            start = max(size - 2 * _GLIMPSE_BYTES, reader.summary.position)
            head = copy(reader.summary)
            reader.summary.last_message_at = 0
            tail = io.BytesIO(file.read(start, size - start)).readlines()
            reader.feed(tail[start > head.position :])  # the first is cut
        if start < size:
            head.name, head.last_message_at = reader.summary.name, reader.summary.last_message_at
        return head, stamp

    def _open(self, path: str, listed: bool = False) -> OpenFile:
        """A missing file is news only if it was read or may be `listed` by its title.

        Tabs read a file again on any news of it, and a new session has no file yet.
        """
        try:
            return OpenFile(path)
        except OSError as error:
            if error.errno not in GONE:
                raise
        self._trees.pop(path, None)
        if indexed := self.indexed_files.pop(path, None):
            self.catalog.forget(path, indexed)
        if indexed or listed:
            for listener in self.listeners:
                listener(path, None)
        raise NoSession(path)

    async def _catch_up(
        self,
        path: str,
        file: OpenFile,
        keep: bool,
        anew: bool,
        process: ReadingProcess | None = None,
    ) -> tuple[IndexedFile, Tree]:
        async with self._locks.setdefault(path, asyncio.Lock()):
            # Out of the cache while it grows, so that a reading that fails leaves no half behind.
            tree = self._trees.pop(path, None)
            keep |= tree is not None
            indexed = None if anew else self.indexed_files.get(path)
            if indexed and tree is None:
                tree = await self.catalog.tree(path, indexed)
            stamp = file.stamp()
            # Taken before all else, so that a rewrite from now on shows as one afterwards.
            fingerprint = file.fingerprint(stamp.size)
            if indexed is None or tree is None or not _resumable(file, indexed):
                indexed, tree = None, Tree()
            if indexed is None or indexed.stamp != stamp:
                reader = await process.read(path, stamp) if process and not indexed else None
                if reader is None:
                    reader = Reader(copy(indexed.summary) if indexed else Summary(), tree)
                    pace = Pace()
                    for _ in read_on(file, stamp.size, reader):
                        await pace.step()
                tree, summary = reader.tree, reader.summary
                generation = indexed.generation if indexed else secrets.token_hex(8)
                indexed = IndexedFile(generation, stamp, fingerprint, len(tree), summary)
                if not file.is_at(path):
                    return indexed, tree  # deleted or replaced while we read
                self.catalog.save(path, indexed, reader, self.indexed_files.get(path))
                self.indexed_files[path] = indexed
                for listener in self.listeners:
                    listener(path, indexed)
            if keep:
                self._keep(path, tree)
            return indexed, tree

    def _keep(self, path: str, tree: Tree) -> None:
        self._trees[path] = tree
        entries = sum(map(len, self._trees.values()))
        while len(self._trees) > (1 if entries > _CACHED_ENTRIES else _CACHED_TREES):
            entries -= len(self._trees.popitem(last=False)[1])


def _still_holds(file: OpenFile, indexed: IndexedFile) -> bool:
    """Whether the file is as it was read, or has only grown."""
    old, new = indexed.stamp, file.stamp()
    grew = new.inode == old.inode and new.size > old.size
    return (new == old or grew) and file.fingerprint(old.size) == indexed.fingerprint


def _resumable(file: OpenFile, indexed: IndexedFile) -> bool:
    summary = indexed.summary
    line_went_on = summary.open_line and file.read(summary.position, 1) not in (b"", b"\n")
    return _still_holds(file, indexed) and not line_went_on
