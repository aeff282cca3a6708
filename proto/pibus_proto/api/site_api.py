"""What a site answers about its disk and the files on it."""

from typing import Any

import msgspec

from pibus_proto.api.methods import Empty, Method
from pibus_proto.wire import Message


class FileQuery(Message):
    file: str


class SessionRef(Message):
    """A session, on disk or reserved. `file` and `cwd` are resolved paths."""

    site: str
    key: str
    file: str
    cwd: str


class SiteConfig(Message):
    home: str
    server_cwd: str


class FolderQuery(Message):
    path: str = ""


class Folder(Message):
    path: str


class BranchQuery(Message):
    """Asks for the entries after `after` on the branch that ends at `leaf`.

    An empty `after` is the root. Without `leaf`, the branch ends at the file's last entry.
    """

    file: str
    after: str
    leaf: str | None = None
    max_bytes: int = 2**31


class Branch(Message):
    """`entries` is None if `after` is not on that branch, or they are more than `max_bytes`."""

    entries: list[msgspec.Raw] | None


class SavedState(Message):
    """What `get_state` can say of a session without pi."""

    session_id: str
    session_name: str | None
    model: dict[str, Any] | None
    """`provider`, `id` and `name` of the active branch's model."""
    thinking_level: str
    message_count: int
    leaf_id: str


_EITHER = "runner or indexer"
LOCATE = Method("site", "locate", FileQuery, SessionRef, _EITHER)
PROBE = Method("site", "probe", FolderQuery, Empty, _EITHER)
"""Refused unless the folder is in the store's `.pibus`: the asker then sees the same store."""
CONFIG = Method("site", "config", Empty, SiteConfig, _EITHER)
CHECK_FOLDER = Method("site", "check_folder", FolderQuery, Folder, _EITHER)

# Both read what is new in the file first, and refuse with `not_found` if there is no file.
BRANCH = Method("site", "branch", BranchQuery, Branch, "indexer")
SAVED_STATE = Method("site", "saved_state", FileQuery, SavedState, "indexer")
