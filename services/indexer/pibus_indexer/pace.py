"""Long work shares the event loop with queries, a millisecond at a time."""

import asyncio
import time

from pibus_runtime.tasks import wait_for

_TURN_SECONDS = 0.001
_GIVE_WAY_SECONDS = 0.05


class Pace:
    def __init__(self, clear: asyncio.Event | None = None) -> None:
        """While `clear` is not set, the work only creeps on."""
        self._clear = clear
        self._until = time.perf_counter() + _TURN_SECONDS

    async def step(self) -> None:
        if time.perf_counter() > self._until:
            await asyncio.sleep(0)
            if self._clear:
                await wait_for(self._clear, _GIVE_WAY_SECONDS)
            self._until = time.perf_counter() + _TURN_SECONDS
