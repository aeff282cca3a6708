"""The sessions that this gateway's tabs watch."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pibus_gateway.live.catch_up import Departure
from pibus_gateway.live.feed import Feed
from pibus_gateway.live.tab import Client, Tab
from pibus_proto import subjects
from pibus_proto.api.runner_api import Presence
from pibus_proto.api.site_api import SessionRef
from pibus_proto.wire import encode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.log.store import Log
from pibus_runtime.service.metrics import Gauge, Histogram
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_PRESENCE_PACE_SECONDS = 0.02
_CATCHING_UP = Histogram("pibus_catch_up_seconds", "From a tab's joining to its replay's end.")


class Feeds:
    def __init__(self, bus: Bus, gateway: str) -> None:
        self.feeds: dict[str, Feed] = {}
        self._bus = bus
        self._gateway = gateway
        self._log = Log(bus)
        self._changed = asyncio.Event()
        seconds = bus.settings.pibus_log_max_age_hours * 3600
        self._departures = Bucket(bus, "pibus_departures_v1", Departure, seconds)
        self._writes = asyncio.Lock()
        bus.on_reconnect.add(self._reconnected)
        Gauge("pibus_tabs", "Open session sockets.", self._count_tabs, "state")

    @asynccontextmanager
    async def join(
        self, client: Client, session: SessionRef, after: str | None
    ) -> AsyncIterator[tuple[Feed, Tab]]:
        """Send the client its backfill, and then the session's records until the block ends."""
        key = session.key
        is_first = key not in self.feeds
        if is_first:
            self.feeds[key] = Feed(self._bus, self._log, session)
        feed = self.feeds[key]
        tab, opened = feed.add(client), False
        self._changed.set()
        try:
            with _CATCHING_UP.time():
                await asyncio.shield(feed.subscribed)
                needs_start = is_first and after is None
                await tab.open(after, await self._departure(key) if needs_start else None)
            opened = True
            if is_first:
                self._bus.tasks.spawn(self._set_departure(key, None))
            yield feed, tab
        finally:
            tab.close()
            feed.tabs.remove(tab)
            self._changed.set()
            if not feed.tabs:
                self._bus.tasks.spawn(self.feeds.pop(key).close())
                if opened:
                    self._bus.tasks.spawn(self._set_departure(key, tab.cursor.leaf))

    async def report_presence(self) -> None:
        """Tell runners how many tabs there are, until cancelled."""
        await self._bus.listen(subjects.MEMBERS, object, lambda _: self._changed.set())
        while True:
            self._changed.clear()
            tabs = {key: len(feed.tabs) for key, feed in self.feeds.items()}
            await self._bus.publish(subjects.PRESENCE, encode(Presence(self._gateway, tabs)))
            await asyncio.sleep(_PRESENCE_PACE_SECONDS)
            await wait_for(self._changed, self._bus.settings.pibus_lease_ms / 3000)

    def _count_tabs(self) -> dict[str, int]:
        behind = [tab.backlog is not None for feed in self.feeds.values() for tab in feed.tabs]
        return {"in_step": behind.count(False), "behind": behind.count(True)}

    def _reconnected(self) -> None:
        self._changed.set()
        for feed in self.feeds.values():
            feed.reconnected()

    async def _departure(self, key: str) -> Departure | None:
        async with self._writes:
            return await self._departures.get(key)

    async def _set_departure(self, key: str, leaf: str | None) -> None:
        try:
            async with self._writes:  # in the order in which tabs came and went
                await self._departures.put(key, Departure(leaf))
        except BUS_ERRORS as error:
            log.debug("a departure was not noted", session=key, error=repr(error))
