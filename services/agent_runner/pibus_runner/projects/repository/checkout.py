"""What can be read of one work tree of a repository, without running anything of the project's."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pibus_proto.api.repository_api import Checkout, Worktree
from pibus_proto.errors import Refusal
from pibus_runner.projects.git import NO_SUBMODULES, Git
from pibus_runner.projects.repository.users_git import is_trusted
from pibus_runtime.site.checkouts import in_checkout

HEADS = "refs/heads/"
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all")


def base_setting(branch: str) -> str:
    """Names the branch that a worktree's was started from. Only those that pibus made have it."""
    return f"branch.{branch}.pibus-base"


@dataclass
class WorkTree:
    git: Git
    folder: Path
    """The one that was asked about, which can lie below `top`."""
    top: Path

    @classmethod
    async def find(cls, folder: Path) -> Self | None:
        if (git := await Git.open(folder)) is None:
            return None
        return cls(git, folder, (folder, *folder.parents)[git.prefix.count("/")])

    @classmethod
    async def open(cls, folder: Path) -> Self:
        if (found := await cls.find(folder)) is None:
            cause = f"{folder} is not in a git repository."
            raise Refusal("conflict", cause, "no_repository", folder)
        return found

    @property
    def is_linked(self) -> bool:
        return in_checkout(self.top) != self.top

    async def line(self, *arguments: str) -> str:
        """What git prints, or nothing if it fails."""
        output = await self.git.attempt(*arguments)
        return "" if output.code else output.data.decode(errors="replace").removesuffix("\n")

    async def names(self, *arguments: str) -> list[str]:
        """The fields of an output with `-z`, spelled so that they can be opened."""
        if (output := await self.git.run(*arguments)).truncated:
            raise Refusal("too_large", f"git lists too many files in {self.folder}.")
        return [os.fsdecode(name) for name in output.paths]

    async def branch(self) -> str | None:
        return (await self.line("symbolic-ref", "-q", "HEAD")).removeprefix(HEADS) or None

    async def named_branch(self) -> str:
        if branch := await self.branch():
            return branch
        raise Refusal("conflict", f"{self.top} is on no branch.", "no_branch", self.top)

    async def commit(self, name: str) -> str:
        return await self.line(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"
        )

    async def own_file(self, name: str) -> Path:
        """One that git keeps for this work tree, such as its index."""
        return self.folder / await self.line("rev-parse", "--git-path", name)

    async def changed(self, *options: str) -> dict[str, str]:
        """git's two letters for each path, which is given from the top."""
        fields, found = iter(await self.names(*_STATUS, *options)), dict[str, str]()
        for field in fields:
            found.setdefault(field[3:], field[:2])
            if "R" in field[:2]:
                next(fields)  # where it came from
        return found

    async def all(self) -> list[Worktree]:
        """The repository's, with its own checkout first."""
        found: list[Worktree] = []
        for line in (await self.line("worktree", "list", "--porcelain")).split("\n"):
            kind, _, value = line.partition(" ")
            if kind == "worktree":
                found.append(Worktree(value, None, not found, Path(value).is_dir()))
            elif kind == "branch":
                found[-1].branch = value.removeprefix(HEADS)
        return found

    async def base(self, branch: str) -> str | None:
        """Where a worktree's branch goes back to: whence it came, or else the checkout's branch."""
        recorded = await self.line("config", "--get", base_setting(branch))
        if recorded and await self.commit(HEADS + recorded):
            return recorded
        return (await self.all())[0].branch

    async def remote(self, branch: str) -> str | None:
        for setting in (
            f"branch.{branch}.pushRemote",
            "remote.pushDefault",
            f"branch.{branch}.remote",
        ):
            if name := await self.line("config", "--get", setting):
                return name
        remotes = (await self.line("remote")).split()
        return "origin" if "origin" in remotes else remotes[0] if len(remotes) == 1 else None

    async def commits_since(self, name: str) -> int | None:
        count = await self.line("rev-list", "--count", f"{name}..HEAD", "--")
        return int(count) if count else None


async def describe(folder: Path) -> Checkout:
    if (tree := await WorkTree.find(folder)) is None:
        return Checkout(None)
    branch = await tree.branch()
    found = Checkout(
        branch or (await tree.commit("HEAD"))[:8],
        len(await tree.changed("--renames", NO_SUBMODULES, "--", ".")),
        str(in_checkout(folder)) if tree.is_linked else None,
        trusted=is_trusted(folder),
    )
    if branch and (remote := await tree.remote(branch)):
        found.remote, found.unpushed = remote, await tree.commits_since("@{upstream}")
    if branch and found.project and (base := await tree.base(branch)):
        found.base, found.unmerged = base, await tree.commits_since(HEADS + base) or 0
    return found


def require_rest(top: Path, busy: list[str]) -> None:
    if any(Path(folder).is_relative_to(top) for folder in busy):
        cause = f"An agent is working in {top}. Stop it or wait."
        raise Refusal("conflict", cause, "agent_in_folder", top)
