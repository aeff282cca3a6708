"""Whatever goes wrong, pi's own compaction takes over and nothing is lost."""

import asyncio
import json
import signal
from subprocess import PIPE

import pytest

from tests.support.instance import PIBUS
from tests.support.model import PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.waiting import until

PI_PRESS = 'pi.registerCommand("pi-press-diagnostics", { handler: async () => {} });'
OVERFLOW = "This model's maximum context length is 200000 tokens."


@pytest.mark.parametrize(
    ("reason", "answer"),
    [
        ("error", {"status": 400, "error": "Refused: mark1x"}),
        ("empty", {"say": " "}),
        ("cut_off", {"finish": "length"}),
        ("timeout", {"silent": True}),
    ],
)
async def test_pi_compacts_after_a_summary_that_is_no_good(begin, reason, answer):
    session = await begin(taskTimeoutMs=300 if reason == "timeout" else 300_000)
    session.next_summaries.append(answer)
    await session.run(*session.steps(3, tokens=3000))
    await session.reaches("failed")
    await session.run(*session.steps(5, tokens=3000))

    assert session.origins[0] == "pi"
    assert (await session.event("failed"))["reason"] == reason
    assert "mark" not in json.dumps(await session.events())
    session.assert_nothing_lost()
    await session.assert_all_paid_once()


async def test_a_checkpoint_above_the_hard_limit_is_left_to_pi(begin):
    session = await begin()
    summary = session.hold_summary()
    await session.run(*session.steps(11))
    await until(summary.reached)
    gate = Gate()
    prompt = session.prompt(*session.steps(1, tokens=18_000, gate=gate))
    await session.tab.data("prompt", message=prompt)
    await until(gate.reached)
    summary.release()
    await session.reaches("ready")
    gate.release()
    await session.tab.until(lambda: len(session.tab.of_type("agent_settled")) == 2)

    assert session.origins[0] == "pi"
    assert (await session.event("native"))["reason"] == "hard_limit"
    session.assert_nothing_lost()


async def test_the_hard_limit_is_that_of_the_current_model(begin):
    tight = {f"{PROVIDER}/{PLAIN_MODEL}": {"reserveTokens": 193_000}}
    session = await begin(pi={"modelOverrides": tight})
    await session.make_ready()
    await session.tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await session.reaches("unfit")
    await session.run()

    assert session.origins == ["pi"]
    session.assert_nothing_lost()


async def test_an_applied_checkpoint_that_outgrows_the_limit_is_where_pi_starts(begin, model):
    session = await begin(commitAt="settled")
    write = Turn(tools=[("write", {"path": "early.py", "content": "x"})])
    await session.run(write)
    await session.make_ready()
    session.next_summaries.append({"status": 400})
    await session.run(*session.steps(8, tokens=3000))

    assert session.origins[:2] == ["pibus", "pi"]
    assert session.entries("compaction")[1]["details"]["modifiedFiles"] == ["early.py"]
    assert max(request.prompt_tokens for request in session.requests) < 25_000
    session.assert_nothing_lost()


async def test_pi_still_recovers_from_an_overflow_of_the_virtual_context(begin):
    session = await begin()
    await session.make_ready()
    await session.run(Turn(status=400, error=OVERFLOW))

    assert len(session.origins) == 1
    assert session.requests[-1].status == 200
    session.assert_nothing_lost()


@pytest.mark.parametrize(
    ("phase", "options"),
    [
        ("off", {"precomputeMode": "off"}),
        ("off", {"pi": {"enabled": False}}),
        ("pi_press", {"extension": PI_PRESS}),
    ],
)
async def test_pibus_stands_down(begin, model, phase, options):
    session = await begin(**options)
    await session.run(*session.steps(4, tokens=3000))
    await session.reaches(phase)

    assert not model.summaries
    told = [notice for notice in session.tab.screen.notices if "pi-press" in notice["message"]]
    assert len(told) == (phase == "pi_press")


async def test_compactors_may_freeze_restart_and_be_two(begin, start_pibus, model):
    pibus = await asyncio.to_thread(start_pibus)
    session = await begin(pibus, hookWaitTimeoutMs=100)
    pibus.kill("compactor", signal.SIGSTOP)
    await session.run(*session.steps(8, tokens=3000))
    assert session.origins == ["pi"]
    await session.reaches("offline")

    env = pibus.env | {"NATS_URL": pibus.nats_url, "PIBUS_HOME": str(pibus.folder / "second")}
    second = await asyncio.create_subprocess_exec(PIBUS, "compactor", env=env, stderr=PIPE)
    try:
        await asyncio.to_thread(pibus.kill, "compactor")
        await second.stderr.readuntil(b'"ready"')
        await asyncio.to_thread(pibus.wait_ready)
        before = len(model.summaries)
        summary = session.hold_summary()
        await session.run(*session.steps(9))
        await until(summary.reached)
        await asyncio.to_thread(pibus.kill, "compactor")
        summary.release()
        await session.reaches("ready")
        await asyncio.to_thread(pibus.wait_ready)
        await session.run()
        await session.event("committed")
    finally:
        second.terminate()
        await second.communicate()
    assert session.origins == ["pi", "pibus"]
    assert len(model.summaries) == before + 1
    session.assert_nothing_lost()

    await asyncio.to_thread(pibus.stop)
    assert "committed  waitedMs=" in pibus.run("diagnostics").stdout
