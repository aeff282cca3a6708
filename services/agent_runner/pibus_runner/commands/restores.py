"""The commands that put a project's files back. Each is a step that can be taken back in turn."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from pibus_proto import commands
from pibus_proto.api.runner_api import Outcome
from pibus_proto.api.workspace_api import ChangesQuery, Restored
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.commands import handlers
from pibus_runner.commands.call import Call
from pibus_runner.pi import responses
from pibus_runner.projects import changes, texts
from pibus_runner.projects.scopes import Scopes, described, is_recorded
from pibus_runner.projects.snapshots.edits import Content, Edit, Plan, is_among, plan
from pibus_runner.projects.snapshots.history import History, Step, names
from pibus_runner.projects.snapshots.recorder import announce
from pibus_runner.projects.snapshots.store import Snapshots
from pibus_runner.projects.snapshots.vault import Snapshot
from pibus_runner.session.session import Session

_NAMED = 50
_TOLD = {
    "undo": "The user has put these files back as they were earlier in this conversation:",
    "redo": "The user has brought back the changes to these files that were undone:",
    "move": "These files were put back as they were at this point of the conversation:",
    "revert": "The user has reverted changes in these files:",
}
Reason = Literal["undo", "redo", "move", "revert"]


class _Route(Message):
    """The prompts and restores between the session's leaf and an entry, oldest first."""

    exists: bool = True
    own: str = ""
    reason: str = ""
    """If the entry is a restore's."""
    back: tuple[str, ...] = ()
    forth: tuple[str, ...] = ()


@dataclass
class _Restore:
    """From a look at the files as they are, under the folder's lock."""

    session: Session
    history: History
    now: Snapshot
    contents: dict[bytes, Content]
    steps: list[Step] = field(default_factory=list)
    plan: Plan = field(default_factory=Plan)
    id: str | None = None

    def make(self, edits: list[Edit]) -> None:
        self.plan = plan(edits, self.contents, self.now.unrecorded)

    def walk(self, back: list[Step], forth: list[Step]) -> None:
        self.steps = [*back, *forth]
        undone = [edit.reversed for step in reversed(back) for edit in step.body.edits]
        self.make(undone + [edit for step in forth for edit in step.body.edits])

    @property
    def outline(self) -> Restored:
        lost = {*self.plan.unrecorded, *(p for step in self.steps for p in step.body.unrecorded)}
        return Restored(
            [described(edit) for edit in self.plan.edits[: changes.FILES]],
            len(self.plan.edits),
            names(self.plan.conflicts[: changes.FILES]),
            names(sorted(lost)[:_NAMED]),
            any(step.summary.doubt in ("shared", "late") for step in self.steps),
            self.id,
        )

    def refuse_conflicts(self, force: bool) -> None:
        if self.plan.conflicts and not force:
            raise _changed_since(_listed(self.plan.conflicts, ", "))

    async def carry_out(self, reason: Reason) -> None:
        """The entry comes first, so that a restore that is cut off can be seen and finished."""
        if not self.plan.edits:
            return
        id_ = self.id = secrets.token_hex(8)
        key = self.session.ref.key
        kept = {folder for step in self.steps for folder in step.body.bare_folders}
        kind: Literal["move", "restore"] = "move" if reason == "move" else "restore"
        agent = await self.session.ensure_agent(saving=True)
        write = await self.history.restore(key, id_, kind, self.plan, self.now, kept)
        paths = _listed([edit.path for edit in self.plan.edits], "\n")
        text = f"{_TOLD[reason]}\n{paths}\nRead a file again before you change it."
        details = {"version": 1, "id": id_, "reason": reason, "files": len(self.plan.edits)}
        await agent.connection.call("files_restored", object, {"text": text, "details": details})
        try:
            await asyncio.shield(asyncio.to_thread(write))
        except OSError as error:
            cause = f"The restore stopped halfway, and can be finished or undone: {error}"
            raise Refusal("conflict", cause) from None
        finally:
            announce(self.session, self.history.steps(key)[-1].summary)


