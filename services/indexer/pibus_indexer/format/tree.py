"""Where a session's entries are in its file, and how they hang together.

Entries are numbered in the file's order. Nearly every entry's parent is the entry before it, so
only the exceptions are kept, and a branch is a few runs of numbers however long it is.

As in pi, an id means the last entry that has it, and a parent may stand later in the file.
"""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, count
from operator import add

import msgspec

NONE = -1
_SEPARATOR = b"\xff"  # occurs in no UTF-8 text
_SEARCHES_BEFORE_A_TABLE = 64


class Kind(IntEnum):
    OTHER = 0
    USER = 1
    ASSISTANT = 2
    SYSTEM = 3
    MESSAGE = 4
    """Of any other role, or an extension's."""
    MODEL = 5
    THINKING = 6
    COMPACTION = 7
    BRANCH_SUMMARY = 8
    LABEL = 9
    CONTEXT_EDIT = 10
    NAME = 11


class Columns(msgspec.Struct, array_like=True):
    """A stretch of a tree's entries, for storage."""

    starts: bytes
    sizes: bytes
    kinds: bytes
    flaws: bytes
    id_ends: bytes
    ids: bytes


class Links(msgspec.Struct, array_like=True):
    jumps: dict[int, str | None] = {}
    """The parent's id, for entries that do not simply follow the one before."""
    targets: dict[str, int] = {}
    """The entry that each of those ids means so far."""


