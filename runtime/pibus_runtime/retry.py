"""Trying again."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pibus_runtime.service.process_log import log

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


async def retry(
    attempt: Callable[[], Awaitable[T]],
    errors: type[E] | tuple[type[E], ...],
    *,
    seconds: float = math.inf,
    pause: float = 0.1,
    max_pause: float = 0,
    failed: Callable[[E], Awaitable[object] | None] = lambda _: None,
) -> T:
    """Repeat `attempt` while it raises one of `errors`, until `seconds` after its first failure.

    The pause doubles up to `max_pause`. `failed` is told each error that is to be retried, and
    gives up by raising.
    """
    clock, deadline = asyncio.get_running_loop().time, None
    while True:
        try:
            return await attempt()
        except errors as error:
            deadline = deadline or clock() + seconds
            if clock() >= deadline:
                raise
            log.debug("trying again", error=repr(error))
            if handling := failed(error):
                await handling
        await asyncio.sleep(pause)
        pause = max(pause, min(pause * 2, max_pause))
