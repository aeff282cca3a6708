"""Removing a worktree, and what would go with it."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from pibus_proto.api.repository_api import Losses, Removed
from pibus_proto.errors import Refusal
from pibus_runner.projects.files import printable
from pibus_runner.projects.git import Git
from pibus_runner.projects.repository.checkout import WorkTree, base_setting, require_rest
from pibus_runner.projects.repository.worktrees import READY

_NAMED = 50
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


async def losses(folder: Path) -> Losses:
    tree = await WorkTree.open((await WorkTree.open(folder)).top)
    ready = await tree.own_file(READY)
    since = ready.stat().st_mtime_ns if ready.exists() else 0
    ignored = await tree.names(*_IGNORED)
    written = await asyncio.to_thread(
        lambda: [name for name in ignored if _written_since(tree.top / name, since)]
    )
    # git cannot look into a submodule without reading its configuration, so each in use is named.
    entries = (entry.split("\t", 1) for entry in await tree.names("ls-files", "-z", "--stage"))
    submodules = [name for mode, name in entries if mode.startswith("160000")]
    changed = [*await tree.changed("--ignore-submodules=all")]
    changed += [name for name in submodules if any((tree.top / name).glob("*"))]
    return Losses(
        [*map(printable, changed[:_NAMED])],
        [*map(printable, written[:_NAMED])],
        await _only_on(tree, await tree.branch()),
    )


async def remove(repository: Path, folder: Path, force: bool, busy: list[str]) -> Removed:
    """No commit is lost: the branch goes too only if pibus made it and it has none of its own."""
    main, *linked = await (await WorkTree.open(repository)).all()
    if not (found := next((w for w in linked if folder.is_relative_to(w.path)), None)):
        cause = f"{folder} is no worktree of {main.path}."
        raise Refusal("not_found", cause, "no_worktree", folder)
    top, branch = Path(found.path), found.branch
    require_rest(top, busy)
    if found.exists and not force and (named := _named(await losses(top))):
        cause = f"Only this worktree has {named}. Remove it with force=true if they can go."
        raise Refusal("conflict", cause, "work_at_stake", named)
    if found.exists and not branch and await _only_on(tree := await WorkTree.open(top), None):
        branch = f"{top.name}-{(await tree.commit('HEAD'))[:8]}"
        await tree.git.run("branch", branch)
    checkout = WorkTree(Git(Path(main.path)), Path(main.path), Path(main.path))  # it can be bare
    await checkout.git.run("worktree", "remove", "--force", found.path)
    is_ours = branch and not (await checkout.git.attempt("config", base_setting(branch))).code
    if branch and is_ours and not await _only_on(checkout, branch):
        await checkout.git.run("branch", "-D", branch)
        branch = None
    return Removed(found.path, branch)


async def _only_on(tree: WorkTree, branch: str | None) -> list[str]:
    tip, own = (f"refs/heads/{branch}", [f"--exclude={branch}"]) if branch else ("HEAD", [])
    others = ("--not", *own, "--branches", "--remotes", "--tags", "--")
    listed = await tree.git.run("rev-list", f"--max-count={_NAMED}", "--oneline", tip, *others)
    return [
        line.partition(" ")[2] for line in listed.data.decode(errors="replace").split("\n")[:-1]
    ]


def _written_since(path: Path, since: int) -> bool:
    inside = (Path(at, name) for at, _, names in os.walk(path) for name in names)
    for file in [path] if path.is_symlink() or not path.is_dir() else inside:
        with suppress(FileNotFoundError):
            if file.lstat().st_ctime_ns > since:
                return True
    return False


def _named(found: Losses) -> str:
    kinds = {
        "uncommitted changes": found.uncommitted,
        "ignored files": found.ignored,
        "unmerged commits": found.commits,
    }
    return " and ".join(f"{kind} ({', '.join(names)})" for kind, names in kinds.items() if names)
