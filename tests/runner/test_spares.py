"""When the next spare is started, with a launcher that starts nothing."""

import asyncio
import json
from unittest.mock import Mock

import pytest

from pibus_runner.pi.spares import Spares
from tests.support.waiting import until


@pytest.mark.parametrize(("packages", "at_once"), [([], 2), (["./own"], 1)])
async def test_it_waits_for_a_start_that_may_install(tmp_path, monkeypatch, packages, at_once):
    async def start(*arguments, **_):
        started.append(arguments)
        await go_on.wait()
        return Mock(code=None)

    monkeypatch.setattr("pibus_runner.pi.spares._REPLACE_AFTER_SECONDS", 0)
    (tmp_path / ".pi").mkdir()
    (tmp_path / ".pi/settings.json").write_text(json.dumps({"packages": packages}))
    started, go_on = [], asyncio.Event()
    spares = Spares(Mock(start=start), 1, 0)
    taking = asyncio.create_task(spares.take(tmp_path, tmp_path / "file", print))
    for _ in range(10):  # turns of the loop, in which all that is ready runs
        await asyncio.sleep(0)
    assert len(started) == at_once
    go_on.set()
    await taking
    await until(lambda: len(started) == 2)
