"""Waiting on a condition. Both functions return its first true value."""

import asyncio
import inspect
import time

SECONDS = 30
"""Generous: it only bounds how long a failing test takes."""
_POLL_SECONDS = 0.02


def until_sync(condition, timeout=SECONDS):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(condition, deadline, timeout)
        time.sleep(_POLL_SECONDS)
    return value


async def until(condition, timeout=SECONDS):
    """`condition` may be a plain or an async function."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        _check(condition, deadline, timeout)
        await asyncio.sleep(_POLL_SECONDS)


def _check(condition, deadline, timeout):
    __tracebackhide__ = True
    if time.monotonic() > deadline:
        name = getattr(condition, "__qualname__", condition)
        raise AssertionError(f"{name} did not come true within {timeout} s")
