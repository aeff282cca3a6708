"""A project's work tree against its last commit or its branch's base, staged or not."""

import asyncio
import os
import re
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePath

from pibus_proto.api.workspace_api import Change, ChangeKind, Changes, Patch, PatchLine
from pibus_proto.errors import Refusal
from pibus_runner.projects import files
from pibus_runner.projects.git import DIFF, DIFF_UNSTAGED, NO_SUBMODULES, Git
from pibus_runner.projects.texts import version_of

FILES = 1000
PATCH_BYTES = 4 * 2**20

_COUNTING_SECONDS = 2.0
_BINARY_TEST_BYTES = 8000  # as far as git looks
_PATCH_LINES = 20_000
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--renames", NO_SUBMODULES)
_RENAMES = ("--cached", "--name-status", "-z", "--diff-filter=R")
_CONFLICTS = {"DD", "AU", "UD", "UA", "DU", "AA", "UU"}
_KINDS: dict[str, ChangeKind] = {"?": "untracked", "D": "deleted", "R": "renamed", "A": "added"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")


@dataclass
class Compared:
    git: Git
    base: str
    change: Change
    patch: bytes | None
    """None for a file that git does not track."""

    async def committed(self, path: str) -> tuple[bytes, int] | None:
        """A file's bytes as a checkout would write them, and its mode."""
        listed = (await self.git.run("ls-tree", "-z", self.base, "--", path)).data.split()
        if not listed or listed[1] == b"tree":
            return None
        filtered = (await self.git.run("check-attr", "-z", "filter", "--", path)).fields[2]
        if listed[1] != b"blob" or filtered not in ("unspecified", "unset"):
            cause = f"{path} is a submodule or needs a git filter. Revert it with git."
            raise Refusal("conflict", cause, "needs_git", path)
        name = f"{self.base}:./{path}"
        content = await self.git.run("cat-file", "--filters", name, limit=2**31)
        return content.data, int(listed[0], 8)


async def listed(project: Path, of_branch: bool = False) -> Changes:
    if (git := await Git.open(project)) is None:
        return Changes(None, [], 0)
    base, found = await _base(git), _parse_status(await _status(git, "."), git.prefix)
    if not found and await _is_ignored(git):
        return Changes(None, [], 0)
    branch = await _branch(git) or base[:8]
    base_name, base = await _branch_base(git) if of_branch else (None, base)
    differing = await _differing(git, base)
    if of_branch:
        found = _with_untracked(differing, found)
    for change in found:
        if same := differing.get(change.path):
            change.added, change.removed = same.added, same.removed
            change.old_mode, change.new_mode = same.old_mode, same.new_mode
    counted = await asyncio.to_thread(_look_at_disk, project, found)
    return Changes(
        branch,
        found[:FILES],
        len(found),
        added=sum(change.added or 0 for change in found),
        removed=sum(change.removed or 0 for change in found),
        counted=counted,
        base=base_name,
    )


async def patch(project: Path, path: str, of_branch: bool = False) -> Patch:
    if (data := (await compare(project, path, of_branch)).patch) is None:
        return await asyncio.to_thread(_as_added, project, path)
    return await asyncio.to_thread(patch_of, data)


def patch_of(data: bytes) -> Patch:
    patch = parse_patch(data.decode(errors="replace"), len(data) >= PATCH_BYTES)
    patch.version = version_of(data)
    return patch


async def compare(project: Path, path: str, of_branch: bool) -> Compared:
    # git does not follow links, so the path's last part may be one that leads anywhere.
    is_link = os.path.islink(project / path)  # noqa: PTH114 (no error for a name too long)
    files.inside(project, str(PurePath(path).parent) if is_link else path)
    no_change = Refusal("not_found", f"git knows of no change to {path}.", "no_change", path)
    if not path or (git := await Git.open(project)) is None:
        raise no_change
    status = await _status(git, path)
    if of_branch:
        _, base = await _branch_base(git)
        found = _with_untracked(await _differing(git, base), _parse_status(status, git.prefix))
        change = next((each for each in found if each.path == path), None)
    else:
        base, change = await _base(git), await _change_to(git, path, status) if status else None
    if change is None:
        raise no_change
    if change.kind == "untracked":
        return Compared(git, base, change, None)
    # Against a commit git can take 300 ms for one path, so that is only for what is staged.
    is_unstaged = not of_branch and _is_only(git, path, " M", status)
    against = DIFF_UNSTAGED if is_unstaged else (*DIFF, base)
    paths = filter(None, (change.renamed_from, path))
    output = await git.run(*against, "-p", "--", *paths, limit=PATCH_BYTES)
    return Compared(git, base, change, output.data)


async def _branch(git: Git) -> str:
    return (await git.attempt("symbolic-ref", "--short", "-q", "HEAD")).line


async def _branch_base(git: Git) -> tuple[str | None, str]:
    """The branch that this one came from, and the commit at which it did."""
    branch = await _branch(git)
    chosen = (await git.attempt("config", "--get", f"branch.{branch}.pibus-base")).line
    remote = (await git.attempt("symbolic-ref", "--short", "-q", "refs/remotes/origin/HEAD")).line
    trunks = [remote.removeprefix("origin/"), "main", "master"]
    for name in filter(None, [chosen, *([] if branch in trunks else trunks), remote]):
        found = await git.attempt("merge-base", "--end-of-options", name, "HEAD")
        if not found.code:
            return name, found.line
    return None, await _base(git)


async def _differing(git: Git, base: str) -> dict[str, Change]:
    """By path, from `--raw --numstat`, whose second part omits what was only touched."""
    raw: dict[str, Change] = {}
    found: dict[str, Change] = {}
    fields = iter((await git.run(*DIFF, "--raw", "--numstat", "-z", base, "--", ".")).fields)
    for field in fields:
        if field.startswith(":"):
            old, new, *_, status = field[1:].split()
            source, path = next(fields, "") if status[0] == "R" else None, next(fields, "")
            change = raw[path] = Change(path, _KINDS.get(status[0], "modified"), source)
            if old != new and int(old) and int(new):
                change.old_mode, change.new_mode = old, new
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename: the old and the new path follow
            _, path = next(fields, ""), next(fields, "")
        if path in raw:  # else the output was cut
            change = found[path] = raw[path]
            if added != "-":
                change.added, change.removed = int(added), int(removed)
    return found


def _with_untracked(differing: dict[str, Change], uncommitted: list[Change]) -> list[Change]:
    untracked = (c for c in uncommitted if c.kind == "untracked" and c.path not in differing)
    return [*differing.values(), *untracked]


async def _is_ignored(git: Git) -> bool:
    """Whether the project lies in a repository that does not watch it."""
    return bool(git.prefix) and not (await git.attempt("ls-files", "--", ".", limit=1)).data


async def _base(git: Git) -> str:
    """The last commit, or before the first one the empty tree."""
    found = await git.attempt("rev-parse", "-q", "--verify", "HEAD")
    if found.code:
        found = await git.run("hash-object", "-t", "tree", "--stdin")
    return found.line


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
    is_cut = content.truncated or len(lines) > _PATCH_LINES
    return Patch(shown, truncated=is_cut, version=content.version)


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
