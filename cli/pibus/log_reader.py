"""Reading the event log in stored order, from any moment on.

Messages are fetched by sequence, and the subscription only says when to look: nothing is missed or
repeated, whatever happens to the connection.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial

from nats.js.api import RawStreamMsg
from nats.js.errors import NotFoundError

from pibus_proto import subjects
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.log.store import Joiner, Log
from pibus_runtime.retry import retry
from pibus_runtime.tasks import wait_for

_LOOK_SECONDS = 1.0


class LogReader:
    def __init__(self, bus: Bus, key: str) -> None:
        """`key` is a session's, or `subjects.ANY`."""
        self._bus = bus
        self._stream = Log(bus).stream
        self._key = key
        self._next = 1

    async def seek(self, since: datetime | None) -> None:
        """Go to the first message stored at or after that time, or to the end."""
        low, high = 1, await self._end()
        while since is not None and low < high:
            middle = (low + high) // 2
            message = await self._from(middle)
            if message and message.time and message.time < since:
                low = (message.seq or middle) + 1
            else:
                high = middle
        self._next = high

    async def batches(self, follow: bool) -> AsyncIterator[tuple[str, datetime | None, bytes]]:
        """Each batch of JSON lines, with its session's key and the time of its storing."""
        grown, joiners = asyncio.Event(), defaultdict[str, Joiner](Joiner)

        async def wake(_: object) -> None:
            grown.set()

        await self._bus.nats.subscribe(subjects.events(self._key), cb=wake)
        patiently = partial(retry, errors=BUS_ERRORS if follow else (), pause=_LOOK_SECONDS)
        while True:
            grown.clear()
            while message := await patiently(lambda: self._from(self._next)):
                self._next = (message.seq or 0) + 1
                key = (message.subject or "").rpartition(".")[2]
                if batch := joiners[key].batch(message.headers, message.data or b""):
                    yield key, message.time, batch.lines
            if not follow:
                return
            if not await wait_for(grown, _LOOK_SECONDS) and await patiently(self._end) < self._next:
                self._next = 1  # the store was lost, and its numbers begin again

    async def _from(self, sequence: int) -> RawStreamMsg | None:
        found = await self._stream.read(subjects.append(self._key), sequence, sequence)
        return found[0] if found else None

    async def _end(self) -> int:
        try:
            return (await self._stream.js.stream_info(self._stream.name)).state.last_seq + 1
        except NotFoundError:
            return 1