class BranchRanges:
    """The entries from a root to a leaf."""

    def __init__(self, runs: list[range]) -> None:
        self.runs = runs
        self.leaf = runs[-1][-1] if runs else NONE
        self._starts = list(accumulate(map(len, runs), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def index(self, entry: int) -> int | None:
        for run, start in zip(self.runs, self._starts, strict=False):
            if entry in run:
                return start + entry - run.start
        return None

    def part(self, start: int, stop: int) -> "BranchRanges":
        pairs = zip(self.runs, self._starts, strict=False)
        runs = (run[max(start - at, 0) : max(stop - at, 0)] for run, at in pairs)
        return BranchRanges([run for run in runs if run])

    def __iter__(self) -> Iterator[int]:
        for run in self.runs:
            yield from run


class Tree:
    def __init__(self, links: Links | None = None) -> None:
        self.starts = array("q")
        self.sizes = array("I")
        self.kinds = bytearray()
        self.flaws = bytearray()
        self.links = links or Links()
        self._id_ends = array("I")
        self._ids = bytearray(_SEPARATOR)
        self._cuts = sorted(self.links.jumps)
        # A table of ids takes five times the memory of all the rest, so it lasts for one reading.
        self._table: dict[str, int] | None = None if links else {}
        self._searches = 0

    def __len__(self) -> int:
        return len(self.kinds)

    def extend(
        self,
        names: list[str],
        parents: list[str | None],
        start: int,
        sizes: list[int],
        kinds: bytes,
        flaws: bytearray,
    ) -> None:
        """Add entries that lie one after the other in the file, from byte `start` on."""
        first = len(self)
        if self._table is None and len(names) > _SEARCHES_BEFORE_A_TABLE:
            self._make_table()
        numbers = dict(zip(names, count(first)))
        # Usually they are a chain of new ids, and only the first can be an exception.
        if (
            self._table is not None
            and parents[1:] == names[:-1]
            and len(numbers) == len(names)
            and self._table.keys().isdisjoint(names)
            and self.links.targets.keys().isdisjoint(names)
        ):
            self._link(first, names[0], parents[0])
            if parents[0] in numbers:
                self.links.targets[parents[0]] = numbers[parents[0]]
            self._name(numbers)
        else:
            for number, name, parent in zip(count(first), names, parents):
                self._link(number, name, parent)
                self._name({name: number})
        self.starts.extend(accumulate(sizes[:-1], initial=start))
        self.sizes.extend(sizes)
        self.kinds += kinds
        self.flaws += flaws

    def adopt(self, missing: str) -> None:
        """Let the last entry stand in for one that was on a line that cannot be read."""
        self.links.targets[missing] = len(self) - 1

    def rest(self) -> None:
        """Free what only adding many entries needs."""
        self._table, self._searches = None, 0

    def find(self, name: str) -> int:
        if self._table is None:
            self._searches += 1
            if self._searches < _SEARCHES_BEFORE_A_TABLE:
                return self.search(name)
            return self._make_table().get(name, NONE)
        return self._table.get(name, NONE)

    def search(self, name: str) -> int:
        """Find one id, at the cost of the distance from the file's end."""
        at = self._ids.rfind(_SEPARATOR + name.encode() + _SEPARATOR)
        return NONE if at < 0 else bisect_left(self._id_ends, at + 1)

    def id(self, number: int) -> str:
        if number == NONE:
            return ""
        return self._ids[self._id_start(number) : self._id_ends[number]].decode()

    def parent(self, number: int) -> int:
        if number not in self.links.jumps:
            return number - 1
        name = self.links.jumps[number]
        return self.links.targets[name] if name else NONE

    def climb(self, number: int) -> Iterator[range]:
        """Yield the runs from an entry up to its root. A cycle ends where it would repeat."""
        tops: dict[int, int] = {}
        while number != NONE:
            start = self._cuts[bisect_right(self._cuts, number) - 1]
            if start in tops:
                if number > tops[start]:
                    yield range(tops[start] + 1, number + 1)
                return
            tops[start] = number
            yield range(start, number + 1)
            number = self.parent(start)

    def branch(self, leaf: int) -> BranchRanges:
        return BranchRanges(list(self.climb(leaf))[::-1])

    def between(self, after: int, leaf: int) -> BranchRanges | None:
        """The entries that follow `after` up to `leaf`, or None if it is not on that branch."""
        runs: list[range] = []
        for run in self.climb(leaf):
            if after in run:
                runs.append(range(after + 1, run.stop))
                break
            runs.append(run)
        else:
            if after != NONE:
                return None
        return BranchRanges([run for run in reversed(runs) if run])

    def newest_leaf(self, number: int) -> int:
        """The last entry in the file that descends from this one."""
        first = bisect_right(self._cuts, number)
        stops = [*self._cuts[first:], len(self)]
        below = bytearray(len(self))
        below[number : stops[0]] = b"\1" * (stops[0] - number)
        for start, stop in zip(stops, stops[1:], strict=False):  # noqa: RUF007
            if (parent := self.parent(start)) != NONE and below[parent]:
                below[start:stop] = b"\1" * (stop - start)
        return below.rfind(1)

    def last(self, branch: BranchRanges, *kinds: Kind) -> int:
        for run in reversed(branch.runs):
            found = max(self.kinds.rfind(kind, run.start, run.stop) for kind in kinds)
            if found != NONE:
                return found
        return NONE

    def count(self, branch: BranchRanges, *kinds: Kind) -> int:
        return sum(self.kinds.count(k, run.start, run.stop) for run in branch.runs for k in kinds)

    def select(self, branch: BranchRanges, *kinds: Kind) -> Iterator[tuple[int, int]]:
        """Yield the index in the branch and the number of each entry of these kinds."""
        wanted = bytes(kind in kinds for kind in range(256))
        index = 0
        for run in branch.runs:
            matches = self.kinds[run.start : run.stop].translate(wanted)
            at = NONE
            while (at := matches.find(1, at + 1)) != NONE:
                yield index + at, run.start + at
            index += len(run)

    def columns(self, start: int, stop: int) -> Columns:
        id_ends = self._id_ends[start:stop]
        return Columns(
            self.starts[start:stop].tobytes(),
            self.sizes[start:stop].tobytes(),
            bytes(self.kinds[start:stop]),
            bytes(self.flaws[start:stop]),
            id_ends.tobytes(),
            bytes(self._ids[self._id_start(start) : id_ends[-1] + 1]),
        )

    def restore(self, columns: Columns) -> None:
        """Append stored entries to a tree that was made with their links."""
        self.starts.frombytes(columns.starts)
        self.sizes.frombytes(columns.sizes)
        self.kinds += columns.kinds
        self.flaws += columns.flaws
        self._id_ends.frombytes(columns.id_ends)
        self._ids += columns.ids

    def _id_start(self, number: int) -> int:
        return self._id_ends[number - 1] + 1 if number else 1

    def _make_table(self) -> dict[str, int]:
        self._table = dict(zip(map(bytearray.decode, self._ids.split(_SEPARATOR)[1:-1]), count()))
        return self._table

    def _name(self, numbers: dict[str, int]) -> None:
        if self._table is not None:
            self._table.update(numbers)
        names = [*map(str.encode, numbers)]
        self._id_ends.extend(map(add, accumulate(map(len, names)), count(len(self._ids))))
        self._ids += _SEPARATOR.join(names) + _SEPARATOR

    def _link(self, number: int, name: str, parent: str | None) -> None:
        twin = self.find(name)
        if parent != self.id(number - 1) or parent == name or not number:
            self._jump(number, parent)
        if twin != NONE and twin + 1 < number and twin + 1 not in self.links.jumps:
            self._jump(twin + 1, name)
        if name in self.links.targets:
            self.links.targets[name] = number

    def _jump(self, number: int, parent: str | None) -> None:
        self.links.jumps[number] = parent
        insort(self._cuts, number)
        if parent and parent not in self.links.targets:
            self.links.targets[parent] = self.find(parent)
