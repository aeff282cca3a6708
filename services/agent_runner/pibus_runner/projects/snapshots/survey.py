"""Which of a folder's files a snapshot holds, and what is known of the others."""

import asyncio
import os
import stat
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pibus_proto.errors import Refusal
from pibus_runner.projects.files import TEMPORARY
from pibus_runner.projects.git import Git

FILES = 500_000
FILE_BYTES = 16 * 2**20
NEW_BYTES = 4 * 2**30
"""What one snapshot may add."""
LIST_BYTES = 64 * 2**20

_TEMPORARY = f"/{TEMPORARY}".encode()
_LIST_SECONDS = 10.0
_REPOSITORIES = 100
_GENERATED = ("node_modules", ".venv", "__pycache__")
_NOT_ENTERED = tuple(b"/%b/" % name.encode() for name in (*_GENERATED, ".git"))
_FOLDER_ENTRIES = 200
_ALL_ENTRIES = 5000
_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard")


def too_large(why: str) -> Refusal:
    return Refusal("too_large", f"This folder is too large for snapshots: {why}.")


@dataclass(frozen=True)
class Private:
    """Absolute paths that are never recorded, should they lie in a project."""

    prefixes: tuple[bytes, ...] = ()
    session_folders: frozenset[bytes] = frozenset()

    def holds(self, path: bytes) -> bool:
        is_session = path.endswith(b".jsonl") and path.rpartition(b"/")[0] in self.session_folders
        return is_session or path.startswith(self.prefixes) or path.endswith(_TEMPORARY)


@dataclass
class Found:
    files: dict[bytes, os.stat_result] = field(default_factory=dict)
    repositories: list[bytes] = field(default_factory=list)


class Survey:
    def __init__(self, folder: Path, git_dir: Path, private: Private) -> None:
        self._folder = folder
        self._root = os.fsencode(folder) + b"/"
        self._git_dir = git_dir
        self._private = private

    async def not_ignored(self, within: bytes = b"") -> list[bytes]:
        """By the rules of the repository that the folder is in. One inside it is one path."""
        folder = self._folder / os.fsdecode(within)
        try:
            listed = await Git(folder, seconds=_LIST_SECONDS).attempt(
                *_OTHERS, "--cached", limit=LIST_BYTES
            )
            if listed.code or listed.data in (b"", b"./\0"):  # there is none, or it ignores all
                alone = {
                    "GIT_DIR": str(self._git_dir),
                    "GIT_WORK_TREE": str(folder),
                    "GIT_INDEX_FILE": str(self._git_dir / "no-index"),
                }
                listed = await Git(folder, alone, _LIST_SECONDS).run(
                    *_OTHERS, *(f"--exclude={name}/" for name in _GENERATED), limit=LIST_BYTES
                )
        except Refusal as refusal:
            if refusal.cause != "git_slow":
                raise
            raise too_large(f"listing it takes over {_LIST_SECONDS:.0f} seconds") from None
        if listed.truncated or listed.data.count(b"\0") > FILES:
            raise too_large(f"it has over {FILES:,} files")
        return [within + b"/" + path for path in listed.paths] if within else listed.paths

    async def new_files(
        self, listed: list[bytes], known: set[bytes]
    ) -> dict[bytes, os.stat_result]:
        """Those that can be recorded, also in submodules and other repositories inside."""
        files: dict[bytes, os.stat_result] = {}
        entered = 0
        while listed:
            found = await asyncio.to_thread(self.look_at, (p for p in listed if p not in known))
            files |= found.files
            entered += len(found.repositories)
            if entered > _REPOSITORIES:
                raise too_large(f"it holds over {_REPOSITORIES} repositories")
            inside = await asyncio.gather(*map(self.not_ignored, found.repositories))
            listed = [path for paths in inside for path in paths]
        if len(files) + len(known) > FILES:
            raise too_large(f"it has over {FILES:,} files")
        if sum(status.st_size for status in files.values()) > NEW_BYTES:
            raise too_large(f"its files have over {NEW_BYTES // 2**30} GiB")
        return files

    def look_at(self, paths: Iterable[bytes]) -> Found:
        @cache
        def is_real(folder: bytes) -> bool:
            above, _, name = folder.rpartition(b"/")
            return not folder or (
                name.lower() != b".git"
                and is_real(above)
                and not os.path.islink(self._root + folder)  # noqa: PTH114
            )

        found = Found()
        for path in (path.removesuffix(b"/") for path in paths):
            whole = self._root + path
            if self._private.holds(whole) or not is_real(path.rpartition(b"/")[0]):
                continue
            try:
                status = os.lstat(whole)
            except OSError:
                continue  # git also lists a tracked file that was deleted.
            if stat.S_ISDIR(status.st_mode):
                if os.path.lexists(whole + b"/.git"):
                    found.repositories.append(path)
            elif stat.S_ISLNK(status.st_mode) or (
                stat.S_ISREG(status.st_mode)
                and status.st_size <= FILE_BYTES
                and os.access(whole, os.R_OK)
            ):
                found.files[path] = status
        return found

    def the_rest(self, others: list[bytes]) -> tuple[dict[bytes, int], set[bytes]]:
        """What is not recorded, with a number that changes with it; and the folders it is in.

        git names a folder that has no recorded file as a whole. A small one is looked into, so
        that a file which appears in it later is known to be new.
        """
        unrecorded: dict[bytes, int] = {}
        folders: set[bytes] = set()
        for path in others:
            if self._private.holds(self._root + path):
                continue
            has_room = len(unrecorded) + len(folders) < _ALL_ENTRIES
            for inner in (has_room and self._inside(path)) or [path]:
                if inner.endswith(b"//"):
                    folders.add(inner[:-2])
                else:
                    unrecorded[inner] = self._stamp(inner) if has_room else 0
        return unrecorded, folders

    def _inside(self, path: bytes) -> list[bytes] | None:
        """A folder that was entered ends in two slashes. None if there is too much."""
        found: list[bytes] = []
        waiting = deque([path])
        while waiting:
            path = waiting.popleft()
            if (
                not path.endswith(b"/")
                or (b"/" + path).endswith(_NOT_ENTERED)
                or self._is_cache(path)
            ):
                found.append(path)
                continue
            found.append(path + b"/")
            try:
                with os.scandir(self._root + path) as entries:
                    for entry in entries:
                        is_folder = entry.is_dir(follow_symlinks=False)
                        waiting.append(path + entry.name + b"/" * is_folder)
                        if len(found) + len(waiting) > _FOLDER_ENTRIES:
                            return None
            except OSError:
                return None
        return found

    def _is_cache(self, path: bytes) -> bool:
        whole = self._root + path
        return path.endswith(b"/") and (
            whole.endswith((b"/__pycache__/", b"/.git/"))
            or os.path.lexists(whole + b"CACHEDIR.TAG")
        )

    def _stamp(self, path: bytes) -> int:
        """0 where a change is not worth telling."""
        try:
            return 0 if self._is_cache(path) else os.lstat(self._root + path).st_ctime_ns
        except OSError:
            return 0
