"""What pi writes to its standard error: warnings about settings and models, and its last words."""

import re
from collections.abc import Callable

_KEPT_BYTES = 2000
_KEPT_WARNINGS = 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_WARNING = re.compile(r"^(?:Warning|Error): (.+)", re.MULTILINE)


class Warnings:
    def __init__(self) -> None:
        self.given: list[str] = []
        self._listener: Callable[[str], object] = lambda _: None
        self._tail = self._line = b""

    @property
    def last_words(self) -> str:
        return _text(self._tail).strip()

    def listen(self, listener: Callable[[str], object]) -> None:
        """It is told the earlier ones too, and takes the place of any other listener."""
        self._listener = listener
        for warning in self.given:
            listener(warning)

    def receive(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_KEPT_BYTES:]
        lines, _, rest = (self._line + data).rpartition(b"\n")
        self._line = rest[:_KEPT_BYTES]
        for warning in _WARNING.findall(_text(lines)):
            if warning not in self.given and len(self.given) < _KEPT_WARNINGS:
                self.given.append(warning)
                self._listener(warning)


def _text(data: bytes) -> str:
    return _COLOUR.sub("", data.decode(errors="replace"))
