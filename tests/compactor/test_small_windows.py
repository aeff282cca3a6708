"""Local models: the scripted one enforces its window and each request's output limit."""

import json

import pytest

from tests.compactor.marked import Marked, configure
from tests.support.instance import Instance
from tests.support.model import PROVIDER, Model, Turn


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Model() as model:
        model.windows = {f"{size}k": size * 1024 for size in (2, 8, 16, 32)}
        with Instance(tmp_path_factory.mktemp("pibus"), model) as instance:
            yield instance, model


@pytest.fixture
def begin(small, open_tab):
    instance, model = small

    async def begin(name, **sizes):
        model.reset()
        model.refuse_overflow = True
        session = Marked(model, instance.new_project())
        if sizes:
            configure(instance, session.project)
            (session.project / ".pi" / "settings.json").write_text(
                json.dumps({"compaction": sizes})
            )
        session.tab = await open_tab(instance, cwd=session.project)
        await session.tab.data("set_model", provider=PROVIDER, modelId=name)
        return session

    return begin


def reads(session, count, size=5000, **fields):
    turns = session.steps(count, tokens=50, **fields)
    for turn in turns:
        path = session.project / turn.tools[0][1]["path"]
        path.write_text(path.read_text() + "\n" + ("x" * 99 + "\n") * (size // 100))
    return turns


def assert_every_answer_is_whole(session):
    assert {request.status for request in session.model.requests} <= {200, None}
    said = [e["message"] for e in session.entries("message") if e["message"]["role"] == "assistant"]
    assert {message["stopReason"] for message in said} == {"toolUse", "stop"}
    session.assert_nothing_lost()


async def test_nobody_waits_for_a_summary_in_a_32k_window(begin, small):
    settings = (small[0].agent / "settings.json").read_text()
    session = await begin("32k")
    await session.run(*reads(session, 30, delay=0.1))

    assert set(session.origins) == {"pibus"}
    assert not session.tab.of_type("compaction_start")
    assert session.status["piThreshold"] == 24 * 1024
    assert "compaction" not in settings + (small[0].agent / "settings.json").read_text()
    assert_every_answer_is_whole(session)


@pytest.mark.parametrize("name", ["16k", "8k"])
async def test_a_long_run_fits_a_small_window(begin, name):
    session = await begin(name)
    await session.run(*reads(session, 12), *reads(session, 1, size=45_000), *reads(session, 2))
    await session.run(Turn(say="word " * 800))

    assert session.origins
    assert "Ask for a smaller part" in json.dumps([r.messages for r in session.requests])
    assert "Ask for a smaller part" not in json.dumps(session.entries("message"))
    assert_every_answer_is_whole(session)


async def test_a_reserve_that_the_user_has_set_holds(begin):
    session = await begin("16k", modelOverrides={f"{PROVIDER}/16k": {"reserveTokens": 3000}})
    await session.run()
    await session.tab.until(lambda: session.status.get("piThreshold") == 16 * 1024 - 3000)


async def test_a_window_that_pis_own_prompt_fills_is_explained(begin):
    session = await begin("2k")
    await session.run()
    await session.reaches("cramped")
    told = json.dumps(session.tab.of_type("extension_ui_request"))
    assert "2k has a window of 2048 tokens" in told
