"""Warnings and errors that must outlast the start of a run, which clears a client's notices."""

import time
from collections.abc import Callable
from typing import Literal

from pibus_proto.log.fold import NOTICES_KEPT
from pibus_proto.records import Notice
from pibus_proto.wire import encode

_READING_SECONDS = 3.0
_FALLBACK = "Could not restore model "
"""pi's warnings have no code, and a client needs one to drop this when a model is chosen."""


class StandingNotices:
    """Each is repeated in every run until the user, with it on screen, has written again."""

    def __init__(self, append: Callable[[bytes], None]) -> None:
        self._append = append
        self._unseen: dict[bytes, float | Literal["repeated"]] = {}
        """When each was added. One that a run has repeated has had its time on screen."""
        self._warned: set[str] = set()

    def add(self, line: bytes) -> None:
        self._append(line)
        self._unseen = dict([*self._unseen.items(), (line, time.monotonic())][-NOTICES_KEPT:])

    def warn_once(self, code: str, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.add(encode(Notice("warning", code, text)))

    def warn_of_pi(self, text: str) -> None:
        self.warn_once("model_not_restored" if text.startswith(_FALLBACK) else "pi_warning", text)

    def run_started(self) -> None:
        for line in self._unseen:
            self._append(line)
        self._unseen = dict.fromkeys(self._unseen, "repeated")

    def user_wrote(self) -> None:
        too_new = time.monotonic() - _READING_SECONDS
        self._unseen = {
            line: at for line, at in self._unseen.items() if at != "repeated" and at > too_new
        }
