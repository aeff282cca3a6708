"""The requests to pin, archive, delete, restore and erase a session."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pibus_indexer.curation import bus_traces, uploads
from pibus_indexer.curation.marks import Mark, Marks
from pibus_indexer.curation.trash import Trash
from pibus_indexer.queries.handlers import QueryHandlers
from pibus_proto.api import curation_api as api
from pibus_proto.api import index_api
from pibus_proto.api.devices_api import AttentionChanged
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.api.workspace_api import ERASE_SNAPSHOTS
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import Bus
from pibus_runtime.site.service import Site

_SNAPSHOTS_SECONDS = 60.0


class CurationHandlers:
    def __init__(self, bus: Bus, site: Site, queries: QueryHandlers) -> None:
        self._bus = bus
        self._queries = queries
        self._site = site.store.site
        self._reservations = site.reservations
        self._marks = Marks(bus, self._site)
        self._marking = asyncio.Lock()
        self._trash = Trash(site.store, queries.listing)

    async def serve(self) -> None:
        await self._bus.serve(api.MARK, self._site, self._mark)
        await self._bus.serve(api.DISCARD, self._site, self._discard)
        await self._bus.serve(api.TRASH, self._site, self._items)
        await self._bus.serve(api.RESTORE, self._site, self._restore)
        await self._bus.serve(api.ERASE, self._site, self._erase)

    async def load_marks(self) -> None:
        async with self._marking:
            self._queries.listing.set_marks(await self._marks.all())

    async def _mark(self, request: api.MarkRequest) -> index_api.SessionRow:
        listing = self._queries.listing
        row = await self._queries.row(FileQuery(request.file))
        async with self._marking:
            old = listing.marks.get(row.key, Mark())
            mark = Mark(
                old.pinned if request.pinned is None else request.pinned,
                old.archived if request.archived is None else request.archived,
            )
            await self._marks.put(row.key, mark)
            listing.set_mark(row, mark)
        await self._bus.announce(api.MarksChanged(self._site, row.key, mark.pinned, mark.archived))
        return listing.row(row.file)

    async def _discard(self, query: FileQuery) -> api.TrashItem:
        row = await self._queries.row(query)
        with _naming_the_cause("deleted"):
            item = self._trash.put(row)
        for file in (row.file, *self._queries.listing.subagents_of(row.file)):
            await self._queries.session_files.refresh(file)
        # Else the path would still open, as a new session.
        await self._reservations.delete(row.key)
        await self._bus.announce(api.TrashChanged(self._site))
        return item

    async def _items(self, _: Empty) -> api.TrashList:
        return api.TrashList(await asyncio.to_thread(self._trash.items))

    async def _restore(self, request: api.TrashRequest) -> index_api.SessionRow:
        with _naming_the_cause("restored"):
            path = self._trash.restore(request.id)
        await self._bus.announce(api.TrashChanged(self._site))
        return await self._queries.row(FileQuery(str(path)))

    async def _erase(self, request: api.TrashRequest) -> api.Erased:
        """The item goes last, so that erasing can be tried again if a step fails."""
        queries = self._queries
        with _naming_the_cause("erased"):
            row, trashed = self._trash.erasable(request.id)
            if is_vacated := row.file not in queries.listing.rows:
                async with self._marking:
                    await bus_traces.purge(self._bus, row.key)
                    queries.listing.marks.pop(row.key, None)
                await self._bus.announce(AttentionChanged(row.key, None))
                if queries.store.snapshots.exists():
                    ref = SessionRef(self._site, row.key, row.file, row.cwd)
                    await self._bus.call(ERASE_SNAPSHOTS, self._site, ref, _SNAPSHOTS_SECONDS)
            await bus_traces.overwrite_removed(self._bus, row.key)
            others = [*map(Path, queries.listing.rows), *self._trash.files()]
            await asyncio.to_thread(uploads.erase, queries.store.uploads, trashed, others)
            await queries.session_files.catalog.erase_forgotten()
            await queries.search_updater.erase_gone()
            self._trash.remove(request.id)
        await self._bus.announce(api.TrashChanged(self._site))
        return api.Erased(row.file if is_vacated else None)


@contextmanager
def _naming_the_cause(done: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal("conflict", f"The session cannot be {done}: {error}.") from None
