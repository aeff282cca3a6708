"""What an indexer says of all its sessions: lists, usage and search.

Times are Unix milliseconds, costs US dollars. docs/http.md describes the routes that pass these on.
"""

from typing import Literal

import msgspec

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.site_api import FileQuery
from pibus_proto.notices import Activity, Announcement
from pibus_proto.wire import Message

QUERY_CHARACTERS = 1000
NAME_CHARACTERS = 500
MOST_HITS = 1000

Stage = Literal["titles", "counts", "done"]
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
    project: str = ""
    """`cwd`, or for a worktree the same folder in the checkout. Empty in the trash of 0.1.0."""
    subagent_of: str | None = None
    """The file of the session that this one works for."""


class ListQuery(Message):
    cwd: str | None = None
    """None is every project, and empty the default one. A project includes its worktrees."""
    limit: int | None = None
    cursor: str | None = None
    archived: Archived = "exclude"
    pinned: bool | None = None
    subagents_of: str | None = None
    """List this file's subagents, which no other list has."""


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
    worktrees: list[str] = msgspec.field(default_factory=list)
    """The other folders that its sessions are in."""


class ProjectList(Message):
    scan: Scan
    projects: list[Project]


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
    project: str
    model: str


class Usage(Message):
    """`days`, `models` and `projects` are `rows` summed by day, model and project."""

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

        return cls(scan, summed(rows), by("day"), by("model"), by("project"), rows)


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


LIST = Method("site", "list", ListQuery, SessionList, "indexer")
PROJECTS = Method("site", "projects", Empty, ProjectList, "indexer")
ROW = Method("site", "row", FileQuery, SessionRow, "indexer")
USAGE = Method("site", "usage", UsageQuery, Usage, "indexer")
SEARCH = Method("site", "search", SearchQuery, Hits, "indexer")
