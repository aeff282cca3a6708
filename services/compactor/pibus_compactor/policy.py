"""When to summarize, and how much. Pure: a session's phase follows from its situation alone.

    watching --plan--> summarizing --> ready --> applied --commit--> watching
                           |             |          '--plan--> summarizing (a refresh)
                           v             v
                         failed        unfit --pi compacts--> watching

Only `watching`, `ready` and `applied` lead to a plan. `failed` becomes `watching` after a pause.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pibus_compactor import growth
from pibus_proto.compaction import (
    CompactionStatus,
    ContextOutline,
    Decision,
    DiagnosticEvent,
    Phase,
    Plan,
    Reason,
    Row,
    Situation,
)

KEEP_TOKENS = 10_000
LEAST_GAIN_TOKENS = 2048
"""About a summary's own size. Those of a small window are shorter."""

_PI_KEEP_TOKENS = 20_000
_UNMEASURED_MS = (2000, 30_000)  # the quickest and the slowest that a first summary may be
_SMALL_WINDOW = 65_536
_SLACK = 1.2
_SLACK_MS = 300
_EARLY_SHARE = 0.45
_PAUSE_MS = 60_000
_MOST_DOUBLINGS = 5
_MAY_PLAN = ("watching", "ready", "applied")


@dataclass(frozen=True)
class _Start:
    tokens: int
    reason: Reason
    tail: int
    """To leave out of the summary."""
    least_gain: int


def decide(situation: Situation, times_ms: Sequence[int]) -> Decision:
    """`times_ms` are how long the model's last summaries took."""
    outline, phase = situation.outline, phase_of(situation)
    threshold = outline.window - outline.reserve_tokens
    rate = growth.tokens_per_second(
        outline.rows, outline.compacted_at, 2 * max(times_ms or _UNMEASURED_MS)
    )
    start = _start(situation, rate, times_ms)
    percent = outline.window // 100 or 1  # in whole steps, or each turn would announce a change
    shown = 0 if phase in ("off", "cramped") else max(0, start.tokens) // percent * percent
    status = CompactionStatus(phase, outline.window, shown, threshold if outline.enabled else 0)
    if phase not in _MAY_PLAN or (outline.tokens < start.tokens and not outline.urgent):
        return Decision(status)

    cut = min(cuts(outline.rows), key=lambda cut: _miss(cut[1], start.tail), default=None)
    if cut is None:
        return Decision(status)
    last, tail = cut
    gain = sum(row.tokens for row in outline.rows) - tail
    if gain < start.least_gain or outline.tokens - gain + _summary(outline) > outline.hard_limit:
        return Decision(status)
    keep = _keep(outline)
    plan = Plan(outline.basis, last.id, keep * 4 // 5 if start.tail < keep else 0)
    numbers = {"tokens": outline.tokens, "startAt": start.tokens, "gain": gain, "tail": tail}
    numbers |= {"tokensPerSecond": round(rate), "summaryMs": max(times_ms, default=0)}
    return Decision(status, plan, DiagnosticEvent("planned", start.reason, numbers))


def phase_of(situation: Situation) -> Phase:
    outline, failures = situation.outline, situation.failures
    if situation.config.precompute_mode == "off" or not outline.enabled or outline.window <= 0:
        return "off"
    if outline.cramped:
        return "cramped"
    if outline.summarizing:
        return "summarizing"
    if failures.count:
        pause = _PAUSE_MS << min(failures.count - 1, _MOST_DOUBLINGS)
        if outline.urgent or situation.now < failures.last_at + pause:
            return "failed"
    return outline.checkpoint or "watching"


def cuts(rows: Sequence[Row]) -> Iterator[tuple[Row, int]]:
    """Each row after which no tool call lacks its result, with the tokens that follow it."""
    tail = sum(row.tokens for row in rows)
    unanswered = 0
    for index, row in enumerate(rows, 1):
        tail -= row.tokens
        unanswered = unanswered - 1 if row.role == "toolResult" else row.calls
        if index < len(rows):
            if rows[index].role != "toolResult":
                yield row, tail
        elif row.role == "toolResult" and not unanswered:  # a prompt stays until it is answered
            yield row, tail


def _miss(tail: int, wanted: int) -> float:
    return abs(tail - wanted) if tail or not wanted else float("inf")


def _summary(outline: ContextOutline) -> int:
    return min(LEAST_GAIN_TOKENS, outline.window // 16)


def _keep(outline: ContextOutline) -> int:
    """Outside the two defaults, pi's `keepRecentTokens` is the user's or a small window's."""
    theirs = outline.keep_recent_tokens
    return KEEP_TOKENS if KEEP_TOKENS <= theirs <= _PI_KEEP_TOKENS else max(theirs, 1)


def _start(situation: Situation, rate: float, times_ms: Sequence[int]) -> _Start:
    outline, keep = situation.outline, _keep(situation.outline)
    threshold = outline.window - outline.reserve_tokens
    soft = int(outline.window * situation.config.soft_threshold_percent / 100)
    soft = min(soft, threshold - outline.window // 50)
    least_gain = max(_summary(outline), soft // 5)
    latest = _Start(soft, "threshold" if outline.urgent else "soft_threshold", keep, least_gain)
    if outline.urgent or not outline.running:
        return latest

    quickest, slowest = (min(times_ms), max(times_ms)) if times_ms else _UNMEASURED_MS
    fixed = outline.tokens - sum(row.tokens for row in outline.rows)
    room = threshold - fixed
    # If the context fills faster than a summary is written, the agent waits for every summary.
    # Then few large ones cost least. A small window's summary is cheap enough to find that out.
    if rate * quickest / 1000 >= room and (times_ms or outline.window >= _SMALL_WINDOW):
        return latest

    # What arrives while the summary is written is recent too, and counts towards the tail.
    arriving = min(rate * quickest / 1000, threshold - outline.tokens) if times_ms else 0
    tail = max(0, keep - max(0, int(arriving)))
    in_time = threshold - growth.turn_tokens(outline.rows)
    in_time -= int(rate * (slowest * _SLACK + _SLACK_MS) / 1000)
    # Two summaries in a row free at most the room together, so smaller ones gain no time.
    early = max(in_time, fixed + tail + int(_EARLY_SHARE * (room - tail)))
    return _Start(early, "growth", tail, least_gain) if early < soft else latest
