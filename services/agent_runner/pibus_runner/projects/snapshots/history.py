"""What the sessions of one folder did to its files, as steps on disk. Nothing is kept in memory.

steps/SESSION/TIME   a turn or a restore, with its edits
open/SESSION         the snapshot from before a turn that is not over
"""

import asyncio
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Raw, Struct, msgpack

from pibus_proto.api.workspace_api import FileStep, FileSteps
from pibus_proto.errors import Refusal
from pibus_proto.wire import now_ms
from pibus_runner.projects.files import printable
from pibus_runner.projects.snapshots import writing
from pibus_runner.projects.snapshots.edits import Edit, Plan, folders_above
from pibus_runner.projects.snapshots.survey import too_large
from pibus_runner.projects.snapshots.vault import Snapshot, Vault
from pibus_runner.projects.snapshots.writing import read_record, write_record

KEPT_SECONDS = 30 * 86_400
KEPT_BYTES = 2 * 2**30
"""Of the files' old and new contents, for each folder."""

_OFF_SECONDS = 3600
_NAMED = 20
_ID = re.compile(rb'"id":"([^"]{1,64})"')

Doubt = Literal["shared", "late"]


class Edits(Struct):
    edits: list[Edit]
    counts: list[tuple[int, int] | None]
    unrecorded: list[bytes] = []
    bare_folders: set[bytes] = set()
    """Those above the edits that were there with no recorded file."""


class Step(Struct):
    summary: FileStep
    packed: Raw

    @property
    def body(self) -> Edits:
        return msgpack.decode(self.packed, type=Edits)


class _Open(Struct):
    entry: str
    before: Snapshot
    doubt: Doubt | None = None


def names(paths: list[bytes]) -> list[str]:
    return [printable(os.fsdecode(path)) for path in paths]


