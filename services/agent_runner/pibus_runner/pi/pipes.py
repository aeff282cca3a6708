"""A pi's input and output as named pipes.

pi has each open for both reading and writing, so it notices nothing when its runner ends. Its
output waits in the pipe, and the next runner opens the same names.
"""

import asyncio
import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

_PREFIX = "pibus-pi-"
_NAMES = ("in", "out", "err")
_ABANDONED_SECONDS = 60


@contextmanager
def made() -> Iterator[tuple["Pipes", list[int]]]:
    """New pipes in a private folder: the runner's ends, and those to start pi with."""
    folder, descriptors = tempfile.mkdtemp(prefix=_PREFIX), []
    try:
        for name in _NAMES:
            os.mkfifo(Path(folder, name), 0o600)
            descriptors.append(os.open(Path(folder, name), os.O_RDWR))
        yield Pipes(folder), descriptors
    except OSError:
        shutil.rmtree(folder)
        raise
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def are_in_use(folder: str | Path) -> bool:
    try:
        os.close(os.open(Path(folder, "in"), os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def remove_abandoned() -> None:
    """Those of a pi that ended with no runner to see it."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # another user's, or another runner was quicker
            is_old = folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS
            if is_old and folder.lstat().st_uid == os.getuid() and not are_in_use(folder):
                shutil.rmtree(folder)


class _Reader(asyncio.Protocol):
    def __init__(self, receive: Callable[[bytes], None]) -> None:
        self.ended = asyncio.Event()
        self._receive = receive

    def data_received(self, data: bytes) -> None:
        self._receive(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


class Pipes:
    """The runner's ends. They are opened before pi can end, or its output would go with it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        modes = (os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)
        self._files = [
            io.FileIO(os.open(Path(folder, name), mode | os.O_NONBLOCK), "w" if mode else "r")
            for name, mode in zip(_NAMES, modes, strict=True)
        ]
        self._readers: list[_Reader] = []
        self._outputs: list[asyncio.ReadTransport] = []
        self._input: asyncio.WriteTransport | None = None
        self._early = b""
        self._paused = False

    async def connect(self, *receivers: Callable[[bytes], None]) -> None:
        loop = asyncio.get_running_loop()
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, self._files[0])
        self.write(self._early)
        for file, receive in zip(self._files[1:], receivers, strict=True):
            transport, reader = await loop.connect_read_pipe(partial(_Reader, receive), file)
            self._outputs.append(transport)
            self._readers.append(reader)

    async def ended(self) -> None:
        """Return when nobody can write to them any more, and all has been read."""
        for reader in self._readers:
            await reader.ended.wait()

    def write(self, data: bytes) -> None:
        if self._input is None:
            self._early += data
        elif not self._input.is_closing():
            self._input.write(data)

    def pause(self, paused: bool) -> None:
        if paused != self._paused and self._outputs and not self._outputs[0].is_closing():
            output = self._outputs[0]
            self._paused = paused
            output.pause_reading() if paused else output.resume_reading()

    def remove(self) -> None:
        if self._input and not self._input.is_closing():
            self._input.abort()
        for output in self._outputs:
            output.close()
        shutil.rmtree(self.folder, ignore_errors=True)
