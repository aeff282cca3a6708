"""A project's work tree against its last commit, staged or not."""

import asyncio
import os
import re
import time
from itertools import pairwise
from pathlib import Path, PurePath

from pibus_proto.api.workspace_api import Change, ChangeKind, Changes, Patch, PatchLine
from pibus_proto.errors import Refusal
from pibus_runner.projects import files
from pibus_runner.projects.git import DIFF, DIFF_UNSTAGED, NO_SUBMODULES, Git

_FILES = 1000
_COUNTING_SECONDS = 2.0
_BINARY_TEST_BYTES = 8000  # as far as git looks
_PATCH_LINES = 10_000
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--renames", NO_SUBMODULES)
_RENAMES = ("--cached", "--name-status", "-z", "--diff-filter=R")
_CONFLICTS = {"DD", "AU", "UD", "UA", "DU", "AA", "UU"}
_KINDS: dict[str, ChangeKind] = {"?": "untracked", "D": "deleted", "R": "renamed", "A": "added"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")


async def listed(project: Path) -> Changes:
    if (git := await Git.open(project)) is None:
        return Changes(None, [], 0)
    base, found = await _base(git), _parse_status(await _status(git, "."), git.prefix)
    if not found and await _is_ignored(git):
        return Changes(None, [], 0)
    diff = await git.run(*DIFF, "--raw", "--numstat", "-z", base, "--", ".")
    _describe({change.path: change for change in found}, diff.fields)
    counted = await asyncio.to_thread(_look_at_disk, project, found)
    branch = await git.attempt("symbolic-ref", "--short", "-q", "HEAD")
    return Changes(
        branch.data.decode(errors="replace").strip() or base[:8],
        found[:_FILES],
        len(found),
        added=sum(change.added or 0 for change in found),
        removed=sum(change.removed or 0 for change in found),
        counted=counted,
    )


async def patch(project: Path, path: str) -> Patch:
    # git does not follow links, so the path's last part may be one that leads anywhere.
    is_link = os.path.islink(project / path)  # noqa: PTH114 (no error for a name too long)
    files.inside(project, str(PurePath(path).parent) if is_link else path)
    git = await Git.open(project)
    status = await _status(git, path) if git and path else []
    change = await _change_to(git, path, status) if git and status else None
    if git is None or change is None:
        raise Refusal("not_found", f"git knows of no change to {path}.", "no_change", path)
    if change.kind == "untracked":
        return await asyncio.to_thread(_as_added, project, path)
    # Against a commit git can take 300 ms for one path, so that is only for what is staged.
    against = DIFF_UNSTAGED if _is_only(git, path, " M", status) else (*DIFF, await _base(git))
    paths = filter(None, (change.renamed_from, path))
    output = await git.run(*against, "-p", "--", *paths, limit=files.TEXT_BYTES)
    return parse_patch(output.data.decode(errors="replace"), output.truncated)


async def _is_ignored(git: Git) -> bool:
    """Whether the project lies in a repository that does not watch it."""
    return bool(git.prefix) and not (await git.attempt("ls-files", "--", ".", limit=1)).data


async def _base(git: Git) -> str:
    """The last commit, or before the first one the empty tree."""
    found = await git.attempt("rev-parse", "-q", "--verify", "HEAD")
    if found.code:
        found = await git.run("hash-object", "-t", "tree", "--stdin")
    return found.data.decode().strip()


async def _change_to(git: Git, path: str, status: list[str]) -> Change | None:
    """As `listed` has it, from the status of this path alone."""
    # After `git add -N` any missing file may be its source. With two records, it may be a source.
    if _is_only(git, path, " A", status) or len(status) > 1:
        status = await _status(git, ".")
    change = next((c for c in _parse_status(status, git.prefix) if c.path == path), None)
    if change and change.kind == "added":
        # Seen alone, a renamed file looks added. The index knows where it came from.
        fields = (await git.run(*DIFF, *_RENAMES, await _base(git), "--", ".")).fields
        if source := dict(zip(fields[2::3], fields[1::3], strict=False)).get(path):
            return Change(path, "renamed", source)
    return change


async def _status(git: Git, path: str) -> list[str]:
    return (await git.run(*_STATUS, "--", path)).fields


def _is_only(git: Git, path: str, code: str, status: list[str]) -> bool:
    return status == [f"{code} {git.prefix}{path}"]


def _parse_status(output: list[str], prefix: str) -> list[Change]:
    found: dict[str, Change] = {}
    fields = iter(output)
    for field in fields:
        code, path = field[:2], field[3:].removeprefix(prefix)
        source = next(fields, "").removeprefix(prefix) if "R" in code else None
        kinds = [kind for letter, kind in _KINDS.items() if letter in code]
        kind: ChangeKind = kinds[0] if kinds else "modified"
        found.setdefault(path, Change(path, "conflicted" if code in _CONFLICTS else kind, source))
    return list(found.values())


def _describe(changes: dict[str, Change], output: list[str]) -> None:
    """Take modes and counts from the output of `--raw --numstat`."""
    fields = iter(output)
    for field in fields:
        if field.startswith(":"):
            old, new, *_, status = field[1:].split()
            *_, path = (next(fields, "") for _ in range(2 if status[0] == "R" else 1))
            if (change := changes.get(path)) and old != new and int(old) and int(new):
                change.old_mode, change.new_mode = old, new
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename: the old and the new path follow
            _, path = next(fields, ""), next(fields, "")
        if added != "-" and (change := changes.get(path)):
            change.added, change.removed = int(added), int(removed)


def _look_at_disk(project: Path, changes: list[Change]) -> bool:
    """Add what git does not say. Return whether every untracked file was counted in time."""
    deadline, counted = time.monotonic() + _COUNTING_SECONDS, True
    for change in changes:
        path = project / change.path
        if change.kind == "deleted" and (os.path.isfile(path) or os.path.islink(path)):  # noqa: PTH113, PTH114
            change.kind = "removed_from_git"
        elif change.kind == "untracked":
            try:
                if (lines := _count_lines(path, deadline)) is not None:
                    change.added, change.removed = lines, 0
            except TimeoutError:
                counted = False
            except OSError:
                continue  # It is listed without a number, and opening it tells why.
    return counted


def _count_lines(path: Path, deadline: float) -> int | None:
    """As git would once the file is added. None for what it calls binary."""
    if time.monotonic() > deadline:
        raise TimeoutError
    if path.is_symlink():
        return 1
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if 0 in (chunk := file.read(_BINARY_TEST_BYTES)):
            return None
        lines, is_open = 0, False
        while chunk:
            if time.monotonic() > deadline:
                raise TimeoutError
            lines, is_open = lines + chunk.count(b"\n"), not chunk.endswith(b"\n")
            chunk = file.read(2**20)
    return lines + is_open


def _as_added(project: Path, path: str) -> Patch:
    if (project / path).is_symlink():
        return Patch([PatchLine("+", 1, files.printable(str((project / path).readlink())))])
    # A folder is listed as a whole if it is a repository of its own.
    if (project / path).is_dir() or (content := files.read(project, path)).kind != "text":
        return Patch([], binary=True)
    lines = _lines(content.content)
    shown = [PatchLine("+", n, text) for n, text in enumerate(lines[:_PATCH_LINES], 1)]
    return Patch(shown, truncated=content.truncated or len(lines) > _PATCH_LINES)


def _lines(text: str) -> list[str]:
    """As git counts them: only a line feed ends a line."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def parse_patch(text: str, truncated: bool) -> Patch:
    """A removed line has its old number, any other its new one."""
    patch = Patch([], truncated=truncated)
    in_hunk, old, new = False, 0, 0
    for line in _lines(text):
        if len(patch.lines) == _PATCH_LINES:
            patch.truncated = True
            break
        if hunk := _HUNK.match(line):
            in_hunk, old, new = True, int(hunk[1]), int(hunk[2])
            if new > 1:
                patch.lines.append(PatchLine("gap", None, hunk[3]))
        elif not in_hunk or line.startswith("diff "):
            in_hunk = False
            patch.binary |= line.startswith("Binary files ")
        elif line.startswith("-"):
            patch.lines.append(PatchLine("-", old, line[1:]))
            old += 1
        elif line.startswith("+"):
            patch.lines.append(PatchLine("+", new, line[1:]))
            new += 1
        elif not line.startswith("\\"):
            patch.lines.append(PatchLine(" ", new, line[1:]))
            old, new = old + 1, new + 1
    _name_line_ends(patch, text)
    return patch


def _name_line_ends(patch: Patch, text: str) -> None:
    """These changes cannot be seen in the lines."""
    lines = text.split("\n")
    removed = {line[1:] for line in lines if line.startswith("-")}
    added = {line[1:] for line in lines if line.startswith("+")}
    if any(f"{line}\r" in added for line in removed - added):
        patch.line_ends = "crlf"
    elif any(f"{line}\r" in removed for line in added - removed):
        patch.line_ends = "lf"
    unended = {line[0] for line, note in pairwise(lines) if line and note.startswith("\\")}
    if {"+", "-"} <= {line.sign for line in patch.lines} and unended in ({"-"}, {"+"}):
        patch.last_newline = "added" if "-" in unended else "removed"
