"""A watched session: one subscription, paced and fanned out to its tabs."""

import asyncio
from itertools import pairwise

from nats.aio.subscription import Subscription

from pibus_gateway.live.catch_up import Reading, SessionReader
from pibus_gateway.live.log_tail import LogTail
from pibus_gateway.live.tab import PROMPT_RECORD, Client, Tab
from pibus_proto import subjects
from pibus_proto.api import runner_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.cursor import Cursor
from pibus_proto.notices import FileChanged
from pibus_runtime.bus.client import Bus, NoAnswer, NoResponder
from pibus_runtime.log.store import Batch, Log
from pibus_runtime.service.web import frames
from pibus_runtime.tasks import Tasks, wait_for

_PACE_SECONDS_PER_TAB = 0.0005
"""A write costs about 25 µs, so at this pace one session takes a twentieth of a core."""
_SLOWEST_PACE_SECONDS = 0.05
_FASTEST_PACE_SECONDS = 0.008
"""Runners keep this pace themselves."""
_QUIET_SECONDS = 1.0
"""After this long without a batch from a live pi, its runner is asked whether that is right."""
_PI_START = b'{"type":"pi_start"'
_PI_EXIT = b'{"type":"pi_exit"'


class Feed:
    def __init__(self, bus: Bus, log: Log, session: SessionRef) -> None:
        self.session = session
        self.tabs: set[Tab] = set()
        self._bus = bus
        self._reader = SessionReader(bus, log, session)
        self._log_tail = LogTail(log, session.key, self._receive)
        self._waiting: list[Batch] = []
        self._pause: asyncio.TimerHandle | None = None
        self._pi_is_alive = False
        self._heard = False
        self._ask_now = asyncio.Event()
        self._subscriptions: list[Subscription] = []
        self._tasks = Tasks()
        self.subscribed = self._tasks.spawn(self._subscribe())

    def add(self, client: Client) -> Tab:
        tab = Tab(client, self._reader, self._caught_up)
        self.tabs.add(tab)
        return tab

    async def close(self) -> None:
        await asyncio.wait([self.subscribed])
        await self._tasks.close()
        await self._bus.unsubscribe(*self._subscriptions)

    def reconnected(self) -> None:
        self._tasks.spawn(self._make_up_for_outage())

    def refresh(self) -> None:
        for tab in self.tabs:
            tab.refresh()

    def flush(self) -> None:
        """Send what the pace has held back."""
        batches, self._waiting = self._waiting, []
        if not batches:
            return
        whole = all(a.last == b.after for a, b in pairwise(batches))
        after, last = batches[0].after, batches[-1].last
        lines = b"\n".join([batch.lines for batch in batches])
        has_prompt = PROMPT_RECORD in lines
        framed: dict[bool, bytes] = {}
        for tab in self.tabs:
            client = tab.client
            if tab.backlog is not None or tab.cursor != after or not whole or client.wire.is_full:
                tab.hold(batches)
                continue
            tab.cursor = last
            if client.shell_ids or (has_prompt and client.own_prompt in lines):
                client.send(*lines.split(b"\n"))
                continue
            if client.lines not in framed:
                framed[client.lines] = frames([lines] if client.lines else lines.split(b"\n"))
            client.wire.write(framed[client.lines])
        if (ended := lines.rfind(_PI_EXIT)) >= 0 and lines.find(_PI_START, ended) < 0:
            self._pi_is_alive = False
            self.refresh()  # from here on the file is what to follow

    async def _subscribe(self) -> None:
        key = self.session.key
        self._subscriptions = [
            await self._bus.nats.subscribe(subjects.events(key), cb=self._log_tail.receive),
            await self._bus.listen(subjects.file_changed(key), FileChanged, self._file_changed),
        ]
        self._tasks.spawn(self._watch_runner())

    async def _make_up_for_outage(self) -> None:
        await self._log_tail.check_end()
        if not self._pi_is_alive:
            self.refresh()

    def _receive(self, batch: Batch) -> None:
        self._heard = self._pi_is_alive = True
        self._waiting.append(batch)
        if self._pause is None:
            self._pace()

    def _pace(self) -> None:
        self._pause = None
        if self._waiting:
            self.flush()
            seconds = min(len(self.tabs) * _PACE_SECONDS_PER_TAB, _SLOWEST_PACE_SECONDS)
            if seconds > _FASTEST_PACE_SECONDS:
                self._pause = asyncio.get_running_loop().call_later(seconds, self._pace)

    def _file_changed(self, _: FileChanged) -> None:
        if not self._pi_is_alive:  # else its runner announces the entries, or retires that pi
            self.refresh()

    def _caught_up(self, reading: Reading | None) -> None:
        if reading is not None:
            self._pi_is_alive = reading.folded.alive
            if reading.orphaned:
                self._ask_now.set()
        self.flush()

    async def _watch_runner(self) -> None:
        """Core subscriptions lose messages and runners die, both without a word."""
        trouble = None
        await self._log_tail.check_end()
        while True:
            self._heard = False
            await wait_for(self._ask_now, _QUIET_SECONDS if trouble is None else _QUIET_SECONDS / 4)
            self._ask_now.clear()
            before = trouble
            trouble = await self._ask_runner() if self._pi_is_alive and not self._heard else None
            for tab in self.tabs:
                # The first failure is not told: a runner or the bus is usually back at once.
                tab.report(trouble if before else None)

    async def _ask_runner(self) -> str | None:
        bus, session = self._bus, self.session
        try:
            try:
                head = await bus.call(runner_api.HEAD, session.key, Empty(), _QUIET_SECONDS * 2)
            except NoResponder:
                await bus.call(runner_api.RECOVER, session.site, FileQuery(session.file))
                self.refresh()
                return None
        except NoAnswer:
            return "The runner or NATS does not answer. It may be frozen, or its disk full."
        except Refusal as refusal:
            return refusal.message
        if self._behind(stored := Cursor.parse(head.cursor)):
            await self._log_tail.check_end()
            for tab in self._behind(stored):
                tab.refresh()
        return head.trouble

    def _behind(self, stored: Cursor) -> list[Tab]:
        self.flush()
        return [
            tab
            for tab in self.tabs
            if tab.backlog is None
            and (tab.cursor.epoch != stored.epoch or tab.cursor.position < stored.position)
        ]
