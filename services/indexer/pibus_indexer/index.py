"""The parts of an index, put together and following the store. Nothing here needs the bus."""

import asyncio
import fcntl
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from pibus_indexer.follow.catalog import Catalog
from pibus_indexer.follow.progress import Progress
from pibus_indexer.follow.session_files import SessionFiles
from pibus_indexer.follow.watcher import StoreWatcher
from pibus_indexer.queries.handlers import QueryHandlers
from pibus_indexer.queries.listing import Listing
from pibus_indexer.search.text_index import TextIndex
from pibus_indexer.search.updater import SearchUpdater
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.identity import index_folder
from pibus_runtime.site.store import SessionStore
from pibus_runtime.tasks import cancel_all

_SAVE_SECONDS = 0.5


class InUse(Exception):
    """Another process has the index."""


@asynccontextmanager
async def running(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run jobs for as long as the block lasts. If one fails, so does the block."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(job) for job in jobs]
        yield
        await cancel_all(tasks)


@asynccontextmanager
async def open_index(settings: Settings) -> AsyncIterator[QueryHandlers]:
    logging.getLogger("aiosqlite").setLevel(logging.WARNING)  # it would log every value
    store = SessionStore(settings)
    folder = _folder(settings.home, store)
    async with AsyncExitStack() as stack:
        try:
            lock = stack.enter_context((folder / "lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUse from None
        catalog, texts = Catalog(folder / "catalog.sqlite"), TextIndex(folder / "search.sqlite")
        stack.push_async_callback(catalog.close)
        stack.push_async_callback(texts.database.close)
        session_files = SessionFiles(store.site, catalog, await catalog.open())
        listing = Listing(store)
        for path, indexed in session_files.indexed_files.items():
            listing.update(path, indexed)
        progress = Progress(listing.rows)
        search_updater = SearchUpdater(texts, session_files, progress)
        await texts.open()
        session_files.listeners.append(listing.update)
        watcher = StoreWatcher(store, session_files, listing, progress)
        stack.push_async_callback(watcher.tasks.close)
        jobs = [watcher.find_titles(), watcher.work_off(catalog), _keep_saving(catalog, watcher)]
        async with running(*jobs, search_updater.work_off()):
            yield QueryHandlers(
                store, session_files, listing, watcher, search_updater, texts, progress
            )


def _folder(home: Path, store: SessionStore) -> Path:
    folder = index_folder(home, store.site, store.root)
    for each in (home, folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


async def _keep_saving(catalog: Catalog, watcher: StoreWatcher) -> None:
    while await catalog.unsaved.wait():
        await asyncio.sleep(_SAVE_SECONDS)
        await catalog.flush()
        if catalog.replaced:
            catalog.replaced = False
            watcher.read_all_anew()
