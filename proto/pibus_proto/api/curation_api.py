"""What users do with saved sessions: rename, pin, archive, delete and restore them."""

from typing import Annotated

import msgspec

from pibus_proto.api.index_api import NAME_CHARACTERS, SessionRow
from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.site_api import FileQuery
from pibus_proto.notices import Announcement
from pibus_proto.wire import Message


class Rename(Message):
    file: str
    name: Annotated[str, msgspec.Meta(max_length=NAME_CHARACTERS)]
    site: str | None = None


class MarkRequest(Message):
    """None leaves a mark as it is."""

    file: str
    pinned: bool | None = None
    archived: bool | None = None
    site: str | None = None


class TrashItem(Message):
    id: str
    deleted_at: int
    session: SessionRow


class TrashList(Message):
    items: list[TrashItem]


class Erased(Message):
    vacated: str | None
    """The session's path, unless another session has it now."""


class TrashRequest(Message):
    id: str
    site: str | None = None


class MarksChanged(Announcement, tag="marks_changed"):
    """The row follows in `sessions_changed`."""

    site: str
    key: str
    pinned: bool
    archived: bool


class TrashChanged(Announcement, tag="trash_changed"):
    site: str


MARK = Method("site", "mark", MarkRequest, SessionRow, "indexer")
DISCARD = Method("site", "discard", FileQuery, TrashItem, "indexer")
TRASH = Method("site", "trash", Empty, TrashList, "indexer")
RESTORE = Method("site", "restore", TrashRequest, SessionRow, "indexer")
ERASE = Method("site", "erase", TrashRequest, Erased, "indexer")
