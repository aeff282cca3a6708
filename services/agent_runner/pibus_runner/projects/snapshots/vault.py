"""A folder's snapshots, in a git directory of pibus's own. The folder itself is only read.

git's index remembers what each file looked like, so a snapshot reads only what has changed. There
are no refs: whoever keeps a snapshot or an edit names it to `keep_only`.
"""

import asyncio
import fcntl
import os
import shutil
import stat
import time
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct, msgpack

from pibus_proto.errors import Refusal
from pibus_runner.projects.git import Git
from pibus_runner.projects.snapshots.edits import Content, Edit, is_among
from pibus_runner.projects.snapshots.survey import LIST_BYTES, Private, Survey
from pibus_runner.projects.snapshots.writing import read_record, write_record

_SECONDS = 600.0
_LOCK_POLL_SECONDS = 0.01
_RECENT_NS = 2 * 10**9
_ALL = 2**40
_USUAL_MODES = (0o100644, 0o100755)
_OTHERS = ("ls-files", "-z", "--others", "--directory")
_SKELETON = {
    "info/attributes": "* -text -filter -ident -working-tree-encoding !eol !diff\n",
    "config": "[core]\nlooseCompression = 1\nprotectNTFS = false\nprotectHFS = false\n",
    "HEAD": "ref: refs/heads/none\n",
}


class Snapshot(Struct):
    tree: str = ""
    modes: dict[bytes, int] = {}
    """Those that git cannot tell, such as 600."""
    unrecorded: dict[bytes, int] = {}
    bare_folders: set[bytes] = set()
    """They hold no recorded file."""
    recent: dict[bytes, int] = {}
    """When files last changed that git, which counts seconds, might not see change again."""

    def content(self, path: bytes, git_mode: bytes, blob: bytes) -> Content | None:
        mode = int(git_mode, 8)
        return Content(blob.decode(), self.modes.get(path, mode)) if mode else None


