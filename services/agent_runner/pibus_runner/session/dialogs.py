"""Extensions' open questions in a session, each with the pi that waits for its answer."""

import asyncio
from collections.abc import Callable

from pibus_proto.log.events import Event
from pibus_proto.records import DialogsUpdate
from pibus_proto.wire import encode, now_ms, with_field
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.responses import cancellation
from pibus_runner.session.life import Life
from pibus_runner.session.life_cycle import Hold, Release, Take


class Dialogs:
    def __init__(self, append: Callable[[bytes], None], life: Life) -> None:
        self._append = append
        self._life = life
        self._open: dict[str, Connection] = {}

    def open(self, pi: Connection, event: Event, line: bytes) -> None:
        self._open[event.id] = pi
        self._append(with_field(line, "at", now_ms()))
        # pi lets a dialog time out without a word.
        if isinstance(event.timeout, int | float) and event.timeout > 0:
            loop = asyncio.get_running_loop()
            loop.call_later(event.timeout / 1000, self.answer, event.id, cancellation(event.id))
        self._life.apply(Take(Hold.QUESTION))

    def answer(self, id_: object, answer: bytes) -> None:
        """The first answer closes the dialog for everyone; later ones find it gone."""
        if isinstance(id_, str) and id_ in self._open:
            self._open.pop(id_).write(answer)
            self._append(encode(DialogsUpdate(list(self._open))))
            self._life.apply(Release(Hold.QUESTION))

    def cancel_all(self) -> None:
        for id_ in list(self._open):
            self.answer(id_, cancellation(id_))
