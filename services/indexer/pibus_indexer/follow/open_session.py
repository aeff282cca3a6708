"""One session, as its file was at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass

from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.follow.disk import SLICE_BYTES, OpenFile
from pibus_indexer.format.entries import Entry, clean, parse
from pibus_indexer.format.reader import repair
from pibus_indexer.format.tree import NONE, BranchRanges, Tree
from pibus_proto.errors import Refusal


@dataclass(slots=True)
class OpenSession:
    """The tree may have grown since, so `indexed.count` says where the session ends."""

    path: str
    key: str
    indexed: IndexedFile
    tree: Tree
    file: OpenFile

    @property
    def leaf(self) -> int:
        """Where pi would resume."""
        return self.indexed.count - 1

    def number(self, entry_id: str) -> int:
        if (number := self.tree.search(entry_id)) == NONE:
            raise Refusal("not_found", f"The session has no entry {entry_id!r}.", "no_entry")
        return number

    def branch(self, leaf_id: str | None) -> BranchRanges:
        return self.tree.branch(self.number(leaf_id) if leaf_id else self.leaf)

    def line(self, number: int) -> bytes:
        """An entry as JSON that every parser reads."""
        return clean(self._repaired(number))

    def entry(self, number: int) -> Entry:
        return parse(self._repaired(number))

    def lines(self, branch: BranchRanges) -> Iterator[tuple[int, bytes]]:
        """Yield numbers and entries, which still need `clean`, reading neighbours together."""
        tree = self.tree
        starts, sizes, flaws = tree.starts, tree.sizes, tree.flaws
        for run in branch.runs:
            end = starts[run[-1]] + sizes[run[-1]]
            data, base = b"", 0
            for number in run:
                at, size = starts[number] - base, sizes[number]
                if at + size > len(data):
                    base, at = starts[number], 0
                    data = self.file.read(base, max(size, min(SLICE_BYTES, end - base)))
                line = data[at : at + size]
                yield number, repair(line, tree, number) if flaws[number] else line.strip()

    def joined(self, run: range) -> bytes:
        """Entries with commas between them. They still need `clean`."""
        tree, first, last = self.tree, run[0], run[-1]
        size = tree.starts[last] + tree.sizes[last] - tree.starts[first]
        is_sound = tree.flaws.count(0, first, run.stop) == len(run)
        if is_sound and size == sum(tree.sizes[first : run.stop]):  # no other line lies between
            return self.file.read(tree.starts[first], size).rstrip().replace(b"\n", b",")
        return b",".join(line for _, line in self.lines(BranchRanges([run])))

    def _repaired(self, number: int) -> bytes:
        line = self.file.read(self.tree.starts[number], self.tree.sizes[number])
        return repair(line, self.tree, number)
