"""What surrounds a session: its project's files and pi's configuration."""

from typing import Annotated, Literal

from msgspec import Meta

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.site_api import FolderQuery, SessionRef
from pibus_proto.notices import Announcement
from pibus_proto.wire import Message

PathText = Annotated[str, Meta(max_length=4096)]
SiteId = Annotated[str, Meta(max_length=64)] | None

UPLOAD_BYTES = 32 * 2**20


# A project's files. `path` is relative to `cwd`.


class ProjectPath(Message):
    cwd: str
    path: str = ""


ChangeScope = Literal["turn", "session", "uncommitted", "branch"]


class ChangesQuery(ProjectPath):
    scope: ChangeScope = "uncommitted"
    file: str = ""
    """The session, for the first two scopes."""
    entry: str = ""
    """The turn's prompt. Empty for the last turn that changed files."""


ChangeKind = Literal[
    "modified", "added", "deleted", "renamed", "untracked", "conflicted", "removed_from_git"
]
"""The last is a file that is still on disk, as after `git rm --cached`."""


class Change(Message):
    path: str
    kind: ChangeKind
    renamed_from: str | None = None
    added: int | None = None
    removed: int | None = None
    """Numbers of lines. None for a binary file, and for an untracked one that was not counted."""
    old_mode: str | None = None
    new_mode: str | None = None
    """As git writes them, such as 100755, if they differ."""


class Changes(Message):
    """`branch` is None outside a repository, and for a turn or a session."""

    branch: str | None
    files: list[Change]
    total: int
    added: int = 0
    removed: int = 0
    """Lines of all files, listed or not."""
    counted: bool = True
    """False if there was too much to count, and `added` is too low."""
    base: str | None = None
    """The branch that this one is compared with, if it has one."""


class PatchLine(Message):
    sign: Literal["+", "-", " ", "gap"]
    number: int | None
    text: str


class Patch(Message):
    lines: list[PatchLine]
    binary: bool = False
    truncated: bool = False
    line_ends: Literal["crlf", "lf"] | None = None
    """What the ends of otherwise equal lines have become."""
    last_newline: Literal["added", "removed"] | None = None
    version: str = ""
    """Changes whenever the lines do."""


class FolderEntry(Message):
    name: str
    is_folder: bool


class FolderListing(Message):
    """`path` is the folder's resolved, absolute path."""

    path: str
    entries: list[FolderEntry]
    truncated: bool


class FileContent(Message):
    """`content` is the text, or an image as a `data:` address, or empty."""

    kind: Literal["text", "image", "binary"]
    content: str
    size: int
    truncated: bool
    version: str = ""
    """Changes with the file. Only a text that is whole has one, and can be saved."""


class SavedText(Message):
    cwd: PathText
    path: PathText
    content: Annotated[str, Meta(max_length=2**21)]
    version: Annotated[str, Meta(max_length=64)]
    """Of the text that was edited. If the file has another by now, it is not saved."""
    force: bool = False
    site: SiteId = None


class FileSearch(Message):
    cwd: str
    q: str
    limit: int


class FileMatches(Message):
    paths: list[str]
    """Best first. A folder's ends in a slash."""


class NewFolder(Message):
    parent: Annotated[str, Meta(max_length=4096, pattern="^[/~]")]
    name: Annotated[str, Meta(min_length=1, max_length=255)]
    site: SiteId = None


class Upload(Message):
    name: str
    data: bytes


class SavedPath(Message):
    path: str


# What sessions did to the files.


class FileStep(Message):
    """A turn that changed files, or a restore."""

    entry: str
    """The id of the turn's prompt, or `details.id` of the restore's entry."""
    kind: Literal["turn", "restore", "move"]
    """A move is the restore that came with going to another place in the session's tree."""
    ended_at: int
    files: int
    added: int
    removed: int
    paths: list[str]
    """The first few."""
    unrecorded: list[str]
    """The first few of the ignored or very large files that changed too."""
    doubt: Literal["shared", "late", "cut_off"] | None = None
    """Another session ran in the folder; a snapshot came late; the restore was not finished."""


class FileSteps(Message):
    steps: list[FileStep]
    off: Literal["too_large", "failed"] | None = None
    """Why the folder's files are not being recorded."""
    detail: str = ""


class Restored(Message):
    """The data of the response to `restore_files` and `revert_change`."""

    files: list[Change]
    """What is done to each, up to a limit."""
    total: int
    conflicts: list[str]
    """Those that someone else has changed since."""
    unrecorded: list[str]
    """What stays as it is, because no snapshot holds it."""
    shared: bool
    """The changes cannot be told from those of another session, or of the user."""
    entry_id: str | None = None
    """With this, `restore_files` takes the restore back. None if nothing was written."""


