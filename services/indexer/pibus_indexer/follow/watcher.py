"""Finds out which files changed: by file events, and by scans where the system sends none.

A few changes are read at once. Many, as on a first start, wait in a backlog that is worked off
newest first, titles before counts, while later changes go ahead of it.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress

import watchfiles

from pibus_indexer.follow import disk
from pibus_indexer.follow.catalog import Catalog
from pibus_indexer.follow.disk import Stamp
from pibus_indexer.follow.progress import Progress
from pibus_indexer.follow.reading_process import ReadingProcess
from pibus_indexer.follow.session_files import NoSession, SessionFiles
from pibus_indexer.pace import Pace
from pibus_indexer.queries.listing import Listing
from pibus_proto.errors import Refusal
from pibus_runtime.service.process_log import log
from pibus_runtime.site.store import SessionStore
from pibus_runtime.tasks import Tasks, wait_for

# Paths are the keys of every table here, as text.
# ruff: noqa: PTH112, PTH114, PTH120


_FEW = 16
_BYTES_PER_PROCESS = 64 * 2**20
"""Reading this much takes longer than starting a process to do it."""
_MOST_PROCESSES = min(os.cpu_count() or 1, 4)
_REWATCH_SECONDS = 0.5
_EVENT_STEP_MS = 20
_EVENT_GROUP_MS = 40
_GLANCE_SECONDS = 1.0
_SETTLED_NS = 50_000_000
"""A folder changed more recently than this can change again without its time stamp showing it."""


class StoreWatcher:
    def __init__(
        self, store: SessionStore, session_files: SessionFiles, listing: Listing, progress: Progress
    ) -> None:
        self._root, self._own = str(store.root), str(store.own)
        self._store = store
        self._files = session_files
        self._listing = listing
        self._titles, self._counts = progress.titles, progress.counts
        self._folders: dict[str, tuple[Stamp | None, set[str]]] = {}
        self._subfolders: set[str] = set()
        self._scan_now = asyncio.Event()
        self._anew: set[str] = set()
        self._readings: set[asyncio.Task[None]] = set()
        self.tasks = Tasks()

    async def glance(self) -> None:
        """Find new and deleted files, and changes to the likeliest, without waiting for events."""
        likely = {*self._listing.newest(_FEW), *self._files.in_use()[-_FEW:]}
        for path in [path for path in likely if not path.startswith(self._root)]:  # no events
            if not os.path.islink(folder := disk.subagents_folder(path)):
                likely |= disk.files_below(folder)
        self._take({path: disk.stamp_of(path) for path in likely | self._came_or_went()}, ())
        if self._readings:
            await asyncio.wait(self._readings, timeout=_GLANCE_SECONDS)

    def include(self, project: str) -> None:
        """Follow the project's own folder of sessions, if it has one."""
        with suppress(Refusal, OSError):  # a header can name what is no path
            self._store.folder_for(self._store.project(project))

    async def scan(self) -> None:
        known = self._files.indexed_files.keys() | self._listing.rows.keys()
        files, folders = disk.contents(self._root)
        stamps: dict[str, Stamp | None] = {}
        pace = Pace()
        for project in {
            str(self._store.default_cwd),
            *(r.cwd for r in self._listing.rows.values()),
        }:
            self.include(project)
            await pace.step()
        for folder in folders - {self._own} | self._store.outside_folders():
            own, below = disk.contents(folder)
            files.update(own, *(disk.files_below(f) for f in below if f"{f}.jsonl" in own))
            await pace.step()
        for path in files:
            stamps[path] = disk.stamp_of(path)
            await pace.step()
        self._take(stamps, known - files)

    async def keep_scanning(self, seconds: float) -> None:
        """Glance often, so that an open session follows its file even without events."""
        due = time.monotonic() + seconds
        while True:
            asked = await wait_for(self._scan_now, min(_GLANCE_SECONDS, seconds))
            self._scan_now.clear()
            try:
                if asked or time.monotonic() >= due:
                    await self.scan()
                    due = time.monotonic() + seconds
                else:
                    await self.glance()
            except OSError as error:
                log.warning("the store cannot be scanned", error=str(error))

    async def watch(self) -> None:
        logging.getLogger("watchfiles").setLevel(logging.WARNING)  # it logs every change
        while True:
            try:
                await self._take_events()
            except OSError as error:
                log.warning("no file events, so only scans follow the store", error=repr(error))
                return
            except RuntimeError as error:  # such as for a file name that is not UTF-8
                log.warning("file events were lost", error=repr(error))
                await asyncio.sleep(_REWATCH_SECONDS)
                self._scan_now.set()

    async def find_titles(self) -> None:
        pace = Pace()
        while await self._titles.filled.wait():
            if (path := self._titles.newest()) and path not in self._listing.rows:
                with self._alone_if_it_fails(path), suppress(NoSession):  # gone since the scan
                    summary, stamp = self._files.glimpse(path)
                    self._listing.put(path, summary, stamp.modified_ns, counted=False)
            self._titles.discard(path)
            await pace.step()

    async def work_off(self, catalog: Catalog) -> None:
        while await self._counts.filled.wait():
            count = min(self._counts.bytes // _BYTES_PER_PROCESS, _MOST_PROCESSES)
            taken: set[str] = set()
            async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
                processes = [ReadingProcess() for _ in range(count)] if count > 1 else []
                for process in processes:
                    stack.push_async_callback(process.close)
                    group.create_task(self._read_backlog(catalog, taken, process))
                if not processes:
                    await self._read_backlog(catalog, taken, None)

    async def _read_backlog(
        self, catalog: Catalog, taken: set[str], process: ReadingProcess | None
    ) -> None:
        pace = Pace()
        while path := self._counts.newest(but=taken):
            taken.add(path)
            read = False
            if not process:
                await self._titles.emptied.wait()
            with self._alone_if_it_fails(path):
                await self._files.refresh(path, False, path in self._anew, process)
                self._anew.discard(path)
                read = path in self._files.indexed_files
            self._counts.discard(path)
            taken.remove(path)
            if read:  # Its events were ignored while it was in the backlog.
                self._take({path: disk.stamp_of(path)}, ())
            if catalog.is_due:
                await catalog.flush()
            await pace.step()

    def read_all_anew(self) -> None:
        self._anew = set(self._files.indexed_files)
        self._queue({path: indexed.stamp for path, indexed in self._files.indexed_files.items()})

    async def _take_events(self) -> None:
        stop = threading.Event()
        # Not `awatch`, which loads over a megabyte of anyio to do the same.
        batches = watchfiles.watch(
            self._root,
            watch_filter=lambda _, path: not (path + "/").startswith(self._own + "/"),
            debounce=_EVENT_GROUP_MS,
            step=_EVENT_STEP_MS,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        try:
            while changes := await asyncio.to_thread(lambda: next(batches, None)):
                self._changed({path for _, path in changes})
        finally:
            stop.set()

    @contextmanager
    def _alone_if_it_fails(self, path: str) -> Iterator[None]:
        try:
            yield
        except Exception:  # One file must not keep the others from being read.
            log.exception("a session cannot be read", key=self._files.key(path))

    def _changed(self, paths: set[str]) -> None:
        stamps: dict[str, Stamp | None] = {}
        for path in paths:
            folder = os.path.dirname(path)
            if disk.is_session_name(path) and self._root in (folder, os.path.dirname(folder)):
                if folder in self._subfolders or not os.path.islink(folder):
                    stamps[path] = disk.stamp_of(path)
            elif folder == self._root and (path in self._subfolders or os.path.isdir(path)):
                self._scan_now.set()
            elif self._store.parent_of(path) and os.path.realpath(path) == path:
                # A new folder can have files before it is watched.
                found = {path} if disk.is_session_name(path) else disk.files_below(path)
                stamps |= {file: disk.stamp_of(file) for file in found}
        self._take(stamps, ())

    def _came_or_went(self) -> set[str]:
        """List the folders that changed since the last glance."""
        found: set[str] = set()
        settled = time.time_ns() - _SETTLED_NS

        def look(folder: str) -> None:
            stamp = disk.stamp_of(folder)
            old_stamp, old_files = self._folders.get(folder, (None, set()))
            if stamp is None or stamp != old_stamp:
                files, subfolders = disk.contents(folder)
                trusted = stamp if stamp and stamp.changed_ns < settled else None
                self._folders[folder] = trusted, files
                found.update(old_files - files)
                found.update(
                    p for p in files.difference(self._files.indexed_files) if p not in self._counts
                )
                if folder == self._root:
                    self._subfolders = subfolders - {self._own}

        look(self._root)
        for folder in (folders := self._subfolders | self._store.outside_folders()):
            look(folder)
        for folder in self._folders.keys() - folders - {self._root}:
            found.update(self._folders.pop(folder)[1])
        return found

    def _take(self, stamps: dict[str, Stamp | None], gone: Collection[str]) -> None:
        """Start on the files that are not as they were read."""
        indexed_files = self._files.indexed_files
        changed = {
            path: stamp
            for path, stamp in stamps.items()
            if stamp and (path not in indexed_files or indexed_files[path].stamp != stamp)
        }
        if not changed and not gone and all(stamps.values()):
            return
        at_once = {*gone, *(path for path, stamp in stamps.items() if stamp is None)}
        at_once |= changed.keys() & self._files.in_use()
        waiting = {p: s for p, s in changed.items() if p not in at_once and p not in self._counts}
        read = sum(indexed_files[path].stamp.size for path in waiting.keys() & indexed_files.keys())
        unread = sum(stamp.size for stamp in waiting.values()) - read
        if len(waiting) <= _FEW and unread <= _FEW * disk.SLICE_BYTES:
            at_once |= waiting.keys()
        else:
            self._queue(waiting)
        for path in at_once:
            reading = self.tasks.spawn(self._files.refresh(path))
            self._readings.add(reading)
            reading.add_done_callback(self._readings.discard)

    def _queue(self, stamps: dict[str, Stamp]) -> None:
        for path in sorted(stamps, key=lambda path: stamps[path].modified_ns):
            self._counts.add(path, stamps[path].size)
            if path not in self._listing.rows:
                self._titles.add(path, 0)
