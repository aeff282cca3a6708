"""What the bridge, the runner and the compactor tell each other about compaction."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from pibus_proto.api.methods import Method
from pibus_proto.wire import Message

MOST_EVENTS = 100
"""In one answer about diagnostics."""

_TimerMs = Annotated[int, Meta(ge=1, le=2**31 - 1)]


class Config(Message):
    """`pi-press.json`."""

    precompute_mode: Literal["off", "threshold", "threshold-and-manual"] = "threshold"
    commit_at: Literal["turn", "settled"] = "turn"
    soft_threshold_percent: Annotated[float, Meta(ge=0, le=100)] = 80
    task_timeout_ms: _TimerMs = 300_000
    summary_reserve_tokens: Annotated[int, Meta(ge=0, le=2**31)] | None = None
    """By default it follows the window."""
    hook_wait_timeout_ms: _TimerMs = 1000
    diagnostics_persistence: Literal["sqlite", "memory"] = "sqlite"
    diagnostics_retention_days: Annotated[int, Meta(ge=1, le=36_500)] = 30
    diagnostics_max_database_mib: Annotated[int, Meta(ge=1, le=2**20)] = msgspec.field(
        default=64, name="diagnosticsMaxDatabaseMiB"
    )


class Row(Message, array_like=True):
    """An entry that the model is sent, without its content."""

    id: str
    role: str
    tokens: int
    at: int
    calls: int = 0


class ContextOutline(Message, kw_only=True):
    """A session's context as it is with its newest checkpoint."""

    model: str
    window: int
    hard_limit: int
    enabled: bool = True
    """This and the next two are pi's own compaction settings."""
    reserve_tokens: int
    keep_recent_tokens: int
    tokens: int
    rows: list[Row]
    """What no summary covers."""
    basis: str = ""
    """Names the summary that `rows` follow."""
    compacted_at: int = 0
    checkpoint: Literal["ready", "applied", "unfit"] | None = None
    cramped: bool = False
    """pi's own prompt and the reserve leave no room for a conversation."""
    summarizing: bool = False
    running: bool = False
    urgent: bool = False
    """pi has reached its own threshold, and waits for the decision."""


class Plan(Message):
    basis: str
    through: str
    """The last entry to summarize."""
    min_tail: int = 0
    """How many tokens must follow it before the checkpoint is used."""


Phase = Literal[
    "watching", "summarizing", "ready", "applied", "unfit", "failed",
    "off", "cramped", "pi_press", "offline",  # why no summary is made
]  # fmt: skip


class CompactionStatus(Message):
    """The `state_update` named `compaction`. Sizes are in tokens, and 0 if not known."""

    phase: Phase
    window: int = 0
    start_at: int = 0
    """Where a background summary starts, at the present speed."""
    pi_threshold: int = 0


Kind = Literal["planned", "started", "ready", "failed", "applied", "committed", "void", "native"]
Reason = Literal[
    "soft_threshold", "growth",  # why a summary is planned
    "error", "empty", "cut_off", "timeout", "cancelled", "void",  # why it gave no checkpoint
    "threshold", "hard_limit", "overflow", "manual",  # why pi had to compact
]  # fmt: skip


class DiagnosticEvent(Message, omit_defaults=True):
    """Diagnostics. No field can hold what was said."""

    kind: Kind
    reason: Reason | None = None
    numbers: dict[str, int] = msgspec.field(default_factory=dict)
    id: str = ""
    at: int = 0
    session: str = ""
    """The id in the session's header."""
    model: str = ""


class Failures(Message):
    """Summaries that failed since the last that did not."""

    count: int = 0
    last_at: int = 0


class Situation(Message):
    """All that a decision needs, so that any compactor can make it."""

    config: Config
    outline: ContextOutline
    failures: Failures
    now: int
    """By the clock of the rows."""
    events: Sequence[DiagnosticEvent] = ()
    """What has happened since a compactor last answered."""


class Decision(Message):
    status: CompactionStatus
    plan: Plan | None = None
    why: DiagnosticEvent | None = None


class EventQuery(Message):
    session: str | None = None
    last: Annotated[int, Meta(ge=1, le=MOST_EVENTS)] = 20


class Events(Message):
    events: list[DiagnosticEvent]
    """Oldest first."""


ANY_COMPACTOR = "compactor"
DECIDE = Method("service", "decide", Situation, Decision, "compactor")
DIAGNOSTICS = Method("service", "diagnostics", EventQuery, Events, "compactor")
