"""What a terminal has printed lately: enough to restore its screen. No I/O."""

import re
from collections import deque
from dataclasses import dataclass
from itertools import islice

from pibus_proto.api.terminals_api import Printed

KEPT_BYTES = 512 * 2**10
BATCH_BYTES = 16 * 2**10
_PIECE_BYTES = 16  # counted for each piece, which bounds how many there are
_ANSWER_SECONDS = 5.0
"""A program that asked its terminal something longer ago would take the answer for keys."""

_MODE = re.compile(
    rb"\x1b(?:\[\?(\d{1,4}(?:;\d{1,4}){0,15})([hl])|([=>])|(\[[\d;]{0,9}r)|(c|\[!p))"
)
_UNFINISHED = re.compile(
    rb"(?:\x1b(?:\[[0-?]*[ -/]*|[\]P_][^\a\x1b]*\x1b?|[ -/]*)"
    rb"|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_UNFINISHED_BYTES = 512


@dataclass(frozen=True, slots=True)
class _Piece:
    data: bytes
    size: tuple[int, int]
    at: float


class Scrollback:
    """A position counts pieces, each of which is one read of the terminal or one change of size."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.start = 0
        self._pieces = deque[_Piece]()
        self._bytes = 0
        self._handed = 0
        self._modes: dict[bytes, bytes] = {}
        """What the dropped output has switched on or off, such as the alternate screen."""
        self._unfinished = b""
        """The end of the dropped output, if it lies within a character or a sequence."""

    @property
    def end(self) -> int:
        return self.start + len(self._pieces)

    @property
    def is_ahead(self) -> bool:
        """Whether even the quickest reader has a full batch to fetch."""
        unread = 0
        for piece in islice(reversed(self._pieces), self.end - self._handed):
            if (unread := unread + len(piece.data)) >= BATCH_BYTES:
                return True
        return False

    def add(self, data: bytes, now: float) -> None:
        self._pieces.append(_Piece(data, self.size, now))
        self._bytes += len(data) + _PIECE_BYTES
        while self._bytes > KEPT_BYTES:
            self._drop()

    def resize(self, size: tuple[int, int], now: float) -> None:
        self.size = size
        self.add(b"", now)

    def read(self, after: int | None, now: float) -> Printed:
        position = after if after is not None and self.start <= after <= self.end else self.start
        reset = position != after
        batch = bytearray(b"".join(self._modes.values()) + self._unfinished if reset else b"")

        def kind(at: int, piece: _Piece) -> tuple[tuple[int, int], bool]:
            return piece.size, at >= self._handed and piece.at > now - _ANSWER_SECONDS

        at_start = self._pieces[position - self.start] if position < self.end else None
        size, first = kind(position, at_start) if at_start else (self.size, False)
        for piece in islice(self._pieces, position - self.start, None):
            if len(batch) >= BATCH_BYTES or kind(position, piece) != (size, first):
                break
            batch += piece.data
            position += 1
        self._handed = max(self._handed, position)
        return Printed(position, bytes(batch), *size, reset, first, more=position < self.end)

    def _drop(self) -> None:
        piece = self._pieces.popleft()
        self.start += 1
        self._bytes -= len(piece.data) + _PIECE_BYTES
        data = self._unfinished + piece.data
        cut = _UNFINISHED.search(data, max(0, len(data) - _UNFINISHED_BYTES))
        self._unfinished = cut[0] if cut else b""
        for found in _MODE.finditer(data):
            numbers, state, keypad, margins, _ = found.groups()
            if numbers:
                for number in numbers.split(b";"):
                    self._set(number, b"\x1b[?%b%b" % (number, state))
            elif keypad or margins:
                self._set(b"keypad" if keypad else b"margins", found[0])
            else:
                self._modes.clear()

    def _set(self, name: bytes, sequence: bytes) -> None:
        self._modes.pop(name, None)  # their order matters
        self._modes[name] = sequence
