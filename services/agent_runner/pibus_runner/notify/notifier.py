"""Telling the user what this runner's agents did, whether or not a page is open.

A session has one runner, so each mark is set once and each push is sent once.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from pibus_proto import subjects
from pibus_proto.api import index_api
from pibus_proto.api.devices_api import Attention
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_proto.notices import AgentChanged
from pibus_proto.wire import Message
from pibus_runner.notify.push import Push
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log
from pibus_runtime.site.attention import AttentionStore, after_change, news_in

_SEEN_WITHIN_SECONDS = 2.0
_RETRY_SECONDS = 0.5
_TITLE_SECONDS = 1.0
_TITLE_CHARACTERS = 120
_LAST_WRITES_SECONDS = 2.0


class _Removed(Message):
    """Of `SessionsChanged`, without the cost of decoding its rows."""

    site: str
    removed: list[str]


async def _time_to_see() -> None:
    """A page that shows the session marks it as read meanwhile, and so no phone buzzes."""
    await asyncio.sleep(_SEEN_WITHIN_SECONDS)


class Notifier:
    def __init__(self, bus: Bus, site: str, push: Push) -> None:
        self._bus = bus
        self._site = site
        self._push = push
        self._marks = AttentionStore(bus)
        self._jobs: asyncio.Queue[Callable[[], Awaitable[object]]] = asyncio.Queue()

    async def start(self) -> None:
        await self._bus.listen(subjects.notice("sessions_changed"), _Removed, self._forget)
        self._jobs.put_nowait(self._forget_missing)
        self._bus.tasks.spawn(self._work())

    def note(self, notice: AgentChanged) -> None:
        self._jobs.put_nowait(partial(self._mark, notice))

    async def finish(self) -> None:
        """Store the marks of the runs that a shutdown has interrupted."""
        try:
            await asyncio.wait_for(
                self._jobs.join(), _LAST_WRITES_SECONDS if self._bus.nats.is_connected else 0.01
            )
        except TimeoutError:
            log.warning("some unread marks were not stored")

    async def _work(self) -> None:
        """One job at a time keeps a session's marks in order, also across an outage."""
        while True:
            job = await self._jobs.get()
            try:
                await retry(job, BUS_ERRORS, pause=_RETRY_SECONDS)
            except Exception:
                log.exception("a mark was not stored")  # and those after it still are
            self._jobs.task_done()

    async def _mark(self, notice: AgentChanged) -> None:
        is_news = news_in(notice) is not None
        title = await self._title(notice) if is_news else ""
        mark = await self._marks.update(notice.key, lambda old: after_change(old, notice, title))
        if mark and is_news:
            self._bus.tasks.spawn(self._push_unless_seen(mark))

    async def _title(self, notice: AgentChanged) -> str:
        query = FileQuery(notice.file)
        try:
            row = await self._bus.call(index_api.ROW, self._site, query, _TITLE_SECONDS)
        except Refusal:
            return ""  # The project's name has to do.
        return row.title[:_TITLE_CHARACTERS]

    async def _push_unless_seen(self, mark: Attention) -> None:
        async def is_unread() -> bool:
            return await self._marks.get(mark.key) == mark

        await _time_to_see()
        await self._push.send(mark, is_unread)

    def _forget(self, notice: _Removed) -> None:
        if notice.site == self._site:
            for key in notice.removed:
                self._jobs.put_nowait(partial(self._marks.update, key, lambda _: None))

    async def _forget_missing(self) -> None:
        for mark in await self._marks.of_site(self._site):
            if mark.reason != "waiting" and not Path(mark.file).exists():
                await self._marks.update(mark.key, lambda _: None)
