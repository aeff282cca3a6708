"""Extensions' open questions in a session, each with the pi that waits for its answer."""

import asyncio
from collections.abc import Callable, Collection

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
        self._open: dict[str, tuple[Connection, object]] = {}

    def open(self, pi: Connection, event: Event, line: bytes) -> None:
        self._append(with_field(line, "at", now_ms()))
        self.keep_open(pi, event)

    def keep_open(self, pi: Connection, event: Event) -> None:
        """For one that is in the log."""
        self._open[event.id] = pi, event.title
        # pi lets a dialog time out without a word.
        if isinstance(event.timeout, int | float) and event.timeout > 0:
            loop = asyncio.get_running_loop()
            loop.call_later(event.timeout / 1000, self.cancel, event.id)
        self._life.apply(Take(Hold.QUESTION))

    def answer(self, id_: object, answer: bytes) -> None:
        """The first answer closes the dialog for everyone; later ones find it gone."""
        if isinstance(id_, str) and id_ in self._open:
            self._open.pop(id_)[0].write(answer)
            self._append(encode(DialogsUpdate(list(self._open))))
            self._life.apply(Release(Hold.QUESTION))

    def cancel(self, id_: str) -> None:
        self.answer(id_, cancellation(id_))

    def withdraw(self, title: str) -> None:
        """For an extension that no longer asks. Inside pi, nothing knows a dialog's id."""
        self.cancel(next((id_ for id_, (_, known) in self._open.items() if known == title), ""))

    def cancel_all(self, but: Collection[str] = ()) -> None:
        for id_ in [id_ for id_ in self._open if id_ not in but]:
            self.cancel(id_)