class Vault:
    def __init__(self, home: Path, folder: Path, private: Private) -> None:
        self.home, self.folder = home, folder
        self._dir = home / "git"
        self._latest = home / "latest"
        self._survey = Survey(folder, self._dir, private)
        own = {"GIT_DIR": str(self._dir), "GIT_CONFIG_GLOBAL": os.devnull}
        own |= {"GIT_CONFIG_NOSYSTEM": "1"}
        self._on_folder = Git(folder, own | {"GIT_WORK_TREE": str(folder)}, _SECONDS)
        self._git = Git(home, own | {"GIT_WORK_TREE": str(home)}, _SECONDS)

    @property
    def is_warm(self) -> bool:
        return self._latest.exists()

    def latest(self) -> Snapshot | None:
        return read_record(self._latest, Snapshot)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Against the site's other runners too. Hold it until what is taken has been kept."""
        self.home.parent.mkdir(exist_ok=True)
        with self.home.with_suffix(".lock").open("w") as lock:
            while not _try_lock(lock.fileno()):  # noqa: ASYNC110 (no event tells of its release)
                await asyncio.sleep(_LOCK_POLL_SECONDS)
            yield

    async def take(self) -> Snapshot:
        if last := self.latest():
            try:
                return await self._update(last)
            except Refusal as refusal:
                if refusal.cause != "git_failed":
                    raise
        # The index is damaged, or a file changed under git's hands.
        self._start_anew()
        return await self._update(Snapshot())

    def _start_anew(self) -> None:
        for folder in ("objects", "refs", "info"):
            (self._dir / folder).mkdir(parents=True, exist_ok=True)
        for name, text in _SKELETON.items():
            (self._dir / name).write_text(text)
        for name in ("index", "index.lock"):
            (self._dir / name).unlink(missing_ok=True)
        for loose in self._dir.glob("objects/??/*"):
            if not loose.stat().st_size:  # as a power cut leaves it, and git would not rewrite it
                loose.unlink()

    async def _update(self, last: Snapshot) -> Snapshot:
        git, survey, started = self._on_folder, self._survey, time.time_ns()
        listed, indexed, touched, others = await asyncio.gather(
            survey.not_ignored(),
            self._paths(last, "ls-files", "-z"),
            self._paths(last, "diff-files", "-z", "--name-only"),
            self._paths(last, *_OTHERS),
        )
        # A file stays recorded when it becomes ignored, or it would seem to have been deleted.
        new = await survey.new_files(listed, set(indexed))
        looked_at = {*touched, *last.recent}
        there = (await asyncio.to_thread(survey.look_at, looked_at)).files
        same = {p for p, at in last.recent.items() if p in there and there[p].st_ctime_ns == at}
        stale = looked_at - same.difference(touched)
        fresh = new | {path: there[path] for path in stale & there.keys()}
        now = Snapshot(last.tree, {p: m for p, m in last.modes.items() if p not in stale})
        if stale or fresh or not last.tree:
            self._latest.unlink(missing_ok=True)
            gone = stale - there.keys()
            # git reads a file again only if it sees the change, or has forgotten the file.
            forgotten = gone | stale.difference(touched)
            for option, paths in (("--force-remove", forgotten), ("--add", fresh)):
                if paths:
                    given = b"\0".join(sorted(paths)) + b"\0"
                    await git.run("update-index", option, "--replace", "-z", "--stdin", given=given)
            now.tree = (await git.run("write-tree")).line
            if gone or not last.tree or new.keys() - others:
                others = await self._paths(now, *_OTHERS)
            others = [path for path in others if path not in new]
        for path, status in (there | fresh).items():
            if status.st_ctime_ns > started - _RECENT_NS:
                now.recent[path] = status.st_ctime_ns
            if stat.S_ISREG(status.st_mode) and status.st_mode not in _USUAL_MODES:
                now.modes[path] = status.st_mode
        now.unrecorded, now.bare_folders = await asyncio.to_thread(survey.the_rest, others)
        write_record(self._latest, msgpack.encode(now))
        return now

    async def _paths(self, of: Snapshot, *arguments: str) -> list[bytes]:
        return (await self._on_folder.run(*arguments, limit=_ALL)).paths if of.tree else []

    async def between(self, old: Snapshot, new: Snapshot) -> tuple[list[Edit], list[bytes]]:
        """The edits, and the paths that changed too but that one of the two does not hold."""
        edits: dict[bytes, Edit] = {}
        if old.tree != new.tree:
            raw = await self._git.run("diff-tree", "-r", "-z", old.tree, new.tree, limit=_ALL)
            fields = iter(raw.paths)
            for head, path in zip(fields, fields, strict=True):
                old_mode, new_mode, old_blob, new_blob, _ = head[1:].split()
                sides = old.content(path, old_mode, old_blob), new.content(path, new_mode, new_blob)
                edits[path] = Edit(path, *sides)
        if chmodded := {path for path, _ in old.modes.items() ^ new.modes.items()} - edits.keys():
            before, after = await self.contents(old), await self.contents(new)
            edits |= {path: Edit(path, before[path], after[path]) for path in chmodded}
        lost = {path for path, at in old.unrecorded.items() ^ new.unrecorded.items() if at}
        lost |= {
            path
            for path, edit in edits.items()
            if (edit.old is None and is_among(path, old.unrecorded))
            or (edit.new is None and is_among(path, new.unrecorded))
        }
        return [edit for path, edit in sorted(edits.items()) if path not in lost], sorted(lost)

    async def contents(self, snapshot: Snapshot) -> dict[bytes, Content]:
        listed = await self._git.run("ls-tree", "-r", "-z", snapshot.tree, limit=_ALL)

        def parse() -> dict[bytes, Content]:
            rows = (line.split(b"\t", 1) for line in listed.paths)
            found = ((path, snapshot.content(path, head[:6], head[12:])) for head, path in rows)
            return {path: content for path, content in found if content}

        return await asyncio.to_thread(parse)

    async def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        given = "".join(f"{blob}\n" for blob in blobs).encode()
        data = (await self._git.run("cat-file", "--batch", given=given, limit=_ALL)).data
        found, at = {}, 0
        for blob in blobs:
            start = data.index(b"\n", at) + 1
            if not (size := data[at:start].split()[-1]).isdigit():
                raise Refusal("conflict", "The snapshots are damaged, so no file was changed.")
            found[blob], at = data[start : start + int(size)], start + int(size) + 1
        return found

    async def size(self, blobs: Collection[str]) -> int:
        """On disk."""
        given = "".join(f"{blob}\n" for blob in blobs).encode()
        sizes = await self._git.run("cat-file", "--batch-check=%(objectsize:disk)", given=given)
        return sum(int(size) for size in sizes.data.splitlines() if size.isdigit())

    async def write(self, data: bytes) -> str:
        return (await self._git.run("hash-object", "-w", "--stdin", given=data)).line

    async def _diff(self, edits: list[Edit], *options: str, limit: int = LIST_BYTES) -> bytes:
        """git's output for the edits, each of which it names by its number."""

        def tree(sides: Iterable[Content | None]) -> str:
            return "".join(f"100644 blob {s.blob}\t{n}\n" for n, s in enumerate(sides) if s) + "\n"

        given = tree(edit.old for edit in edits) + tree(edit.new for edit in edits)
        trees = (await self._git.run("mktree", "--batch", given=given.encode())).data.decode()
        return (await self._git.run("diff-tree", *options, *trees.split(), limit=limit)).data

    async def patch(self, edit: Edit, limit: int) -> bytes:
        if edit.old and edit.new:  # one process instead of two
            return (await self._git.run("diff", edit.old.blob, edit.new.blob, limit=limit)).data
        return await self._diff([edit], "-p", limit=limit)

    async def count(self, edits: list[Edit]) -> list[tuple[int, int] | None]:
        """The lines that each adds and removes. None for a binary file."""
        counts: list[tuple[int, int] | None] = [(0, 0)] * len(edits)
        for line in (await self._diff(edits, "--numstat")).splitlines() if edits else []:
            added, removed, number = line.split()
            counts[int(number)] = None if added == b"-" else (int(added), int(removed))
        return counts

    async def keep_only(self, objects: set[str], latest: bool) -> None:
        """Erase all else. Without `latest`, the next snapshot reads every file again."""
        if latest and (last := self.latest()):
            objects = objects | {last.tree}
        else:
            self._latest.unlink(missing_ok=True)
            (self._dir / "index").unlink(missing_ok=True)
        packs, name = self._dir / "objects/pack", "none"
        packs.mkdir(parents=True, exist_ok=True)
        asked = "".join(f"{each}\n" for each in objects).encode()
        known = await self._git.run("cat-file", "--batch-check=%(objectname)", given=asked)
        if given := b"".join(n + b"\n" for n in known.data.splitlines() if b" " not in n):
            options = ("--revs", "-q", "--window=0", "--compression=1", str(packs / "pack"))
            name = (await self._git.run("pack-objects", *options, given=given)).line
        for file in packs.iterdir():
            if file.stem != f"pack-{name}":
                file.unlink()
        for folder in self._dir.glob("objects/??"):
            await asyncio.to_thread(shutil.rmtree, folder)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
