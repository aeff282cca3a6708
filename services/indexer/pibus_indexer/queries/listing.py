"""The rows of the session list, in order, and the notices that keep every tab's copy current."""

import asyncio
import os
import re
from bisect import bisect_left, insort
from functools import lru_cache
from pathlib import Path

from pibus_indexer.curation.marks import Mark
from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.follow.session_files import NoSession
from pibus_indexer.format.entries import milliseconds
from pibus_indexer.format.reader import Summary
from pibus_proto import subjects
from pibus_proto.api.index_api import (
    ListQuery,
    ModelName,
    Project,
    Scan,
    SessionList,
    SessionRow,
    SessionsChanged,
    list_position,
)
from pibus_proto.errors import Refusal
from pibus_proto.notices import Activity
from pibus_proto.wire import encode
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.parcels import CHUNK_BYTES
from pibus_runtime.site.checkouts import project_of
from pibus_runtime.site.store import SessionStore

_NOTICE_SECONDS = 0.1
_NOTICE_ROWS = 100
_RELOAD_SECONDS = 0.5
_RUN_ID = re.compile("[0-9a-f]{8}")
_UNMARKED = Mark()


@lru_cache(maxsize=256)
def model_name(model: tuple[str, str] | None) -> ModelName | None:
    # A file records no display name.
    return ModelName(model[0], model[1], model[1]) if model and model[1] else None


