"""The pi of a session whose last runner has ended, if that pi is still at work."""

import asyncio
from collections.abc import Awaitable, Callable

import psutil

from pibus_proto.errors import Refusal
from pibus_runner.pi.process import OwnedPi, Pi
from pibus_runner.pool.locks import Holder

_TERMINAL_SECONDS = 5.0
"""A terminal looks for a runner twice a second."""


def is_running(holder: Holder) -> bool:
    if holder.pipes:
        return OwnedPi.is_waiting(holder.pid, holder.tag, holder.pipes)
    return bool(holder.pid) and psutil.pid_exists(holder.pid)


class Returning:
    def __init__(self) -> None:
        self._expected: dict[str, asyncio.Future[Pi]] = {}

    def expect(self, holder: Holder) -> Callable[[], Awaitable[Pi]] | None:
        """What gets that pi, or None if it is gone."""
        if not is_running(holder):
            return None
        if holder.pipes:
            return lambda: OwnedPi.rejoin(holder.pid, holder.tag, holder.pipes)
        arrival = self._expected[holder.tag] = asyncio.Future[Pi]()

        async def wait() -> Pi:
            try:
                return await asyncio.wait_for(arrival, _TERMINAL_SECONDS)
            except TimeoutError:
                raise Refusal("unavailable", "The session's terminal has not come back.") from None
            finally:
                self._expected.pop(holder.tag, None)

        return wait

    def arrived(self, pi: Pi) -> bool:
        """Whether a session was waiting for this terminal."""
        arrival = self._expected.pop(pi.tag, None)
        if arrival is None or arrival.done():
            return False
        arrival.set_result(pi)
        return True
