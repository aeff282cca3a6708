"""Committing chosen files, and pushing."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pibus_proto.api.repository_api import Ran
from pibus_proto.api.workspace_api import Change
from pibus_proto.errors import Refusal
from pibus_runner.projects import changes
from pibus_runner.projects.git import DIFF
from pibus_runner.projects.repository.checkout import WorkTree
from pibus_runner.projects.repository.users_git import UsersGit

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_SAME_AS_HEAD = ("diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--")
_AS_COMMITTED = ("--literal-pathspecs", "diff", "--quiet", "HEAD", "--")
_NOT_IGNORED = ("ls-files", "-z", "--others", "--exclude-standard", "--")
_FROM_INPUT = ("--pathspec-from-file=-", "--pathspec-file-nul")


async def commit(folder: Path, message: str, paths: list[str] | None) -> Ran:
    """The commit is made from a copy of the index, so a failure leaves the real one as it was."""
    tree, git = await WorkTree.open(folder), UsersGit(folder)
    if not message.strip():
        raise Refusal("bad_request", "The commit's message is empty.", "empty")
    listed = (await changes.listed(folder)).files
    concludes = any([await tree.commit(name) for name in _UNFINISHED])
    chosen = [] if concludes and not listed else choose(listed, paths)
    if concludes and any(c.kind != "untracked" and c not in chosen for c in listed):
        cause = "A merge is under way, and its commit has to take every changed file."
        raise Refusal("conflict", cause, "partial_merge")
    await _require_resolved(tree, chosen)
    real = await tree.own_file("index")
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch) / "index"
        if real.exists():
            shutil.copy2(real, index)  # with its time, by which git tells what to read again
        if not concludes:
            tip = await tree.commit("HEAD")
            await git.run("read-tree", *(["--reset", tip] if tip else ["--empty"]), index=index)
        dropped = await _no_longer_wanted(tree, git, index, chosen)
        gone = [*dropped, *(c.renamed_from for c in chosen if c.renamed_from)]
        present = [c.path.removesuffix("/") for c in chosen if c.path not in dropped]
        if paths is None:
            await git.run("add", "--all", "--", ".", index=index)
        for how, names in (
            (["--force-remove"], gone),
            (["--add", "--remove", "--replace"], present),
        ):
            await git.run("update-index", *how, "-z", "--stdin", given=_joined(names), index=index)
        is_empty = not concludes and (await git.attempt(*_SAME_AS_HEAD, index=index)).ok
        made = None
        if not is_empty:
            made = await git.attempt("commit", "--file=-", given=message.encode(), index=index)
    # Undo leaves what a turn staged, which would stay listed and hold up a merge for good.
    if made is None or made.ok:
        committed = _joined([*gone, *present] if paths else ["."])
        await git.run("--literal-pathspecs", "reset", "-q", *_FROM_INPUT, given=committed)
    if made is None:
        cause = "On disk these files are as in the last commit, so they were only unstaged."
        raise Refusal("conflict", cause, "only_staged")
    return made


async def push(folder: Path) -> Ran:
    tree, git = await WorkTree.open(folder), UsersGit(folder)
    if (remote := await tree.remote(await tree.named_branch())) is None:
        raise Refusal("conflict", "The repository has no remote to push to.", "no_remote")
    if await tree.commit("@{upstream}"):
        return await git.attempt("push")
    return await git.attempt("push", "--set-upstream", "--", remote, "HEAD")


def choose(listed: list[Change], paths: list[str] | None) -> list[Change]:
    if not listed:
        raise Refusal("conflict", "Nothing has changed since the last commit.", "no_change", ".")
    by_path = {change.path: change for change in listed}
    if missing := next((path for path in paths or () if path not in by_path), None):
        raise Refusal("conflict", f"git knows of no change to {missing}.", "no_change", missing)
    return listed if paths is None else [by_path[path] for path in paths]


async def _no_longer_wanted(
    tree: WorkTree, git: UsersGit, index: Path, chosen: list[Change]
) -> set[str]:
    """Of the files that were removed from git and are on disk, all but those that Undo may have
    brought back: as in the last commit, still in `index`, and not ignored.
    """
    removed = {change.path for change in chosen if change.kind == "removed_from_git"}
    for path in await tree.names(*_NOT_IGNORED, *removed) if removed else ():
        if (await git.attempt(*_AS_COMMITTED, path, index=index)).ok:
            removed.discard(path)
    return removed


async def _require_resolved(tree: WorkTree, chosen: list[Change]) -> None:
    if conflicted := [change.path for change in chosen if change.kind == "conflicted"]:
        found = (await tree.git.attempt(*DIFF, "--check", "HEAD", "--", *conflicted)).data.decode(
            errors="replace"
        )
        for line in found.split("\n"):
            if line.endswith(": leftover conflict marker"):
                place = line.rpartition(": ")[0]
                raise Refusal("conflict", f"{place} is a conflict marker.", "unresolved", place)


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
