"""What a user has done to a project's repository: commits, pushes, worktrees and merges."""

from typing import Annotated, Literal

from msgspec import Meta

from pibus_proto.api.methods import Method
from pibus_proto.api.workspace_api import PathText, SiteId
from pibus_proto.wire import Message

STEP_SECONDS = 600
"""How long one run of the user's git, with its hooks, or a set-up command may take."""

Paths = Annotated[list[PathText], Meta(min_length=1, max_length=2000)]
CHANGE_SECONDS = 2 * STEP_SECONDS + 60.0


class InFolder(Message, kw_only=True):
    cwd: PathText = ""
    site: SiteId = None


class Checkout(Message):
    """Where the work in a folder stands. Outside a repository `branch` is None."""

    branch: str | None
    """Or the start of a commit's id."""
    changes: int = 0
    project: str | None = None
    """For a worktree, the same folder in the checkout."""
    base: str | None = None
    """The branch that a worktree is merged into."""
    unmerged: int = 0
    """Its commits that `base` lacks."""
    remote: str | None = None
    unpushed: int | None = None
    """None if the branch has never been pushed."""
    trusted: bool = False
    """Whether the user has said so. Only then do the project's hooks and commands run."""


class Ran(Message):
    """How a program ended, and what it and its hooks printed."""

    ok: bool
    output: str


class NewCommit(InFolder):
    message: Annotated[str, Meta(max_length=100_000)]
    paths: Paths | None = None
    """As the list of changes has them. None is every change."""


class CommitDraft(Message):
    """The fields of the session command `draft_commit_message`."""

    paths: Paths | None = None


class NewWorktree(InFolder):
    name: Annotated[str, Meta(max_length=10_000)] = ""
    base: Annotated[str, Meta(max_length=1000)] | None = None
    with_changes: bool = False
    """Copy the folder's uncommitted changes into it."""


class MadeWorktree(Message):
    path: str
    branch: str
    setup: Literal["none", "done", "failed", "untrusted"] = "none"
    """What became of the files to copy and the set-up command. The worktree is there anyway."""
    output: str = ""


class Worktree(Message):
    path: str
    branch: str | None
    main: bool
    """It is the repository's own checkout."""
    exists: bool


class Worktrees(Message):
    worktrees: list[Worktree]


class Losses(Message):
    """What a worktree alone has. Each list is cut to its first entries."""

    uncommitted: list[str]
    ignored: list[str]
    """Ignored files and folders that were written after its set-up."""
    commits: list[str]
    """The subjects of those that no other branch or tag has."""


class Removal(Message):
    path: str
    cwd: str
    force: bool
    busy: list[str]
    """The folders in which an agent is at work."""


class Removed(Message):
    path: str
    kept_branch: str | None


class Merge(Message):
    cwd: str
    busy: list[str]


class Merged(Ran):
    """With `conflicts`, nothing was changed."""

    branch: str
    base: str
    conflicts: list[str]


CHECKOUT = Method("site", "checkout", InFolder, Checkout, "runner")
COMMIT = Method("site", "commit", NewCommit, Ran, "runner")
PUSH = Method("site", "push", InFolder, Ran, "runner")
WORKTREES = Method("site", "worktrees", InFolder, Worktrees, "runner")
ADD_WORKTREE = Method("site", "add_worktree", NewWorktree, MadeWorktree, "runner")
LOSSES = Method("site", "worktree_losses", InFolder, Losses, "runner")
REMOVE_WORKTREE = Method("site", "remove_worktree", Removal, Removed, "runner")
MERGE = Method("site", "merge", Merge, Merged, "runner")
