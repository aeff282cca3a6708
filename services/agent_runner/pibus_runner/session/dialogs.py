"""Extensions' open questions in a session, each with the pi that waits for its answer."""

import asyncio
from collections.abc import Callable

from pibus_proto.log.events import Event
from pibus_proto.records import DialogsUpdate
from pibus_proto.wire import encode, now_ms, with_field
from pibus_runner.pi.process import Pi
from pibus_runner.pi.responses import cancellation


class Dialogs:
    def __init__(self, append: Callable[[bytes], None], changed: Callable[[], None]) -> None:
        self._append = append
        self._changed = changed
        self._open: dict[str, Pi] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def open(self, pi: Pi, event: Event, line: bytes) -> None:
        self._open[event.id] = pi
        self._append(with_field(line, "at", now_ms()))
        # pi lets a dialog time out without a word.
        if isinstance(event.timeout, int | float) and event.timeout > 0:
            loop = asyncio.get_running_loop()
            loop.call_later(event.timeout / 1000, self.answer, event.id, cancellation(event.id))
        self._changed()

    def answer(self, id_: object, answer: bytes) -> None:
        """The first answer closes the dialog for everyone; later ones find it gone."""
        if isinstance(id_, str) and id_ in self._open:
            self._open.pop(id_).write(answer)
            self._append(encode(DialogsUpdate(list(self._open))))
            self._changed()

    def cancel_all(self) -> None:
        for id_ in list(self._open):
            self.answer(id_, cancellation(id_))
