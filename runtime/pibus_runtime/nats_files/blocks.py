"""A stream's block file: messages one after another, as nats-server 2.9 and later write them.

Each is its size, sequence, time and subject's length, then the subject, the headers with their
length if there are any, the data and a checksum.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pibus_runtime.nats_files.checksum import checksum

_HEAD = struct.Struct("<IQQH")
_SUM_BYTES = 8
_LEAST_BYTES = _HEAD.size + _SUM_BYTES
_HAS_HEADERS = 1 << 31
_ERASED = 1 << 63
_TOMBSTONE = 1 << 62
"""From 2.10, a note that the earlier message with this sequence was removed."""


def stream_folders(store: Path) -> list[Path]:
    return sorted(store.glob("jetstream/*/streams/*/"))


class StoredMessage(NamedTuple):
    start: int
    stop: int
    sequence: int
    """0 for a tombstone."""
    subject: bytes
    """Empty for a tombstone and for an erased message."""
    body: int
    """Where the headers or the data begin."""


class BlockFile:
    def __init__(self, path: Path, data: bytes) -> None:
        self.data = data
        self._name = f"{path.parent.parent.name}-{path.stem}"

    def messages(self) -> Iterator[StoredMessage]:
        """All but the damaged ones. Only those that look as if zeroed are worth a checksum."""
        data, at, in_step = self.data, 0, True
        while at < len(data):
            message = self._message_at(at)
            if message and in_step and not self._has_zeros(message):
                yield message
            elif message and self.is_sound(message):
                in_step = True
                yield message
            else:
                at, in_step = at + 1, False
                continue
            at = message.stop

    def is_sound(self, message: StoredMessage) -> bool:
        start, stop, _, subject, body = message
        summed = self.data[start + 4 : start + 20] + subject + self.data[body : stop - _SUM_BYTES]
        return checksum(self._name, summed) == self.data[stop - _SUM_BYTES : stop]

    def erased(self, sequence: int, size: int = _LEAST_BYTES) -> bytes:
        """What the server itself leaves of a message that it is told to erase."""
        head, filler = _HEAD.pack(size, sequence | _ERASED, 0, 0), b" " * (size - _LEAST_BYTES)
        return head + filler + checksum(self._name, head[4:20] + filler)

    def _has_zeros(self, message: StoredMessage) -> bool:
        """pibus stores only text."""
        _, stop, _, _, body = message
        return not self.data[stop - 1] or self.data.find(0, body, stop - _SUM_BYTES) >= 0

    def _message_at(self, start: int) -> StoredMessage | None:
        if start + _LEAST_BYTES > len(self.data):
            return None
        size, sequence, _, length = _HEAD.unpack_from(self.data, start)
        stop, named = start + (size & ~_HAS_HEADERS), start + _HEAD.size + length
        body = named + (4 if size & _HAS_HEADERS else 0)
        number = sequence & ~(_ERASED | _TOMBSTONE)
        if not body + _SUM_BYTES <= stop <= len(self.data) or number >> 40:
            return None
        subject = self.data[start + _HEAD.size : named]
        if 0 in subject or not (subject or sequence > number):
            return None
        return StoredMessage(start, stop, 0 if sequence & _TOMBSTONE else number, subject, body)
