"""Making sure that what is cancelled ends, also while it waits inside nats-py."""

import asyncio
import sys
from collections.abc import Awaitable, Collection
from typing import Any, TypeVar

T = TypeVar("T")


async def _wait_for(fut: Awaitable[T], timeout: float | None) -> T:
    async with asyncio.timeout(timeout):
        return await fut


def mend_wait_for() -> None:
    """Python 3.11's `wait_for` drops a cancellation that coincides with the result.

    nats-py waits through it for every reply, so a time limit or a closed tab could be ignored.
    """
    if sys.version_info < (3, 12):
        asyncio.wait_for = _wait_for  # type: ignore[assignment]


async def end(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel until all have ended: nats-py ignores a cancellation while it flushes."""
    while left := [task for task in tasks if task.cancel()]:
        await asyncio.wait(left, timeout=0.1)
