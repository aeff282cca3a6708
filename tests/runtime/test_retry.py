"""Trying again."""

import asyncio

import pytest

from pibus_runtime.retry import retry


def failing(*errors):
    left = list(errors)

    async def attempt():
        if left:
            raise left.pop(0)
        return "done"

    return attempt


async def test_pauses_double_up_to_their_limit(monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    assert await retry(failing(*[OSError()] * 4), OSError, pause=1, max_pause=5) == "done"
    assert pauses == [1, 2, 4, 5]


async def test_another_error_or_the_end_of_the_time_is_raised():
    with pytest.raises(KeyError):
        await retry(failing(OSError(), KeyError()), OSError, pause=0)
    with pytest.raises(OSError, match="first"):
        await retry(failing(OSError("first")), OSError, seconds=0)


async def test_whoever_is_told_of_failures_can_give_up():
    async def failed(error):
        if error.args == ("for good",):
            raise error

    with pytest.raises(OSError, match="for good"):
        await retry(failing(OSError("once"), OSError("for good")), OSError, pause=0, failed=failed)
