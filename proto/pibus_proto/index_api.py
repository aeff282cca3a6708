"""What an indexer answers and announces. Times are Unix milliseconds, costs US dollars.

docs/http.md describes the routes that pass these on.
"""

from typing import Annotated, Any, Literal

import msgspec

from pibus_proto.methods import Empty, Method
from pibus_proto.notices import Activity, Announcement
from pibus_proto.site_api import FileQuery
from pibus_proto.wire import Message

QUERY_CHARACTERS = 1000
NAME_CHARACTERS = 500
MOST_HITS = 1000

Stage = Literal["titles", "counts", "search", "done"]
Archived = Literal["exclude", "include", "only"]
HitKind = Literal["title", "prompt", "answer", "command", "path", "summary", "thinking", "output"]


class Scan(Message):
    """How far the index is: `done` of `total` files have passed `stage`."""

    stage: Stage
    done: int
    total: int
    unreachable: list[str] = msgspec.field(default_factory=list)
    """Sites whose indexer did not answer, and which are left out."""


class ModelName(Message):
    provider: str
    id: str
    name: str


# Lists.


class SessionRow(Message):
    """Until `counted`, the count, model, tokens and cost are empty and the title may change."""

    site: str
    key: str
    file: str
    name: str
    """The file's name."""
    cwd: str
    id: str
    timestamp: str
    """The header's time, as pi wrote it."""
    updated_at: int
    title: str
    """The session's name, or else the start of its first prompt."""
    named: bool
    first_user: str
    message_count: int
    model: ModelName | None
    tokens: int
    cost: float
    parent: str | None
    """The file that this session was forked from."""
    counted: bool
    pinned: bool = False
    archived: bool = False
    state: Activity = "stopped"


class ListQuery(Message):
    cwd: str | None = None
    """None is every project, and empty the default one."""
    limit: int | None = None
    cursor: str | None = None
    archived: Archived = "exclude"
    pinned: bool | None = None


class SessionList(Message):
    """Last updated first. `total` counts all pages, and `next` is the next one's `cursor`."""

    cwd: str | None
    total: int
    next: str | None
    scan: Scan
    sessions: list[SessionRow]


def list_position(row: SessionRow) -> str:
    """Sorts rows of any site by last activity, and so serves as the paging cursor."""
    return f"{row.updated_at:015}.{row.key}"


class Project(Message):
    site: str
    cwd: str
    name: str
    exists: bool
    session_count: int
    archived_count: int
    updated_at: int


class ProjectList(Message):
    scan: Scan
    projects: list[Project]


# One session.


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


class Rest(Message):
    """What is left of a long reply: bytes of the file, or indexes of the branch up to `leaf`."""

    file: str
    generation: str
    form: Literal["full", "light", "markdown", "jsonl"]
    leaf: int
    start: int
    stop: int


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


class Outline(Message):
    site: str
    key: str
    leaf_id: str
    total: int
    turns: list[Turn]


# Usage.


class UsageQuery(Message):
    cwd: str | None = None
    file: str | None = None
    since: str | None = None
    until: str | None = None
    """Days as YYYY-MM-DD in the time zone `tz`, both included."""
    tz: str = "UTC"


class Spend(Message):
    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    tokens: int = 0
    cost: float = 0


class UsageRow(Spend, kw_only=True):
    """`model` is `provider/id`, or empty for tools and summaries, where pi records none."""

    site: str
    day: str
    cwd: str
    model: str


class Usage(Message):
    """`days`, `models` and `projects` are `rows` summed by day, model and `cwd`."""

    scan: Scan
    total: Spend
    days: dict[str, Spend]
    models: dict[str, Spend]
    projects: dict[str, Spend]
    rows: list[UsageRow]

    @classmethod
    def of(cls, scan: Scan, rows: list[UsageRow]) -> "Usage":
        def summed(some: list[UsageRow]) -> Spend:
            fields = Spend.__struct_fields__
            return Spend(*(sum(getattr(row, field) for row in some) for field in fields))

        def by(field: str) -> dict[str, Spend]:
            groups: dict[str, list[UsageRow]] = {}
            for row in rows:
                groups.setdefault(getattr(row, field), []).append(row)
            return {name: summed(groups[name]) for name in sorted(groups)}

        return cls(scan, summed(rows), by("day"), by("model"), by("cwd"), rows)


# Search.


class SearchQuery(Message):
    q: str
    cwd: str | None = None
    file: str | None = None
    tools: bool = False
    words: bool = False
    limit: int = 50
    cursor: str | None = None


class Hit(Message):
    site: str
    key: str
    file: str
    cwd: str
    title: str
    entry_id: str
    kind: HitKind
    at: int
    snippet: str
    parts: list[str]
    """The snippet in pieces, of which the second, the fourth and so on are matches."""
    position: str
    """Sorts hits of any site by time, and serves as the paging cursor."""


class Hits(Message):
    """Newest first. While `next` is set there may be more, even after a short page."""

    next: str | None
    scan: Scan
    hits: list[Hit]


# Changes.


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


class TrashRequest(Message):
    id: str
    site: str | None = None


# Notices.


class SessionsChanged(Announcement, tag="sessions_changed"):
    """Rows to put in the lists, and keys to take out. With `reload`, too many: read them again."""

    site: str
    sessions: list[SessionRow]
    removed: list[str]
    reload: bool


class ScanProgress(Announcement, tag="scan_progress"):
    site: str
    scan: Scan


class MarksChanged(Announcement, tag="marks_changed"):
    """The row follows in `sessions_changed`."""

    site: str
    key: str
    pinned: bool
    archived: bool


class TrashChanged(Announcement, tag="trash_changed"):
    site: str


LIST = Method("site", "list", ListQuery, SessionList, "indexer")
PROJECTS = Method("site", "projects", Empty, ProjectList, "indexer")
ROW = Method("site", "row", FileQuery, SessionRow, "indexer")
TREE = Method("site", "tree", TreeQuery, SessionTree, "indexer")
OUTLINE = Method("site", "outline", OutlineQuery, Outline, "indexer")
ENTRY = Method("site", "entry", EntryQuery, msgspec.Raw, "indexer")
PICTURE = Method("site", "picture", EntryQuery, Picture, "indexer")
USAGE = Method("site", "usage", UsageQuery, Usage, "indexer")
SEARCH = Method("site", "search", SearchQuery, Hits, "indexer")
MARK = Method("site", "mark", MarkRequest, SessionRow, "indexer")
DISCARD = Method("site", "discard", FileQuery, TrashItem, "indexer")
TRASH = Method("site", "trash", Empty, TrashList, "indexer")
RESTORE = Method("site", "restore", TrashRequest, SessionRow, "indexer")
ERASE = Method("site", "erase", TrashRequest, Empty, "indexer")

# These three answer with a piece: a line with a `Rest` or `null`, then bytes to pass on unread.
HISTORY = Method("site", "history", HistoryQuery, msgspec.Raw, "indexer")
EXPORT = Method("site", "download", ExportQuery, msgspec.Raw, "indexer")
MORE = Method("site", "more", Rest, msgspec.Raw, "indexer")
