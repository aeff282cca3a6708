"""Which project a folder belongs to: a repository's worktrees belong to its checkout.

This reads git's own links between the two, because the indexer asks for every project.
"""

import os
from contextlib import suppress
from pathlib import Path

WORKTREES_SUFFIX = ".worktrees"
"""pibus keeps the worktrees of `shop` in `shop.worktrees`, beside it."""

_LINK_BYTES = 8192


def in_checkout(folder: Path) -> Path:
    """The same folder in the checkout if `folder` is in a worktree, and else `folder`.

    Trust follows this. Any download can claim to be a worktree, so the repository has to agree.
    """
    if (top := _top(folder)) is None or (own := _target(top / ".git")) is None:
        return folder
    if own.parent.name != "worktrees" or _target(own / "gitdir") != top / ".git":
        return folder
    common = own.parent.parent
    return (common.parent if common.name == ".git" else common) / folder.relative_to(top)


def worktrees_of(folder: Path) -> list[Path]:
    """Those of the repository that `folder` is in."""
    links = (_top(folder) or folder).glob(".git/worktrees/*/gitdir")
    return [target.parent for link in links if (target := _target(link))]


def trust_order(folder: Path) -> list[Path]:
    """The folders whose trust decision holds for this one. The first that has one counts."""
    shared = in_checkout(folder)
    above = [shared, *shared.parents]
    return [*(each for each in (folder, *folder.parents) if each not in above), *above]


def project_of(folder: Path) -> Path:
    """As `in_checkout`, but also for a worktree of pibus's that has been removed."""
    if not os.path.lexists(folder):
        for top in (folder, *folder.parents):
            if top.parent.suffix == WORKTREES_SUFFIX:
                return top.parent.with_suffix("") / folder.relative_to(top)
    return in_checkout(folder)


def _top(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def _target(link: Path) -> Path | None:
    with suppress(OSError, ValueError):
        if link.is_file():
            with link.open("rb") as file:
                text = file.read(_LINK_BYTES).removeprefix(b"gitdir: ").rstrip(b"\r\n")
            return Path(os.path.realpath(link.parent / os.fsdecode(text)))
    return None
