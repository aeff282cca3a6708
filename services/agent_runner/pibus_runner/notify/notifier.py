"""Telling the user what this runner's agents did, whether or not a page is open.

A session has one runner, so each piece of news is stored once and each push is sent once.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pibus_proto import subjects
from pibus_proto.api import index_api, site_api
from pibus_proto.api.devices_api import Attention, AttentionChanged
from pibus_proto.api.site_api import BranchQuery, FileQuery
from pibus_proto.api.workspace_api import FILE_STEPS, ChangesQuery, FileSteps
from pibus_proto.errors import Refusal
from pibus_proto.log.saved import Saved
from pibus_proto.notices import AgentChanged
from pibus_proto.wire import Message
from pibus_runner.notify import gist
from pibus_runner.notify.apprise_channels import AppriseChannels
from pibus_runner.notify.push import Push
from pibus_runner.session.log_writer import Fenced, LogWriter
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.preferences import PreferenceStore
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log
from pibus_runtime.site.attention import AttentionStore, after_change, news_in

_SEEN_WITHIN_SECONDS = 2.0
_RETRY_SECONDS = 0.5
_LOOK_UP_SECONDS = 1.0
_RUN_BYTES = 32 * 2**20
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
    def __init__(self, bus: Bus, site: str) -> None:
        self.push = Push(bus)
        self.apprise = AppriseChannels(bus, site)
        self._bus = bus
        self._site = site
        self.preferences = PreferenceStore(bus)
        self._attention = AttentionStore(bus)
        self._jobs: asyncio.Queue[Callable[[], Awaitable[object]]] = asyncio.Queue()

    async def start(self) -> None:
        await self._bus.listen(subjects.notice("sessions_changed"), _Removed, self._forget)
        changed = subjects.notice("attention_changed")
        await self._bus.listen(changed, AttentionChanged, self._withdraw)
        self._jobs.put_nowait(self._forget_missing)
        self._bus.tasks.spawn(self._work())

    def note(self, notice: AgentChanged, writer: LogWriter | None = None) -> None:
        self._jobs.put_nowait(partial(self._store, notice, writer))

    async def finish(self) -> None:
        """Store the news of the runs that a shutdown has interrupted."""
        try:
            await asyncio.wait_for(
                self._jobs.join(), _LAST_WRITES_SECONDS if self._bus.nats.is_connected else 0.01
            )
        except TimeoutError:
            log.warning("some news was not stored")

    async def _work(self) -> None:
        """One job at a time keeps a session's news in order, also across an outage."""
        while True:
            job = await self._jobs.get()
            try:
                await retry(job, BUS_ERRORS, pause=_RETRY_SECONDS)
            except Exception:
                log.exception("news was not stored")  # and what follows it still is
            self._jobs.task_done()

    async def _store(self, notice: AgentChanged, writer: LogWriter | None) -> None:
        if not (news_in(notice) and (news := after_change(None, notice))):
            await self._attention.update(notice.key, lambda old: after_change(old, notice))
            return
        title, news = await asyncio.gather(self._title(notice), self._with_gist(news, writer))
        news.title = title
        await self._attention.update(notice.key, lambda _: news)
        self._bus.tasks.spawn(self._tell_unless_seen(news))

    async def _title(self, notice: AgentChanged) -> str:
        query = FileQuery(notice.file)
        try:
            row = await self._bus.call(index_api.ROW, self._site, query, _LOOK_UP_SECONDS)
        except Refusal:
            return ""  # The project's name has to do.
        return row.title[:_TITLE_CHARACTERS]

    async def _with_gist(self, news: Attention, writer: LogWriter | None) -> Attention:
        """A run is read from its file, so it may also be one that a dead runner left."""
        if writer is None:
            return news
        with suppress(Fenced, TimeoutError):
            await asyncio.wait_for(writer.stored(), _LOOK_UP_SECONDS)
        if news.reason == "waiting":
            return replace(news, text=gist.question_in(writer.folded))
        query = BranchQuery(news.file, writer.folded.run_leaf, max_bytes=_RUN_BYTES)
        try:
            branch = await self._bus.call(site_api.BRANCH, self._site, query, _LOOK_UP_SECONDS)
            if not branch.entries:
                return news
            return await asyncio.to_thread(_with_run, news, branch.entries, await self._steps(news))
        except (Refusal, msgspec.DecodeError, RecursionError):
            return news

    async def _steps(self, news: Attention) -> FileSteps | None:
        query = ChangesQuery(news.cwd, file=news.file)
        with suppress(Refusal):
            return await self._bus.call(FILE_STEPS, self._site, query, _LOOK_UP_SECONDS)
        return None

    async def _tell_unless_seen(self, stored: Attention) -> None:
        async def is_unread() -> bool:
            return await self._attention.get(stored.key) == stored

        await _time_to_see()
        is_private = (await retry(self.preferences.read, BUS_ERRORS)).private_notices
        private = replace(stored, title="", file="", cwd="", text="", report=None)
        news = private if is_private else stored
        await asyncio.gather(self.push.send(news, is_unread), self.apprise.send(news, is_unread))

    def _withdraw(self, notice: AttentionChanged) -> None:
        if not (notice.attention and notice.attention.unread):
            self._bus.tasks.spawn(self.push.withdraw(notice.key))

    def _forget(self, notice: _Removed) -> None:
        if notice.site == self._site:
            for key in notice.removed:
                self._jobs.put_nowait(partial(self._attention.update, key, lambda _: None))

    async def _forget_missing(self) -> None:
        for stored in await self._attention.of_site(self._site):
            if stored.reason != "waiting" and not Path(stored.file).exists():
                await self._attention.update(stored.key, lambda _: None)


def _with_run(news: Attention, entries: list[msgspec.Raw], steps: FileSteps | None) -> Attention:
    run = [Saved.parse(entry) for entry in entries]
    report = gist.report_of(run, None if news.reason == "interrupted" else news.at, steps)
    return replace(news, text=gist.last_words(run), report=report)
