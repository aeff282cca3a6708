"""What an indexer says of one session: its entries, its tree and its downloads."""

import re
from typing import Any, Literal

import msgspec

from pibus_proto.api.index_api import ModelName, SessionRow
from pibus_proto.api.methods import Method
from pibus_proto.wire import Message


class HistoryQuery(Message):
    """At most one of `before`, `after` and `around` is set; with none, the page is the newest."""

    file: str
    limit: int | None = None
    before: str | None = None
    after: str | None = None
    around: str | None = None
    leaf: str | None = None
    light: bool = False


class SkippedLine(Message):
    line: int
    reason: str
    cuts_context: bool = False
    """The next entry's parent was on this line, so pi's model sees only what follows it."""


class HistoryHead(Message):
    site: str
    key: str
    file: str
    cwd: str
    header: dict[str, Any] | None
    session: SessionRow | None
    model: ModelName | None
    thinking_level: str
    leaf_id: str
    """The last entry of the branch that this page is from."""
    active: bool
    """That entry is the one from which pi would resume."""
    total: int
    start: int
    """The page begins at this index of the branch's `total` entries."""
    has_before: bool
    has_after: bool
    cursor: str | None
    """Set when the page ends at the branch's end."""
    skipped: list[SkippedLine]
    skipped_count: int


class History(HistoryHead):
    entries: list[dict[str, Any]]


class Omitted(Message):
    """The `omitted` field of a light entry whose text was cut. `url` has the whole entry."""

    bytes: int
    url: str


class ExportQuery(Message):
    file: str
    format: Literal["jsonl", "markdown"]
    leaf: str | None = None


class Piece(Message):
    """A part of a long reply: bytes of the file, or indexes of the branch up to `leaf`."""

    file: str
    generation: str
    form: Literal["full", "light", "markdown", "jsonl"]
    leaf: int
    start: int
    stop: int
    is_last: bool = True


class EntryQuery(Message):
    """With `digest`, an entry that has other content by now is not found."""

    file: str
    entry: str
    digest: str | None = None
    block: int = 0


class Picture(Message):
    mime_type: str
    data: bytes


class TreeQuery(Message):
    file: str
    brief: bool = False
    internal: bool = True
    """False leaves out settings and bookkeeping, and so the branches that have nothing else."""


class TreeNode(Message):
    id: str
    parent_id: str | None
    """The nearest ancestor among the nodes."""
    type: str
    role: str | None
    text: str
    label: str | None
    at: int
    active: bool
    """It is on the branch that pi would resume."""
    hidden: int
    """How many entries between it and `parent_id` a brief tree leaves out."""


class SessionTree(Message):
    """A flat list, in the file's order, because a chain can be deeper than any parser's stack."""

    site: str
    key: str
    leaf_id: str
    nodes: list[TreeNode]


class OutlineQuery(Message):
    file: str
    leaf: str | None = None


class Turn(Message):
    id: str
    kind: Literal["prompt", "compaction"]
    index: int
    """Its place in the branch, as `History.start` counts."""
    text: str
    at: int


class BranchOutline(Message):
    site: str
    key: str
    leaf_id: str
    total: int
    turns: list[Turn]


TREE = Method("site", "tree", TreeQuery, SessionTree, "indexer")
OUTLINE = Method("site", "outline", OutlineQuery, BranchOutline, "indexer")
ENTRY = Method("site", "entry", EntryQuery, msgspec.Raw, "indexer")
PICTURE = Method("site", "picture", EntryQuery, Picture, "indexer")

# These two answer with a line that lists the later pieces, then bytes to pass on unread.
HISTORY = Method("site", "history", HistoryQuery, msgspec.Raw, "indexer")
EXPORT = Method("site", "download", ExportQuery, msgspec.Raw, "indexer")

MORE = Method("site", "more", Piece, msgspec.Raw, "indexer")


def number_in(id_: str) -> int | None:
    """An entry without an id, as in a version 1 file, is named by its number. Return that."""
    match = re.fullmatch(r"n-([0-9]{1,9})", id_)
    return int(match[1]) if match else None
