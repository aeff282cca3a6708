"""Noticing that something besides our pi has written to a session's file. pi has no lock."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from pibus_proto.wire import Message, decode


class _Line(Message):
    type: Any = ""
    id: Any = ""


_line = msgspec.json.Decoder(_Line)


class FileWatch:
    def __init__(self, file: Path) -> None:
        self.ours: set[str] = set()
        """Entries that our pi wrote and that have not been read back yet."""
        self._file = file
        self._turn = asyncio.Lock()
        self._inode, self._offset = self._stat()

    async def others_wrote(self, catch_up: Callable[[], Awaitable[None]]) -> bool:
        """`catch_up` returns when `ours` has all that our pi has written."""
        async with self._turn:
            if (appended := await asyncio.to_thread(self._read_new)) is None:
                return True
            if appended - self.ours:
                await catch_up()
            foreign = appended - self.ours
            self.ours -= appended
            return bool(foreign)

    def _read_new(self) -> set[str] | None:
        """The ids of the entries appended since the last call. None: the file was replaced."""
        inode, size = self._stat()
        if size < self._offset or self._inode not in (0, inode):
            return None
        self._inode = inode
        ids: set[str] = set()
        if size > self._offset:
            with self._file.open("rb") as file:
                file.seek(self._offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._offset += len(line)
                    try:
                        entry = decode(_line, line)
                    except msgspec.DecodeError:
                        continue  # not an entry to pi either
                    if entry.type != "session":
                        ids.add(str(entry.id))
        return ids

    def _stat(self) -> tuple[int, int]:
        try:
            status = self._file.stat()
        except FileNotFoundError:
            return 0, 0
        return status.st_ino, status.st_size
