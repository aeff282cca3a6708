"""Finding a project's files by a part of their path, for `@`."""

import asyncio
import heapq
import os
import time
from collections import deque
from pathlib import Path

from pibus_proto.api.workspace_api import FileMatches
from pibus_proto.errors import Refusal
from pibus_runner.projects.files import printable
from pibus_runner.projects.git import Git
from pibus_runtime.service.process_log import log

_REMEMBERED_SECONDS = 3.0  # about as long as it takes to type a name
_NESTED_REPOSITORIES = 30
_WALKED_PATHS = 50_000
_WALK_SECONDS = 2.0
_NOT_WALKED = {"node_modules", "__pycache__"}


class Finder:
    def __init__(self) -> None:
        self._lists: dict[Path, asyncio.Task[list[str]]] = {}

    async def find(self, project: Path, query: str, limit: int) -> FileMatches:
        if (task := self._lists.get(project)) is None:
            task = self._lists[project] = asyncio.create_task(_paths_in(project))
            later = task.get_loop().call_later
            task.add_done_callback(lambda _: later(_REMEMBERED_SECONDS, self._lists.pop, project))
        best = await asyncio.to_thread(ranked, await asyncio.shield(task), query, limit)
        # git also lists a tracked file that was deleted.
        return FileMatches([path for path in best if os.path.lexists(project / path)])


def ranked(paths: list[str], query: str, limit: int) -> list[str]:
    """Matches at a name's start, then in a name, in a path, and scattered. Shallow ones first."""
    wanted = query.casefold().removeprefix("./")

    def rank(path: str) -> int | None:
        folded = path.casefold()
        name = folded.rstrip("/").rpartition("/")[2]
        if folded == wanted and path.endswith("/"):
            return None  # the user has entered this folder, and wants what is in it
        if name.startswith(wanted) or ("/" in wanted and folded.startswith(wanted)):
            return 0
        if wanted in folded:
            return 1 if wanted in name else 2
        letters = iter(folded)
        return 3 if all(letter in letters for letter in wanted) else None

    matches = (
        (found, path.count("/", 0, -1), path.startswith("."), len(path) if wanted else 0, path)
        for path in paths
        if (found := rank(path)) is not None
    )
    return [match[-1] for match in heapq.nsmallest(limit, matches)]


async def _paths_in(project: Path) -> list[str]:
    # git lists nothing in a folder that a repository above it ignores.
    if not (files := await _known_to_git(project)):
        return await asyncio.to_thread(_walk, project)
    # Of a repository that is no submodule, it lists only the folder.
    nested = [path for path in files if path.endswith("/")][:_NESTED_REPOSITORIES]
    found = await asyncio.gather(*(_known_to_git(project / folder) for folder in nested))
    for folder, paths in zip(nested, found, strict=True):
        files += [folder + path for path in paths]
    return await asyncio.to_thread(_with_folders, files)


async def _known_to_git(folder: Path) -> list[str]:
    try:
        if git := await Git.open(folder):
            tracked = await git.run("ls-files", "-z", "--cached", "--recurse-submodules")
            untracked = await git.run("ls-files", "-z", "--others", "--exclude-standard")
            return await asyncio.to_thread(lambda: tracked.fields + untracked.fields)
    except Refusal as refusal:
        log.debug("files are listed without git", cause=refusal.message)
    return []


def _with_folders(files: list[str]) -> list[str]:
    paths = set(files)
    for path in files:
        while (path := path.rpartition("/")[0]) and f"{path}/" not in paths:
            paths.add(f"{path}/")
    return list(paths)


def _walk(project: Path) -> list[str]:
    """Breadth first, so that in a huge folder the limits cut off what is deepest."""
    paths: list[str] = []
    folders, deadline = deque([""]), time.monotonic() + _WALK_SECONDS
    while folders and len(paths) < _WALKED_PATHS and time.monotonic() < deadline:
        folder = folders.popleft()
        try:
            entries = list(os.scandir(project / folder))
        except OSError:
            continue  # A folder that cannot be read has nothing to offer.
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                paths.append(printable(folder + entry.name))
            elif not entry.name.startswith(".") and entry.name not in _NOT_WALKED:
                folders.append(f"{folder}{entry.name}/")
                paths.append(printable(folders[-1]))
    return paths