class Listing:
    def __init__(self, store: SessionStore) -> None:
        self.rows: dict[str, SessionRow] = {}
        self.marks: dict[str, Mark] = {}
        self._store = store
        self._order: list[SessionRow] = []
        self._states: dict[str, Activity] = {}
        self._changed: set[str] = set()
        self._dirty = asyncio.Event()
        self._resolved = lru_cache(maxsize=1024)(self._resolve)
        self.project_of = lru_cache(maxsize=1024)(lambda cwd: str(project_of(Path(cwd))))

    def row(self, path: str) -> SessionRow:
        if (row := self.rows.get(path)) is None:
            raise NoSession(path)
        return row

    def folders_of(self, project: str) -> list[str]:
        """It and its worktrees that have sessions."""
        return [*{project, *(row.cwd for row in self._order if row.project == project)}]

    def subagents_of(self, path: str) -> list[str]:
        return [row.file for row in self._order if row.subagent_of == path]

    def newest(self, count: int) -> list[str]:
        return [row.file for row in self._order[-count:]]

    def update(self, path: str, indexed: IndexedFile | None) -> None:
        if indexed:
            self.put(path, indexed.summary, indexed.stamp.modified_ns, counted=True)
        else:
            self._remove(path)

    def put(self, path: str, summary: Summary, modified_ns: int, counted: bool) -> None:
        self._remove(path)
        if summary.header:
            row = self.rows[path] = self.describe(path, summary, modified_ns, counted)
            insort(self._order, row, key=list_position)
            self._decorate(row)

    def describe(self, path: str, summary: Summary, modified_ns: int, counted: bool) -> SessionRow:
        header = summary.header
        assert header
        # A fork is as new as its header, however old its messages are.
        active_at = max(summary.last_message_at, milliseconds(header.timestamp))
        if not active_at or not (counted or summary.last_message_at):
            active_at = max(modified_ns // 1_000_000, 0)
        parent = self._store.parent_of(path)
        # A subagent's task says more than a name that was made of its run's id.
        name = "" if parent and _RUN_ID.search(summary.name) else summary.name
        return SessionRow(
            site=self._store.site,
            key=subjects.session_key(self._store.site, path),
            file=path,
            name=path.rpartition("/")[2],
            cwd=(cwd := self._resolved(header.cwd)),
            project=self.project_of(cwd),
            id=header.id,
            timestamp=header.timestamp,
            updated_at=active_at,
            title=name or summary.first_own or summary.first_user,
            named=bool(summary.name),
            first_user=summary.first_user,
            message_count=summary.message_count if counted else 0,
            model=model_name(summary.model) if counted else None,
            tokens=int(summary.tokens) if counted else 0,
            cost=round(summary.cost, 9) if counted else 0,
            parent=self._resolve(header.parent) if header.parent else None,
            counted=counted,
            subagent_of=parent,
        )

    def set_marks(self, marks: dict[str, Mark]) -> None:
        self.marks = marks
        for row in self._order:
            if row.key in marks or row.pinned or row.archived:
                self._decorate(row)

    def set_mark(self, row: SessionRow, mark: Mark) -> None:
        self.marks[row.key] = mark
        if current := self.rows.get(row.file):
            self._decorate(current)

    def set_states(self, states: dict[str, Activity]) -> None:
        for path in self._states.keys() | states.keys():
            self.set_state(path, states.get(path, "stopped"))

    def set_state(self, path: str, state: Activity) -> None:
        self._states[path] = state
        if state == "stopped":
            del self._states[path]
        if (row := self.rows.get(path)) and row.state != state:
            self._decorate(row)

    def page(self, query: ListQuery, scan: Scan) -> SessionList:
        if query.cursor and not re.fullmatch(r"[0-9]{15,}\.\S+", query.cursor):
            raise Refusal("bad_request", f"{query.cursor!r} is not the cursor of a list.")
        parent = query.subagents_of and self._resolve(query.subagents_of)
        rows = [row for row in self._order if row.subagent_of == (parent or None)]
        cwd = None if query.cwd is None else str(self._store.project(query.cwd))
        if cwd is not None:
            rows = [row for row in rows if cwd in (row.cwd, row.project)]
        if query.archived != "include":
            wanted = query.archived == "only"
            rows = [row for row in rows if row.archived is wanted]
        if query.pinned is not None:
            rows = [row for row in rows if row.pinned is query.pinned]
        stop = bisect_left(rows, query.cursor, key=list_position) if query.cursor else len(rows)
        start = max(stop - query.limit, 0) if query.limit else 0
        following = list_position(rows[start]) if start else None
        return SessionList(cwd, len(rows), following, scan, rows[start:stop][::-1])

    def projects(self) -> list[Project]:
        found: dict[str, Project] = {}
        for row in reversed(self._order):
            if row.subagent_of:
                continue
            if (project := found.get(cwd := row.project)) is None:
                exists = os.path.isdir(cwd)  # noqa: PTH112 (false for a name too long)
                name = Path(cwd).name or cwd
                project = found[cwd] = Project(row.site, cwd, name, exists, 0, 0, row.updated_at)
            if row.cwd != cwd and row.cwd not in project.worktrees:
                project.worktrees.append(row.cwd)
            project.archived_count += row.archived
            project.session_count += not row.archived
        return list(found.values())

    async def announce(self, bus: Bus) -> None:
        """Send the first change at once, and those that follow it together."""
        site = self._store.site
        while await self._dirty.wait():
            changed, self._changed = self._changed, set()
            self._dirty.clear()
            notice = SessionsChanged(site, [], [], reload=True)
            if len(changed) <= _NOTICE_ROWS:
                rows = [self.rows[path] for path in changed & self.rows.keys()]
                removed = [subjects.session_key(site, path) for path in changed - self.rows.keys()]
                if len(encode(rows)) < CHUNK_BYTES:
                    notice = SessionsChanged(site, rows, removed, reload=False)
            await bus.announce(notice)
            await asyncio.sleep(_RELOAD_SECONDS if notice.reload else _NOTICE_SECONDS)

    def _decorate(self, row: SessionRow) -> None:
        mark = self.marks.get(row.key, _UNMARKED)
        row.pinned, row.archived = mark.pinned, mark.archived
        row.state = self._states.get(row.file, "stopped")
        self._touch(row.file)

    def _remove(self, path: str) -> None:
        if row := self.rows.pop(path, None):
            del self._order[bisect_left(self._order, list_position(row), key=list_position)]
            self._touch(path)

    def _touch(self, path: str) -> None:
        self._changed.add(path)
        self._dirty.set()

    def _resolve(self, path: str) -> str:
        try:
            return str(self._store.project(path))
        except Refusal:
            return path  # no folder can have this name, but the session can still be read
