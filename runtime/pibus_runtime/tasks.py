"""Background work that ends with its owner."""

import asyncio
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from pibus_runtime.service.process_log import log

T = TypeVar("T")


class Tasks:
    """A task group for independent jobs: one that fails is logged and the others go on."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        """Cancel every job but the one that calls, and wait for them."""
        while others := self._running - {asyncio.current_task()}:  # an ending job may add one
            await cancel_all(others)
            self._running -= others

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("background work failed", exc_info=error)


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel until all have ended: nats-py ignores a cancellation while it flushes."""
    while left := [task for task in tasks if task.cancel()]:
        await asyncio.wait(left, timeout=0.1)


async def wait_for(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait until the event is set or the time is up, and say whether it is set."""
    if event.is_set():
        return True
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
