"""Feeds a file to a reader. Run as a program, it does so for whole files, for `ReadingProcess`."""

import gc
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from pibus_indexer.follow.disk import LongLine, OpenFile, Stamp
from pibus_indexer.format.reader import Reader, Summary
from pibus_indexer.format.tree import Tree
from pibus_proto.wire import MAX_RECORD_BYTES

SIZE_BYTES = 8
"""Each answer starts with its size."""
_TOO_LONG = f"The line is longer than {MAX_RECORD_BYTES >> 20} MiB."


def read_on(file: OpenFile, size: int, reader: Reader) -> Iterator[None]:
    """Up to `size`, and yield after each slice."""
    for lines in file.lines(reader.summary.position, size):
        if isinstance(lines, LongLine):
            reader.skip(lines.size, lines.whole, _TOO_LONG)
        else:
            reader.feed(lines)
        if reader.summary.foreign:
            break
        yield
    reader.tree.rest()


def _read_whole(path: str, stamp: Stamp) -> Reader | None:
    with suppress(OSError), OpenFile(path) as file:
        if file.stamp() == stamp:
            list(read_on(file, stamp.size, reader := Reader(Summary(), Tree())))
            return reader
    return None


if __name__ == "__main__":
    gc.disable()  # Reading makes no cycles.
    for request in sys.stdin.buffer:
        answer = pickle.dumps(_read_whole(*msgspec.json.decode(request, type=tuple[str, Stamp])))
        sys.stdout.buffer.write(len(answer).to_bytes(SIZE_BYTES) + answer)
        sys.stdout.buffer.flush()
