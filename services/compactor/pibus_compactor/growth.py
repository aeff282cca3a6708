"""How fast a context grows, from the sizes and times of its entries."""

from collections.abc import Sequence
from itertools import pairwise

from pibus_proto.compaction import Row

_LEAST_MS = 1000  # one quick answer is not a speed
_RECENT_TURNS = 5


def tokens_per_second(rows: Sequence[Row], compacted_at: int, horizon_ms: float) -> float:
    """The faster of the last `horizon_ms` and of the whole, leaving out pauses."""
    tokens = elapsed = 0
    recent = None
    for row, before in pairwise(reversed(rows)):
        gap = max(0, row.at - before.at)
        user_was_away = row.role == "user" and gap > horizon_ms
        if user_was_away or before.at <= compacted_at < row.at:
            continue
        tokens, elapsed = tokens + row.tokens, elapsed + gap
        if recent is None and elapsed >= max(horizon_ms, _LEAST_MS):
            recent = tokens / elapsed
    return 1000 * max(recent or 0, tokens / max(elapsed, _LEAST_MS))


def turn_tokens(rows: Sequence[Row]) -> int:
    """The largest of the last turns: decisions are made only between turns."""
    sizes = [0]
    for row in reversed(rows):
        sizes[-1] += row.tokens
        if row.role != "toolResult":
            if len(sizes) == _RECENT_TURNS:
                break
            sizes.append(0)
    return max(sizes)