class History:
    """Sessions are named by their keys. Whatever writes needs the vault's lock."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self._steps, self._open = vault.home / "steps", vault.home / "open"
        self._off = vault.home / "off"

    def steps(self, session: str) -> list[Step]:
        files = sorted((self._steps / session).glob("[0-9]*"))
        return [step for file in files if (step := read_record(file, Step))]

    def knows(self, session: str) -> bool:
        return (self._steps / session).exists() or (self._open / session).exists()

    def open_sessions(self) -> list[str]:
        return [file.name for file in self._open.glob("[!.]*")]

    def open_entry(self, session: str) -> str | None:
        turn = read_record(self._open / session, _Open)
        return turn.entry if turn else None

    def off(self) -> FileSteps:
        return read_record(self._off, FileSteps) or FileSteps([])

    def inherit(self, session: str, parent: str, text: bytes) -> None:
        """A fork gets the steps of the entries that its file has."""
        ids = {found.decode(errors="replace") for found in _ID.findall(text)}
        (self._steps / session).mkdir(parents=True, exist_ok=True)
        for file in (self._steps / parent).glob("[0-9]*"):
            if (step := read_record(file, Step)) and step.summary.entry in ids:
                shutil.copy2(file, self._steps / session)

    async def take(self) -> Snapshot:
        """A folder that was too large is not looked at again for a while."""
        off = self.off()
        if off.off == "too_large" and time.time() - self._off.stat().st_mtime < _OFF_SECONDS:
            raise Refusal("too_large", off.detail, "snapshots_off")
        try:
            if Path.home().resolve().is_relative_to(self.vault.folder):
                raise too_large("it holds the home folder")
            snapshot = await self.vault.take()
        except Refusal as refusal:
            off = FileSteps([], "too_large" if refusal.code == "too_large" else "failed")
            off.detail = refusal.message
            write_record(self._off, msgpack.encode(off))
            raise Refusal(refusal.code, refusal.message, refusal.cause or "snapshots_off") from None
        self._off.unlink(missing_ok=True)
        return snapshot

    async def begin(self, session: str, entry: str, is_live: Callable[[str], bool]) -> None:
        now, doubt = await self.take(), None
        for other in self.open_sessions():
            if other != session and is_live(other):
                doubt = self.doubt(other, "shared")
            else:  # its end was missed, and must not take in this turn as well
                self.doubt(other, "late")
                await self._close(other, now)
        write_record(self._open / session, msgpack.encode(_Open(entry, now, doubt)))

    def doubt(self, session: str, doubt: Doubt) -> Doubt:
        if turn := read_record(self._open / session, _Open):
            turn.doubt = turn.doubt or doubt
            write_record(self._open / session, msgpack.encode(turn))
        return doubt

    async def end(self, session: str) -> FileStep | None:
        """None if the turn changed nothing."""
        if not (self._open / session).exists():
            return None
        try:
            return await self._close(session, await self.take())
        except Refusal:
            (self._open / session).unlink()
            raise

    async def so_far(self, session: str, fresh: bool) -> list[Edit]:
        """Of the turn that is not over, until now or until the last snapshot."""
        if (turn := read_record(self._open / session, _Open)) is None:
            return []
        now = (None if fresh else self.vault.latest()) or await self.take()
        return (await self.vault.between(turn.before, now))[0]

    async def _close(self, session: str, now: Snapshot) -> FileStep | None:
        summary = None
        if turn := read_record(self._open / session, _Open):
            edits, unrecorded = await self.vault.between(turn.before, now)
            if edits or unrecorded:
                body = await self._body(edits, unrecorded, turn.before)
                summary = _summary(turn.entry, "turn", body)
                summary.doubt = turn.doubt
                self._save(self._new_file(session), summary, body)
        (self._open / session).unlink()
        return summary

    async def restore(
        self,
        session: str,
        entry: str,
        kind: Literal["restore", "move"],
        plan: Plan,
        now: Snapshot,
        kept_folders: set[bytes],
    ) -> Callable[[], None]:
        """Record the step as cut off, and return what carries it out."""
        # Reading the old contents too proves that the restore can be undone.
        sides = {side.blob for edit in plan.edits for side in (edit.old, edit.new) if side}
        blobs, body = await self.vault.read(sides), await self._body(plan.edits, [], now)
        file, summary = self._new_file(session), _summary(entry, kind, body)
        summary.doubt = "cut_off"
        self._save(file, summary, body)

        def carry_out() -> None:
            writing.carry_out(self.vault.folder, plan.edits, blobs, kept_folders)
            summary.doubt = None
            self._save(file, summary, body)

        return carry_out

    def note_finished(self, session: str, entry: str) -> None:
        for file in (self._steps / session).glob("[0-9]*"):
            step = read_record(file, Step)
            if step and step.summary.entry == entry and step.summary.doubt == "cut_off":
                step.summary.doubt = None
                write_record(file, msgpack.encode(step))

    async def erase(self, session: str) -> None:
        """The session's folder goes last, so that erasing can be tried again."""
        if not self.knows(session) and any(self._steps.glob("*/[0-9]*")):
            return
        (mine := self._steps / session).mkdir(parents=True, exist_ok=True)
        for file in (*mine.iterdir(), self._open / session):
            file.unlink(missing_ok=True)
        await self._collect(latest=False)
        with suppress(FileNotFoundError):
            mine.rmdir()

    async def trim(self) -> None:
        """Drop the steps that are too old, and the oldest of those that are too much."""
        kept, counted, oldest = 0, set[str](), time.time() - KEPT_SECONDS
        for file in sorted(self._steps.glob("*/[0-9]*"), key=lambda f: f.name, reverse=True):
            if int(file.name) / 1e9 > oldest and kept < KEPT_BYTES:
                blobs = _blobs_of(file) - counted
                kept += await self.vault.size(blobs)
                counted |= blobs
            else:
                file.unlink()
        for file in self._open.glob("*"):
            if file.stat().st_mtime < oldest:
                file.unlink()
        await self._collect(latest=True)

    async def _collect(self, latest: bool) -> None:
        def in_use() -> set[str]:
            turns = (read_record(file, _Open) for file in self._open.glob("*"))
            trees = {turn.before.tree for turn in turns if turn}
            return trees.union(*map(_blobs_of, self._steps.glob("*/[0-9]*")))

        if objects := await asyncio.to_thread(in_use):
            await self.vault.keep_only(objects, latest)
        else:
            with suppress(FileNotFoundError):
                await asyncio.to_thread(shutil.rmtree, self.vault.home)

    async def _body(self, edits: list[Edit], unrecorded: list[bytes], before: Snapshot) -> Edits:
        above = {folder for edit in edits for folder in folders_above(edit.path)}
        return Edits(edits, await self.vault.count(edits), unrecorded, above & before.bare_folders)

    def _new_file(self, session: str) -> Path:
        return self._steps / session / str(time.time_ns())

    def _save(self, file: Path, summary: FileStep, body: Edits) -> None:
        write_record(file, msgpack.encode(Step(summary, Raw(msgpack.encode(body)))))


def _summary(entry: str, kind: Literal["turn", "restore", "move"], body: Edits) -> FileStep:
    added, removed = (sum(count[side] for count in body.counts if count) for side in (0, 1))
    paths = names([edit.path for edit in body.edits[:_NAMED]])
    lost = names(body.unrecorded[:_NAMED])
    return FileStep(entry, kind, now_ms(), len(body.edits), added, removed, paths, lost)


def _blobs_of(file: Path) -> set[str]:
    edits = step.body.edits if (step := read_record(file, Step)) else []
    return {side.blob for edit in edits for side in (edit.old, edit.new) if side}
