"""A tool's progress, at a cost that follows what the tool prints.

Each of pi's updates repeats the output so far, ten times a second. An update is logged whole only
as often as a budget allows, which grows with time and with new text. In between, the text that it
adds is logged as `tool_output`.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pibus_proto.log.events import tool_text
from pibus_proto.records import ToolOutputDelta
from pibus_proto.wire import encode

_SMALL_BYTES = 1024
_FIRST_BYTES = 32 * 2**10
_BYTES_PER_SECOND = 1024
_BYTES_PER_APPENDED = 0.5
_BYTES_PER_REPLACED = 3
"""Text that no delta can carry. A truncated update has it twice, and escapes add to that."""
_ANCHOR_CHARACTERS = 256
_ANCHORS_TRIED = 8


def appended(old: str, new: str) -> str | None:
    """What follows `old` in `new`, which may have lost the start of it. None if it does not."""
    if new.startswith(old):
        return new[len(old) :]
    anchor, end = old[-_ANCHOR_CHARACTERS:], len(new)
    for _ in range(_ANCHORS_TRIED):
        if (found := new.rfind(anchor, 0, end)) < 0:
            break
        end = found + len(anchor)
        if old.endswith(new[:end]):
            return new[end:]
        end -= 1
    return None


@dataclass
class _Progress:
    shown: str | None = None
    """The end of the text that clients have."""
    latest: str = ""
    budget: float = _FIRST_BYTES
    at: float = field(default_factory=time.monotonic)
    timer: asyncio.TimerHandle | None = None


class ToolProgress:
    def __init__(self, append: Callable[[bytes], None]) -> None:
        self._append = append
        self._calls: dict[str, _Progress] = {}

    def update(self, id_: str, line: bytes) -> None:
        call = self._calls.setdefault(id_, _Progress())
        text = tool_text(line)
        added = None if call.shown is None else appended(call.shown, text)
        if added is None:
            new_lines = set(text.split("\n")) - set(call.latest.split("\n"))
            call.budget += _BYTES_PER_REPLACED * sum(len(each.encode()) + 1 for each in new_lines)
        else:
            call.budget += _BYTES_PER_APPENDED * len(added)
        call.latest = text
        if not self._log_whole(call, line) and added:
            call.shown = text
            self._append(encode(ToolOutputDelta(id_, added)))

    def end(self, id_: str | None = None) -> None:
        """Of one call, or with None of all."""
        for each in list(self._calls) if id_ is None else [id_]:
            if (call := self._calls.pop(each, None)) and call.timer:
                call.timer.cancel()

    def _log_whole(self, call: _Progress, line: bytes) -> bool:
        """Now, or else as soon as the budget allows."""
        if call.timer:
            call.timer.cancel()
        now = time.monotonic()
        call.budget, call.at = call.budget + (now - call.at) * _BYTES_PER_SECOND, now
        cost = len(line) if len(line) > _SMALL_BYTES and call.shown is not None else 0
        if cost > call.budget:
            wait = (cost - call.budget + 1) / _BYTES_PER_SECOND
            call.timer = asyncio.get_running_loop().call_later(wait, self._log_whole, call, line)
            return False
        call.budget, call.shown = call.budget - cost, call.latest
        self._append(line)
        return True
