"""The four things that Changes compares: two from git, and two from a session's snapshots."""

import asyncio
import stat
from pathlib import Path

from pibus_proto.api.workspace_api import (
    Change,
    ChangeKind,
    Changes,
    ChangesQuery,
    FileContent,
    Patch,
)
from pibus_proto.errors import Refusal
from pibus_runner.projects import changes, files
from pibus_runner.projects.snapshots.edits import Edit, net
from pibus_runner.projects.snapshots.history import Edits, History, names
from pibus_runner.projects.snapshots.store import Snapshots
from pibus_runtime.site.store import SessionStore


def described(edit: Edit, counts: tuple[int, int] | None = None) -> Change:
    old, new = edit.old, edit.new
    kind: ChangeKind = "modified" if old and new else "added" if new else "deleted"
    change = Change(names([edit.path])[0], kind, None, *(counts or (None, None)))
    if old and new and old.mode != new.mode:
        change.old_mode, change.new_mode = f"{old.mode:o}", f"{new.mode:o}"
    return change


def is_recorded(query: ChangesQuery) -> bool:
    return query.scope in ("turn", "session")


class Scopes:
    def __init__(self, store: SessionStore, snapshots: Snapshots) -> None:
        self._store = store
        self._snapshots = snapshots

    async def listed(self, query: ChangesQuery) -> Changes:
        if not is_recorded(query):
            return await changes.listed(self._project(query), query.scope == "branch")
        history, found = await self._recorded(query, fresh=True)
        counts = found.counts or await history.vault.count(found.edits)
        shown = list(map(described, found.edits[: changes.FILES], counts))
        added, removed = (sum(count[side] for count in counts if count) for side in (0, 1))
        return Changes(None, shown, len(found.edits), added, removed)

    async def patch(self, query: ChangesQuery) -> Patch:
        if not is_recorded(query):
            return await changes.patch(self._project(query), query.path, query.scope == "branch")
        data = await self.raw_patch(query)
        return await asyncio.to_thread(changes.patch_of, data)

    async def raw_patch(self, query: ChangesQuery) -> bytes:
        if not is_recorded(query):
            project, of_branch = self._project(query), query.scope == "branch"
            return (await changes.compare(project, query.path, of_branch)).patch or b""
        history, edit = await self.edit(query)
        return await history.vault.patch(edit, changes.PATCH_BYTES)

    async def read(self, query: ChangesQuery) -> FileContent:
        if not is_recorded(query):
            return await asyncio.to_thread(files.read, self._project(query), query.path)
        history, edit = await self.edit(query)
        if edit.new is None or not stat.S_ISREG(edit.new.mode):
            raise Refusal("not_found", f"{query.path} is no file.", "not_a_file", query.path)
        data = (await history.vault.read([edit.new.blob]))[edit.new.blob]
        return files.content_of(data[: files.TEXT_BYTES], len(data))

    async def edit(self, query: ChangesQuery) -> tuple[History, Edit]:
        history, found = await self._recorded(query, fresh=False)
        for edit in found.edits:
            if names([edit.path]) == [query.path]:
                return history, edit
        raise Refusal("not_found", f"{query.path} was not changed.", "no_change", query.path)

    def _project(self, query: ChangesQuery) -> Path:
        return self._store.existing_project(query.cwd)

    async def _recorded(self, query: ChangesQuery, fresh: bool) -> tuple[History, Edits]:
        """With counts only where they are at hand. `fresh` looks again at a running turn's work."""
        ref = self._snapshots.ref(query.file, query.cwd)
        history = await self._snapshots.of(ref)
        running, live = history.open_entry(ref.key), []
        if running and (query.scope == "session" or query.entry in ("", running)):
            async with history.vault.locked():
                live = await history.so_far(ref.key, fresh)
        steps = await asyncio.to_thread(history.steps, ref.key)
        if query.scope == "turn":
            turns = [s.summary.entry for s in steps if s.summary.kind == "turn" and s.summary.files]
            entry = query.entry or (running if live else turns[-1] if turns else None)
            steps = [step for step in steps if step.summary.entry == entry]
        if len(steps) == 1 and not live:
            return history, steps[0].body
        return history, Edits(net([*(e for step in steps for e in step.body.edits), *live]), [])