class Restores:
    def __init__(
        self, snapshots: Snapshots, scopes: Scopes, sessions: Mapping[str, Session]
    ) -> None:
        self._snapshots = snapshots
        self._scopes = scopes
        self._sessions = sessions

    async def restore_files(self, call: Call, session: Session) -> Outcome:
        fields = call.fields(commands.RestoreFiles)
        route = await self._route(session, fields.entry_id)
        back, forth = await self._steps(session, route, fields.extent)
        is_redo = route.reason == "undo" and fields.extent == "only"
        if not back and not forth:
            self._refuse_under_a_turn(session, fields.preview)
            return call.done(Restored([], 0, [], [], False))
        async with self._looking(session, fields.preview) as restore:
            restore.walk(back, forth)
            if not fields.preview:
                restore.refuse_conflicts(fields.force)
                await restore.carry_out("redo" if is_redo else "undo")
                for step in restore.steps:
                    if step.summary.doubt == "cut_off":
                        restore.history.note_finished(session.ref.key, step.summary.entry)
                        step.summary.doubt = None
                        announce(session, step.summary)
            return call.done(restore.outline)

    async def navigate_tree(self, call: Call, session: Session) -> Outcome:
        """Conflicts are refused before pi moves, and the files follow only if it has."""
        fields = call.fields(commands.NavigateTree)
        route = await self._route(session, fields.entry_id) if fields.files else None
        back, forth = await self._steps(session, route, "since") if route else ([], [])
        if not back and not forth:
            return await handlers.navigate_tree(call, session)
        async with self._looking(session) as restore:
            restore.walk(back, forth)
            restore.refuse_conflicts(fields.force)
        answer = await handlers.navigate_tree(call, session)
        if not responses.data_of(bytes(answer.response), dict[str, Any]).get("cancelled"):
            async with self._looking(session) as restore:  # a summary takes its time
                restore.walk(back, forth)
                restore.refuse_conflicts(fields.force)
                await restore.carry_out("move")
        return answer

    async def revert_change(self, call: Call, session: Session) -> Outcome:
        fields, ref = call.fields(commands.RevertChange), session.ref
        self._refuse_under_a_turn(session, False)
        query = ChangesQuery(ref.cwd, fields.path, fields.scope, ref.file, fields.entry_id)
        if fields.version not in (None, (await self._scopes.patch(query)).version):
            raise _changed_since(fields.path)
        patch = await self._scopes.raw_patch(query) if fields.hunk is not None else b""
        recorded = (await self._scopes.edit(query))[1] if is_recorded(query) else None
        async with self._looking(session) as restore:
            if fields.hunk is not None:
                path = recorded.path if recorded else os.fsencode(fields.path)
                restore.make([await _without_hunk(restore, path, patch, fields.hunk)])
            else:
                restore.make([recorded.reversed] if recorded else await _as_in_git(restore, query))
            if restore.plan.unrecorded:
                raise _unrecorded(fields.path)
            restore.refuse_conflicts(fields.force)
            await restore.carry_out("revert")
            return call.done(restore.outline)

    async def _route(self, session: Session, entry_id: str) -> _Route:
        connection = (await session.ensure_agent()).connection
        entry = await handlers.pis_id(connection, entry_id)
        if not (route := await connection.call("files_route", _Route, entry)).exists:
            raise Refusal("not_found", f"The session has no entry {entry}.", "no_entry")
        return route

    async def _steps(
        self, session: Session, route: _Route, extent: str
    ) -> tuple[list[Step], list[Step]]:
        """Those to take back, and those to make."""
        history = await self._snapshots.of(session.ref)
        if history.open_entry(session.ref.key) and not session.life.now.engaged:
            await self._snapshots.close_late(history, session.ref.key)
        steps = await asyncio.to_thread(history.steps, session.ref.key)
        if extent != "since":
            own = [step for step in steps if step.summary.entry == route.own]
            return (own, []) if extent == "only" else ([], own)
        # A move made the files what the steps of its branch make them, so it is not one of those.
        steps = [step for step in steps if step.summary.kind != "move"]
        back, forth = set(route.back), set(route.forth)
        return (
            [step for step in steps if step.summary.entry in back],
            [step for step in steps if step.summary.entry in forth],
        )

    @asynccontextmanager
    async def _looking(self, session: Session, preview: bool = False) -> AsyncIterator[_Restore]:
        """A turn that starts meanwhile waits for the lock before its first tool."""
        history = await self._snapshots.of(session.ref)
        async with history.vault.locked():
            self._refuse_under_a_turn(session, preview)
            others = (key for key in history.open_sessions() if key != session.ref.key)
            if not preview and any(map(self._snapshots.is_live, others)):
                raise _working_here()
            now = await history.take()
            yield _Restore(session, history, now, await history.vault.contents(now))

    def _refuse_under_a_turn(self, session: Session, preview: bool) -> None:
        if preview:
            return
        if session.life.now.engaged:
            raise Refusal("conflict", "pi is working. Stop it or wait.", "working")
        here = Path(session.ref.cwd)
        for there in (Path(s.ref.cwd) for s in self._sessions.values() if s.life.now.engaged):
            # Or an agent in the home folder would hold up every project.
            is_around = here.is_relative_to(there) and not Path.home().is_relative_to(there)
            if is_around or there.is_relative_to(here):
                raise _working_here()


async def _without_hunk(restore: _Restore, path: bytes, patch: bytes, hunk: int) -> Edit:
    vault, (name,) = restore.history.vault, names([path])
    if (old := restore.contents.get(path)) is None:
        is_there = is_among(path, restore.now.unrecorded)
        raise _unrecorded(name) if is_there else _changed_since(name)
    data = texts.without_hunk((await vault.read([old.blob]))[old.blob], patch, hunk)
    if data is None:
        raise _changed_since(name)
    return Edit(path, old, msgspec.structs.replace(old, blob=await vault.write(data)))


async def _as_in_git(restore: _Restore, query: ChangesQuery) -> list[Edit]:
    vault, edits = restore.history.vault, []
    compared = await changes.compare(vault.folder, query.path, query.scope == "branch")
    for name in filter(None, (compared.change.path, compared.change.renamed_from)):
        old, new = restore.contents.get(path := os.fsencode(name)), None
        if committed := await compared.committed(name):
            data, mode = committed
            is_alike = old and old.mode & 0o170100 == mode & 0o170100  # git knows no more of it
            new = Content(await vault.write(data), old.mode if old and is_alike else mode)
        elif old is None and name == query.path:
            raise _unrecorded(name)
        edits.append(Edit(path, old, new))
    return edits


def _listed(paths: list[bytes], between: str) -> str:
    more = [f"and {len(paths) - _NAMED} more"] * (len(paths) > _NAMED)
    return between.join(names(paths[:_NAMED]) + more)


def _changed_since(paths: str) -> Refusal:
    cause = f"Nothing was written, because these files have changed since: {paths}"
    return Refusal("conflict", cause, "changed_since", paths)


def _unrecorded(path: str) -> Refusal:
    cause = f"{path} is ignored or too large for a snapshot, so this could not be undone."
    return Refusal("conflict", cause, "unrecorded", path)


def _working_here() -> Refusal:
    cause = "Another agent is working in this folder. Stop it or wait."
    return Refusal("conflict", cause, "working_here")
