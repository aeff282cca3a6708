"""The lock that keeps two pi processes off one session file.

A lease cannot do this: a long outage expires it while pi runs on. The lock is a sidecar file that
its holder removes when pi has ended well, so one that is there but free marks a dead runner.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from pibus_proto.wire import Message, encode


class Holder(Message):
    file: str = ""
    tag: str = msgspec.field(default="", name="mark")
    """That of the holder's pi."""
    pid: int = 0
    pipes: str = ""
    """Their folder. A terminal's pi has none."""
    work: tuple[str, ...] = ()
    """The tags of the run and the shell commands under way."""

    @property
    def tags(self) -> list[str]:
        """Of the processes that pibus ends if the work is cut off."""
        is_terminal = self.pid and not self.pipes
        return [self.tag, *self.work] if self.tag and not is_terminal else []


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor
        self.previous = read_holder(path)

    @classmethod
    def take(cls, folder: Path, key: str) -> Self | None:
        """Return None if another process has it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / key
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return None
            if os.fstat(descriptor).st_nlink:
                return cls(path, descriptor)
            os.close(descriptor)  # its last holder removed it just now

    def record(self, holder: Holder) -> None:
        data = encode(holder)
        with suppress(OSError):  # on a full disk the lock itself still holds
            os.pwrite(self._descriptor, data, 0)
            os.ftruncate(self._descriptor, len(data))

    def release(self, ended_well: bool) -> None:
        if ended_well:
            self.path.unlink(missing_ok=True)
        os.close(self._descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def read_holder(path: Path) -> Holder:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Holder)
    except (FileNotFoundError, msgspec.DecodeError):
        return Holder()  # nobody has written to it yet
