"""Merging a worktree's branch into its base. Neither side is ever left with conflicts."""

from pathlib import Path

from pibus_proto.api.repository_api import Merged, Ran
from pibus_proto.errors import Refusal
from pibus_runner.projects.files import printable
from pibus_runner.projects.git import NO_SUBMODULES
from pibus_runner.projects.repository.checkout import HEADS, WorkTree, require_rest
from pibus_runner.projects.repository.users_git import UsersGit

_MERGE = ("merge", "--no-autostash", "--no-overwrite-ignore", "--no-edit", "--no-squash")
_NAMED = 10


async def merge(folder: Path, busy: list[str]) -> Merged:
    task, git = await WorkTree.open(folder), UsersGit(folder)
    branch = await task.named_branch()
    if not task.is_linked or not (base := await task.base(branch)):
        cause = f"{task.top} is no worktree with a branch to go back to."
        raise Refusal("conflict", cause, "no_worktree", task.top)
    require_rest(task.top, busy)
    if await task.changed(NO_SUBMODULES) or await task.commit("MERGE_HEAD"):
        raise Refusal("conflict", "Commit the worktree's changes first.", "uncommitted")
    holder = next((Path(w.path) for w in await task.all() if w.branch == base and w.exists), None)
    if holder is None:
        cause = f"Check out {base} first: it is what this worktree is merged into."
        raise Refusal("conflict", cause, "base_elsewhere", base)
    require_rest(holder, busy)
    target = await WorkTree.open(holder)
    if await target.commit("MERGE_HEAD"):
        raise Refusal("conflict", f"Finish the merge in {holder} first.", "merging", holder)
    # Tried first the other way round, where there is no uncommitted work to disturb.
    _, conflicts = await _try(task, git, "--no-commit", "--no-ff", HEADS + base)
    if conflicts:
        return Merged(False, "", branch, base, conflicts)
    there = holder / folder.relative_to(task.top)
    message = f"--message=Merge branch '{branch}'"
    git = UsersGit(there if there.is_dir() else holder)
    ran, conflicts = await _try(target, git, "--commit", message, HEADS + branch)
    if not ran.ok and (names := await _in_the_way(target, branch)):
        about = f"{holder}: {names}"
        cause = f"{holder} has uncommitted changes to {names}. Commit or revert them there first."
        raise Refusal("conflict", cause, "uncommitted_in_base", about)
    return Merged(ran.ok, ran.output, branch, base, conflicts)


async def _in_the_way(target: WorkTree, branch: str) -> str:
    """git calls these "your local changes", which in a worktree's page reads as the worktree's."""
    start = await target.line("merge-base", "HEAD", HEADS + branch)
    if not start:
        return ""
    brought = await target.names("diff-tree", "-r", "-z", "--name-only", start, HEADS + branch)
    both = sorted((await target.changed("--no-renames", NO_SUBMODULES)).keys() & brought)
    return ", ".join([*map(printable, both[:_NAMED]), *["…"] * (len(both) > _NAMED)])


async def _try(tree: WorkTree, git: UsersGit, *arguments: str) -> tuple[Ran, list[str]]:
    """Take back a merge that has not ended in a commit, and return its conflicts."""
    ran = await git.attempt(*_MERGE, *arguments)
    if not await tree.commit("MERGE_HEAD"):
        return ran, []
    unmerged = await tree.git.run("ls-files", "-z", "--full-name", "--unmerged", str(tree.top))
    await git.run("merge", "--abort")
    return ran, sorted({entry.partition("\t")[2] for entry in unmerged.fields})
