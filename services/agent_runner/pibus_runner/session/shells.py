"""Users' shell commands, from their start until the file has them.

pi ends one with no event, and writes its entry only between runs.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from pibus_proto.records import Notice, Record, ShellEnd, ShellStart, ShellsUpdate
from pibus_proto.wire import now_ms
from pibus_runner.pi import responses
from pibus_runner.session.life import Life
from pibus_runner.session.life_cycle import Hold, Release, RunIs, Take

LIVE_OUTPUT_BYTES = 16 * 2**20
"""Catch-up holds a command's live output in memory, and `yes` has no end."""


@dataclass
class _Shell:
    command: str
    output_bytes: int = 0
    ended: bool = False
    holds: bool = True


class Shells:
    def __init__(self, emit: Callable[[Record], None], life: Life) -> None:
        self._life = life
        self._emit = emit
        self._open: dict[str, _Shell] = {}
        self.answered = asyncio.Event()
        """Set whenever pi has answered for a command."""

    @property
    def any_running(self) -> bool:
        return not all(shell.ended for shell in self._open.values())

    def start(self, id_: str, command: str, exclude_from_context: bool) -> None:
        if id_ not in self._open:
            self._emit(ShellStart(id_, command, exclude_from_context, now_ms()))
            self.keep_open(id_, command)

    def keep_open(self, id_: str, command: str) -> None:
        """For one that is in the log."""
        self._open[id_] = _Shell(command)
        self._life.apply(Take(Hold.SHELL))

    def admits(self, id_: str, size: int) -> bool:
        """Whether this much more output of the command goes to the log."""
        shell = self._open.get(id_)
        if shell is None or shell.output_bytes > LIVE_OUTPUT_BYTES:
            return False
        shell.output_bytes += size
        if shell.output_bytes > LIVE_OUTPUT_BYTES:
            text = "A shell command's live output is too long. Its end will be in the result."
            self._emit(Notice("warning", "too_large", text))
        return True

    def end(self, id_: str, response: bytes) -> None:
        self.answered.set()
        answer = responses.read(response)
        if id_ not in self._open:
            return
        if answer.success:
            self._open[id_].ended = True
            self._emit(ShellEnd(id_, msgspec.json.decode(answer.data, type=dict[str, Any])))
            if self._life.now.run is not RunIs.RUNNING:  # it is in pi's context, file or no file
                self._release(self._open[id_])
        else:
            self._emit(Notice("error", "shell_failed", answer.error))
            self._close(id_)

    def saved(self, command: object) -> None:
        same = [id_ for id_, shell in self._open.items() if shell.command == command]
        if same:
            self._close(same[0])

    def _close(self, id_: str) -> None:
        shell = self._open.pop(id_)
        self._emit(ShellsUpdate(list(self._open)))
        self._release(shell)

    def _release(self, shell: _Shell) -> None:
        if shell.holds:
            shell.holds = False
            self._life.apply(Release(Hold.SHELL))
