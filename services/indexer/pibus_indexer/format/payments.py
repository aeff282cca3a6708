"""What a session's model calls cost, packed by quarter of an hour and model."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

from pibus_indexer.format.entries import Charge, Entry

QUARTER_MS = 900_000
"""Every time zone's days begin on a quarter of an hour."""
WIDTH = 6
"""Numbers for each payment: what its copies share, the four kinds of tokens, and the cost."""


def _numbers() -> "array[float]":
    return array("d")


class Payments:
    def __init__(self) -> None:
        self.groups: dict[tuple[int, str], array[float]] = defaultdict(_numbers)

    def add(self, charged: Iterable[tuple[Entry, Charge, int]]) -> None:
        """Entries with their charges and times."""
        groups = self.groups
        for entry, charge, at in charged:
            cost = charge.cost.total if charge.cost else 0
            if not (
                cost or charge.input or charge.output or charge.cache_read or charge.cache_write
            ):
                continue
            model = ""
            if (said := entry.message) and said.role == "assistant":
                model = f"{said.provider}/{said.response_model or said.model}"
            elif entry.type == "usage":
                model = f"{entry.provider}/{entry.model}"
            name = crc32(entry.id.encode()) * QUARTER_MS + at % QUARTER_MS  # exact as a float
            groups[at // QUARTER_MS, model].fromlist(
                [name, charge.input, charge.output, charge.cache_read, charge.cache_write, cost]
            )


def sums(payments: "array[float]") -> list[float]:
    """How many there are, and their tokens of each kind and their cost."""
    return [len(payments) // WIDTH, *(sum(payments[column::WIDTH]) for column in range(1, WIDTH))]
