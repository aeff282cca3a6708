"""The answers to what is asked of the index."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.follow.progress import SOON_DONE_BYTES, Progress
from pibus_indexer.follow.session_files import NoSession, SessionFiles
from pibus_indexer.follow.watcher import StoreWatcher
from pibus_indexer.queries import history, light_entries, overview, usage
from pibus_indexer.queries.listing import Listing
from pibus_indexer.search.hit_finder import HitFinder
from pibus_indexer.search.text_index import TextIndex
from pibus_indexer.search.updater import SearchUpdater
from pibus_proto.api import history_api as api
from pibus_proto.api import index_api, site_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode
from pibus_runtime.bus.client import Bus
from pibus_runtime.site.service import Site
from pibus_runtime.site.store import SessionStore
from pibus_runtime.tasks import wait_for

T = TypeVar("T")

# How long an answer waits for a backlog before it says, in `scan`, that it is partial.
_TITLES_SECONDS = 0.15
_COUNTS_SECONDS = 8.0
_SEARCH_WAITS_FOR_BYTES = 512 * 2**20
"""About two seconds of reading. With more to go, search and usage answer with what is known."""


@dataclass
class QueryHandlers:
    store: SessionStore
    session_files: SessionFiles
    listing: Listing
    watcher: StoreWatcher
    search_updater: SearchUpdater
    texts: TextIndex
    progress: Progress

    async def serve(self, bus: Bus, site: Site) -> None:
        name = self.store.site
        await bus.serve(site_api.BRANCH, name, self._branch)
        await bus.serve(site_api.SAVED_STATE, name, self._saved_state)
        await bus.serve(index_api.LIST, name, self.sessions)
        await bus.serve(index_api.PROJECTS, name, self._projects)
        await bus.serve(index_api.ROW, name, self.row)
        await bus.serve(api.HISTORY, name, partial(self._history, site))
        await bus.serve(api.EXPORT, name, self._export)
        await bus.serve(api.MORE, name, self._more)
        await bus.serve(api.ENTRY, name, self._entry)
        await bus.serve(api.PICTURE, name, self._picture)
        await bus.serve(api.TREE, name, self._tree)
        await bus.serve(api.OUTLINE, name, self._outline)
        await bus.serve(index_api.SEARCH, name, self.search)
        await bus.serve(index_api.USAGE, name, self.usage)

    async def row(self, query: FileQuery) -> index_api.SessionRow:
        return await self._look(query.file, self._row_of)

    async def sessions(self, query: index_api.ListQuery) -> bytes:
        if query.cwd is not None:
            self.watcher.include(query.cwd)
        await self._listed()
        if query.limit is None:
            # Whoever asks for everything at once knows of neither `scan` nor notices.
            await wait_for(self.progress.counts.emptied, _COUNTS_SECONDS)
        return encode(self.listing.page(query, self.progress.scan()))

    async def _projects(self, _: Empty) -> index_api.ProjectList:
        await self._listed()
        return index_api.ProjectList(self.progress.scan(), self.listing.projects())

    async def _branch(self, query: site_api.BranchQuery) -> bytes:
        return await self._read(query.file, lambda session: history.entries_after(session, query))

    async def _saved_state(self, query: FileQuery) -> site_api.SavedState:
        return await self._look(query.file, history.saved_state)

    async def _history(self, site: Site, query: api.HistoryQuery) -> bytes:
        try:
            return await self._look(query.file, lambda s: history.page(s, self._row_of(s), query))
        except NoSession:
            # Should pi write the file just now, the empty cursor leads to its entries.
            return history.unsaved(await site.locate(FileQuery(query.file)))

    async def _export(self, query: api.ExportQuery) -> bytes:
        return await self._look(query.file, lambda s: history.export(s, self._row_of(s), query))

    async def _more(self, piece: api.Piece) -> bytes:
        return await self._look(piece.file, lambda s: history.read(s, self.store.site, piece))

    async def _entry(self, query: api.EntryQuery) -> bytes:
        line = await self._look(
            query.file, lambda session: session.line(session.number(query.entry))
        )
        if query.digest and query.digest != light_entries.digest(line):
            raise Refusal(
                "not_found", f"Entry {query.entry!r} has other content by now.", "rewritten"
            )
        return line

    async def _picture(self, query: api.EntryQuery) -> api.Picture:
        return light_entries.picture(await self._entry(query), query.block)

    async def _tree(self, query: api.TreeQuery) -> api.SessionTree:
        site = self.store.site
        return await self._read(query.file, lambda s: overview.session_tree(s, site, query))

    async def _outline(self, query: api.OutlineQuery) -> api.BranchOutline:
        site = self.store.site
        return await self._read(query.file, lambda s: overview.outline(s, site, query.leaf))

    async def search(self, query: index_api.SearchQuery) -> bytes:
        files = await self._counted(query.file)
        scan, rows = self.progress.scan(), self.listing.rows
        if (folders := self._folders(query.cwd)) is not None:
            files = {path: indexed for path, indexed in files.items() if rows[path].cwd in folders}
        with self.search_updater.reading():
            finder = HitFinder(self.texts, self.session_files, self.listing, query)
            hits, following = await finder.find(files)
        return encode(index_api.Hits(following, scan, hits))

    async def usage(self, query: index_api.UsageQuery) -> index_api.Usage:
        files = await self._counted(query.file)
        sessions = [(self.listing.rows[path], indexed) for path, indexed in files.items()]
        scan, folders = self.progress.scan(), None if query.file else self._folders(query.cwd)
        with self.search_updater.reading():
            rows = await usage.rows(self.session_files.catalog, sessions, query, folders)
        return index_api.Usage.of(scan, rows)

    async def _listed(self) -> None:
        await self.watcher.glance()
        await wait_for(self.progress.titles.emptied, _TITLES_SECONDS)
        if self.progress.counts.bytes <= SOON_DONE_BYTES:
            await wait_for(self.progress.counts.emptied, _COUNTS_SECONDS)

    async def _counted(self, file: str | None) -> dict[str, IndexedFile]:
        """That session, or else all that have been read."""
        if file:
            return await self._look(file, lambda s: {self._row_of(s).file: s.indexed})
        await self._listed()
        if self.progress.counts.bytes <= _SEARCH_WAITS_FOR_BYTES:
            await wait_for(self.progress.counts.emptied, _COUNTS_SECONDS)
        return {p: f for p, f in self.session_files.indexed_files.items() if f.summary.header}

    def _folders(self, cwd: str | None) -> set[str] | None:
        return None if cwd is None else {*self.listing.folders_of(str(self.store.project(cwd)))}

    def _row_of(self, session: OpenSession) -> index_api.SessionRow:
        return self.listing.row(session.path)

    async def _read(self, file: str, work: Callable[[OpenSession], Awaitable[T]]) -> T:
        with self.search_updater.reading():
            return await self.session_files.read(str(self.store.session_file(file)), work)

    async def _look(self, file: str, work: Callable[[OpenSession], T]) -> T:
        async def run(session: OpenSession) -> T:
            return work(session)

        return await self._read(file, run)
