"""A session's batches as they are stored, with what the subscription lost read from the log."""

import asyncio
from collections.abc import Callable

from nats.aio.msg import Msg

from pibus_proto import subjects
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.log.store import Batch, Joiner, Log
from pibus_runtime.service.process_log import log

_REREAD_MESSAGES = 1000
"""A longer gap is left to the fold, which is quicker but has no deltas of finished answers."""


class LogTail:
    """Batches may come twice, and gaps may remain. Each tab checks them against its cursor."""

    def __init__(self, store: Log, key: str, deliver: Callable[[Batch], None]) -> None:
        self._stream = store.stream
        self._subject = subjects.append(key)
        self._deliver = deliver
        self._joiner = Joiner()
        self._sequence: int | None = None
        self._in_order = asyncio.Lock()

    async def receive(self, message: Msg) -> None:
        headers = message.headers or {}
        async with self._in_order:
            await self._reread(int(headers["Nats-Last-Sequence"]))
            self._take(int(headers["Nats-Sequence"]), headers, message.data)

    async def check_end(self) -> None:
        """Read what was stored after the last message, or on the first call, note where that is."""
        try:
            last = await self._stream.last(self._subject)
        except BUS_ERRORS as error:
            log.debug("the log's end is unknown", error=repr(error))
            return
        end = last.seq or 0 if last else 0
        async with self._in_order:
            await self._reread(end)
            self._sequence = end if self._sequence is None else self._sequence

    async def _reread(self, last: int) -> None:
        if self._sequence is None or last <= self._sequence:
            return
        try:
            lost = await self._stream.read(
                self._subject, self._sequence + 1, last, _REREAD_MESSAGES
            )
        except BUS_ERRORS as error:
            log.debug("a gap is left to the fold", error=repr(error))
            return
        for message in lost:
            self._take(message.seq or 0, message.headers or {}, message.data or b"")

    def _take(self, sequence: int, headers: dict[str, str], data: bytes) -> None:
        self._sequence = sequence
        if batch := self._joiner.batch(headers, data):
            self._deliver(batch)
