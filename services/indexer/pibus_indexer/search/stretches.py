"""What the index keeps of a stretch of entries, so that a search can rule it out unread.

What is searched by default is a ninth of a session, and is kept as text. The rest would be too
much, so for all of it there is only a Bloom filter of every four bytes in a row within a word.
"""

from bisect import bisect_left
from collections.abc import Sequence

import msgspec

from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.format.entries import parse
from pibus_indexer.format.tree import BranchRanges
from pibus_indexer.pace import Pace
from pibus_indexer.search.passages import ON_REQUEST, passages
from pibus_indexer.search.words import fold, tidy

STRETCH_BYTES = 256 * 2**10
_GRAM_BYTES = 4
_STEP_BYTES = 8 * 2**10
_LEAST_FILTER_BYTES = 512


class Stretch(msgspec.Struct, gc=False):
    """The entries from number `first` up to `stop`, and the span of their times."""

    first: int
    stop: int
    earliest: int
    latest: int


class Extract(msgspec.Struct):
    generation: str
    stretch: Stretch
    bloom: bytes
    text: bytes
    """Folded, with one line for each entry."""


async def extract(session: OpenSession, first: int, pace: Pace) -> Extract:
    starts, header = session.tree.starts, session.indexed.summary.header
    assert header
    stop = bisect_left(starts, starts[first] + STRETCH_BYTES, first, session.indexed.count)
    times, lines, words = [], [], set[bytes]()
    for _, line in session.lines(BranchRanges([range(first, stop)])):
        entry, usual = parse(line), []
        for kind, text in passages(entry):
            folded = fold(tidy(text)).encode()
            words.update(folded.split())
            if kind not in ON_REQUEST:
                usual.append(folded)
        times.append(header.time_of(entry))
        lines.append(b"\t".join(usual))
        await pace.step()
    stretch = Stretch(first, stop, min(times), max(times))
    bloom = await _bloom(b" ".join(words), pace)
    return Extract(session.indexed.generation, stretch, bloom, b"\n".join(lines))


def grams(text: bytes) -> list[int]:
    """Every four bytes in a row, as a number."""
    found: list[int] = []
    for shift in range(_GRAM_BYTES):
        part = memoryview(text)[shift:]
        found += part[: len(part) - len(part) % _GRAM_BYTES].cast("I").tolist()
    return found


def may_hold(bloom: bytes, wanted: Sequence[int]) -> bool:
    slots = len(bloom) * 8 - 1
    return all(bloom[gram % slots >> 3] >> gram % slots % 8 & 1 for gram in wanted)


async def _bloom(words: bytes, pace: Pace) -> bytes:
    size = _LEAST_FILTER_BYTES + len(words) // 16  # which leaves about two bits in three clear
    slots = size * 8 - 1  # odd, so that all four bytes count
    digits, one = bytearray(b"0") * slots, ord("1")
    for start in range(0, len(words), _STEP_BYTES):
        for gram in grams(words[start : start + _STEP_BYTES + _GRAM_BYTES - 1]):
            digits[gram % slots] = one
        await pace.step()
    return int(digits[::-1], 2).to_bytes(size, "little")
