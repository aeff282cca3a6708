"""A client's place in a session."""

from typing import Self
from urllib.parse import quote, unquote

import msgspec


class Cursor(msgspec.Struct, frozen=True, array_like=True):
    """Covers the log up to `position` and the file's branch up to the entry `leaf`.

    Each ownership of a session has its own `epoch`, because positions come again when a store
    loses its end. A cursor read with history has no epoch: it covers entries alone.
    """

    epoch: str = ""
    position: int = 0
    leaf: str = ""

    def __str__(self) -> str:
        return f"{self.epoch}.{self.position}.{quote(self.leaf, safe='')}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError` for text that is no cursor."""
        epoch, position, leaf = text.split(".", 2)
        return cls(epoch, int(position), unquote(leaf))
