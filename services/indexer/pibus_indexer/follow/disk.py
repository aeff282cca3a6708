"""Session files on disk: opened for reading only, and never through a link.

Paths are strings, because path objects would double the time of a scan.
"""

import errno
import io
import os
import stat
import zlib
from collections.abc import Iterator
from typing import NamedTuple, Self

from pibus_proto.wire import MAX_RECORD_BYTES

SLICE_BYTES = 128 * 2**10
"""As much as is read and parsed between two turns of the event loop: under a millisecond."""

_SAMPLE_BYTES = 4096
_SUBAGENT_DEPTH = 16  # folders; a subagent of a subagent takes three more
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # a named pipe must not block the opening
GONE = frozenset({errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES, errno.ENAMETOOLONG})
"""The errors which mean that there is no file for us, and not that the disk is unwell."""


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class LongLine(NamedTuple):
    size: int
    whole: bool


def stamp_of(path: str) -> Stamp | None:
    try:
        return Stamp.of(os.lstat(path))
    except OSError:
        return None  # whoever opens it next finds out why


def is_session_name(path: str) -> bool:
    # A name that is not UTF-8 has surrogates here, and pi could not open it either.
    return path.endswith(".jsonl") and path.encode(errors="replace").decode() == path


def contents(folder: str) -> tuple[set[str], set[str]]:
    """The session files and the folders in a folder, leaving out links."""
    try:
        with os.scandir(folder) as listing:
            items = list(listing)
    except OSError as error:
        if error.errno not in GONE:
            raise
        return set(), set()
    return (
        {i.path for i in items if i.is_file(follow_symlinks=False) and is_session_name(i.path)},
        {i.path for i in items if i.is_dir(follow_symlinks=False)},
    )


def subagents_folder(file: str) -> str:
    return file.removesuffix(".jsonl")


def files_below(folder: str, depth: int = _SUBAGENT_DEPTH) -> set[str]:
    files, folders = contents(folder)
    return files.union(*(files_below(each, depth - 1) for each in folders if depth))


class OpenFile:
    def __init__(self, path: str) -> None:
        folder_path, name = os.path.split(path)
        folder = os.open(folder_path, _FLAGS | os.O_DIRECTORY)
        try:
            self._descriptor = os.open(name, _FLAGS, dir_fd=folder)
        finally:
            os.close(folder)
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            os.close(self._descriptor)
            raise FileNotFoundError(errno.ENOENT, "it is not a file", path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def stamp(self) -> Stamp:
        return Stamp.of(os.fstat(self._descriptor))

    def is_at(self, path: str) -> bool:
        return (stamp := stamp_of(path)) is not None and stamp.inode == self.stamp().inode

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)

    def fingerprint(self, size: int) -> int:
        """Sample both ends of the first `size` bytes. An edit between them moves the later end."""
        sample = min(size, _SAMPLE_BYTES)
        return zlib.crc32(self.read(size - sample, sample), zlib.crc32(self.read(0, sample)))

    def lines(
        self, start: int, stop: int, step: int = SLICE_BYTES
    ) -> Iterator[list[bytes] | LongLine]:
        """Yield lines in slices, and an empty slice for each step of the search for a long one."""
        while start < stop and (data := self.read(start, min(step, stop - start))):
            lines = io.BytesIO(data).readlines()
            end = start + len(data)
            if end < stop and not data.endswith(b"\n"):
                end -= len(lines.pop())
            if not lines:
                whole = False
                while not whole and (data := self.read(end, min(SLICE_BYTES, stop - end))):
                    whole = (newline := data.find(b"\n")) >= 0
                    end += newline + 1 if whole else len(data)
                    yield []
                if end - start > MAX_RECORD_BYTES:
                    yield LongLine(end - start, whole)
                    start = end
                    continue
                if not (line := self.read(start, end - start)):
                    return  # shortened meanwhile
                lines = [line]
            yield lines
            start = end
