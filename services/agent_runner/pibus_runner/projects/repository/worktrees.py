"""Making a worktree for a task, with the project's ignored files and its set-up command."""

import asyncio
import os
import re
import shutil
import unicodedata
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from typing import Annotated

import msgspec

from pibus_proto.api.repository_api import MadeWorktree, NewWorktree
from pibus_proto.errors import Refusal
from pibus_runner.pi_config.pi_files import JsonFile
from pibus_runner.projects.files import printable
from pibus_runner.projects.git import NO_SUBMODULES
from pibus_runner.projects.repository.checkout import HEADS, WorkTree, base_setting
from pibus_runner.projects.repository.users_git import UsersGit, is_trusted, unattended
from pibus_runtime.site.checkouts import WORKTREES_SUFFIX, in_checkout

READY = "pibus-ready.v1"
"""An empty file in git's folder for the worktree. Its time is the end of the set-up."""

_NAME_CHARACTERS = 40
_COPIED_FILES = 20_000
_COPIED_BYTES = 2**30
_Argument = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]


class _SetUp(msgspec.Struct, forbid_unknown_fields=True):
    copy: list[_Argument] = []
    setup: _Argument = ""


def free_name(text: str, taken: Collection[str]) -> str:
    """A name for both a branch and a folder. `taken` is in lower case, as some disks compare."""
    letters = unicodedata.normalize("NFKC", text).lower()
    words = "-".join(re.findall(r"[^\W_]+", letters))
    if len(words) > _NAME_CHARACTERS:
        words = words[: _NAME_CHARACTERS + 1].rpartition("-")[0] or words[:_NAME_CHARACTERS]
    stem = words or "task"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken and name != "head")


async def add(folder: Path, request: NewWorktree) -> MadeWorktree:
    """Set it up afterwards with `prepare`."""
    source = await WorkTree.open(folder)
    _set_up_of(in_checkout(folder))  # a mistake in it is told before anything is made
    if not (start := await source.commit(request.base or "HEAD")):
        if request.base:
            cause = f"{request.base} is no branch or commit of the repository."
            raise Refusal("not_found", cause, "no_such_base", request.base)
        raise Refusal("conflict", "The repository has no commit to start from.", "no_commit")
    if request.with_changes and start != await source.commit("HEAD"):
        raise Refusal("bad_request", "Uncommitted changes can only go with their own commit.")
    changed = await source.changed("--no-renames", NO_SUBMODULES) if request.with_changes else {}
    checkout = in_checkout(source.top)
    home = checkout.with_name(checkout.name + WORKTREES_SUFFIX)
    home.mkdir(exist_ok=True)
    branches = await source.line("for-each-ref", "--format=%(refname:lstrip=2)")
    taken = [name.partition("/")[0] for name in branches.split("\n")]
    taken += [Path(each.path).name for each in await source.all()]
    taken += [path.name for path in home.iterdir()]
    branch = free_name(request.name, {name.lower() for name in taken})
    top = home.resolve() / branch
    command = ("worktree", "add", "--no-track", "-b", branch, str(top), start)
    await (UsersGit(folder) if is_trusted(folder) else source.git).run(*command)
    await source.git.run("config", base_setting(branch), await _base(source, request.base))
    await asyncio.to_thread(_mirror, source.top, top, changed)
    (path := top / folder.relative_to(source.top)).mkdir(parents=True, exist_ok=True)
    return MadeWorktree(str(path), branch)


async def prepare(made: MadeWorktree) -> MadeWorktree:
    folder = Path(made.path)
    project, tree = in_checkout(folder), await WorkTree.open(folder)
    wanted = _set_up_of(project)
    try:
        if wanted.copy:
            await _copy_ignored(await WorkTree.open(project), tree, wanted.copy)
            made.setup = "done"
        if wanted.setup and not is_trusted(folder):
            made.setup = "untrusted"
        elif wanted.setup:
            variables = {"PIBUS_CHECKOUT": str(project)}
            ran = await unattended(["sh", "-c", wanted.setup], folder, variables)
            made.setup, made.output = "done" if ran.ok else "failed", ran.output
    except (Refusal, OSError) as error:
        made.setup, made.output = "failed", printable(str(error))
    (await tree.own_file(READY)).touch()
    return made


async def _base(source: WorkTree, asked: str | None) -> str:
    """A task that starts from another task's worktree goes back to where that one does."""
    if asked and await source.commit(HEADS + asked):
        return asked
    branch = await source.branch() or ""
    return (await source.base(branch) or "") if source.is_linked else branch


def _set_up_of(project: Path) -> _SetUp:
    """It stands in pi's settings, because a project that has those is not trusted unasked."""
    path = project / ".pi/settings.json"
    try:
        return msgspec.convert(JsonFile(path).data.get("pibusWorktrees", {}), _SetUp)
    except msgspec.ValidationError as error:
        cause = f"pibusWorktrees in {path}: {error}"
        raise Refusal("conflict", f"{cause}.", "invalid_file", cause) from None


async def _copy_ignored(source: WorkTree, tree: WorkTree, patterns: list[str]) -> None:
    rules = [f"--exclude=/{source.git.prefix}{p.removeprefix('./').lstrip('/')}" for p in patterns]
    names = await source.names("ls-files", "-z", "--full-name", "--others", "--ignored", *rules)
    await asyncio.to_thread(_mirror, source.top, tree.top, names)


def _mirror(source: Path, target: Path, names: Collection[str]) -> None:
    """Make these files in `target` what they are in `source`, which can be to remove them."""
    present = [name for name in names if (source / name).is_symlink() or (source / name).is_file()]
    if len(present) > _COPIED_FILES or _size(source, present) > _COPIED_BYTES:
        cause = f"No more than {_COPIED_FILES} files and 1 GiB are copied into a worktree."
        raise Refusal("too_large", cause)

    def is_inside(copy: Path) -> bool:
        """The commit can have a link in the place of a folder."""
        return copy.parent.resolve().is_relative_to(target)

    for copy in filter(is_inside, (target / name for name in names)):
        if copy.is_symlink() or copy.is_file():
            copy.unlink()
    for name in present:
        if is_inside(copy := target / name):
            if copy.is_dir():
                shutil.rmtree(copy)  # a folder that has become a file
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source / name, copy, follow_symlinks=False)


def _size(folder: Path, names: Iterable[str]) -> int:
    return sum(os.lstat(folder / name).st_size for name in names)