# pi's configuration.

ProviderId = Annotated[str, Meta(max_length=200)]
Secret = Annotated[str, Meta(max_length=8192)]


class Endpoint(Message):
    """What models.json says of an endpoint. The traits are those of its first model."""

    models: list[str]
    context_window: int | None
    images: bool
    reasoning: bool


class Provider(Message):
    """Never holds a credential, nor a part of one."""

    id: str
    name: str
    credential: Literal["key", "subscription"] | None
    """What auth.json has for it."""
    base_url: str | None
    declared: bool
    """It is an endpoint in models.json, and none of pi's own providers."""
    models: list[str]
    """The names of the models that pi offers with it."""
    endpoint: Endpoint | None = None


class Providers(Message):
    providers: list[Provider]
    offered: dict[str, str]
    """The ids and names of pi's providers that need nothing but a key."""
    problems: list[str]
    subscriptions: dict[str, str]
    """The ids and names of those that pi can sign in to."""


class NewKey(Message):
    provider: ProviderId
    key: Secret
    site: SiteId = None


class NewEndpoint(Message):
    provider: ProviderId
    base_url: Annotated[str, Meta(max_length=2048)]
    models: Annotated[list[Annotated[str, Meta(max_length=200)]], Meta(max_length=200)]
    key: Secret = ""
    context_window: Annotated[int, Meta(ge=1024, le=10**8)] | None = None
    images: bool = False
    reasoning: bool = False
    site: SiteId = None


class EndpointQuery(Message):
    base_url: Annotated[str, Meta(max_length=2048)]
    key: Secret = ""
    provider: Annotated[str, Meta(max_length=255)] = ""
    """Without `key`, its saved key is used, but only for its saved address."""
    site: SiteId = None


class EndpointModels(Message):
    models: list[str]


class ProviderName(Message):
    provider: str


class Trust(Message):
    cwd: str
    resources: list[str]
    """What pi loads only from a trusted project."""
    trusted: bool
    decided: bool
    """Whether trust.json or the setting `defaultProjectTrust` says so."""
    decided_for: str | None
    """The folder, this or one above, whose entry in trust.json applies."""


class TrustDecision(Message):
    cwd: PathText
    trusted: bool
    site: SiteId = None


class ConfigChanged(Announcement, tag="config_changed"):
    """Models, packages, resources or a project's trust changed."""

    site: str


class ProjectChanged(Announcement, tag="project_changed"):
    """A user saved a file, committed, pushed, merged, or made or removed a worktree."""

    site: str


CHANGES = Method("site", "changes", ChangesQuery, Changes, "runner")
PATCH = Method("site", "patch", ChangesQuery, Patch, "runner")
FILE_STEPS = Method("site", "file_steps", ChangesQuery, FileSteps, "runner")
SAVE_FILE = Method("site", "save_file", SavedText, FileContent, "runner")
ERASE_SNAPSHOTS = Method("site", "erase_snapshots", SessionRef, Empty, "runner")
LIST_FOLDER = Method("site", "list_folder", ProjectPath, FolderListing, "runner")
READ_FILE = Method("site", "read_file", ChangesQuery, FileContent, "runner")
FIND_FILES = Method("site", "find_files", FileSearch, FileMatches, "runner")
SUBFOLDERS = Method("site", "subfolders", FolderQuery, FolderListing, "runner")
MAKE_FOLDER = Method("site", "make_folder", NewFolder, SavedPath, "runner")
UPLOAD = Method("site", "upload", Upload, SavedPath, "runner")

PROVIDERS = Method("site", "providers", Empty, Providers, "runner")
ADD_KEY = Method("site", "add_key", NewKey, Empty, "runner")
ADD_ENDPOINT = Method("site", "add_endpoint", NewEndpoint, Empty, "runner")
EDIT_ENDPOINT = Method("site", "edit_endpoint", NewEndpoint, Empty, "runner")
ENDPOINT_MODELS = Method("site", "endpoint_models", EndpointQuery, EndpointModels, "runner")
REMOVE_PROVIDER = Method("site", "remove_provider", ProviderName, Empty, "runner")
TRUST = Method("site", "trust", FolderQuery, Trust, "runner")
DECIDE_TRUST = Method("site", "decide_trust", TrustDecision, Trust, "runner")
RETIRE = Method("service", "retire", FolderQuery, Empty, "runner")
"""End the agents that work in or below a folder: idle ones now, the others once they are idle."""
