"""What a SIGKILL, a freeze or a lost store does to a run."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import nats
import psutil
import pytest

from pibus.supervise.leftovers import alive
from pibus_proto.api import index_api
from tests.support.model import Gate, Turn
from tests.support.runs import HALF, WHOLE, half_an_answer
from tests.support.waiting import SECONDS, until


@pytest.fixture
def pibus(start_pibus):
    return start_pibus(env={"PIBUS_LEASE_MS": 1000})


def pi_pid(pibus):
    (agent,) = pibus.http.get("/api/agents").json()["agents"]
    return agent["pid"]


async def back(pibus, tab):
    await asyncio.to_thread(pibus.wait_ready)
    if tab.closed:
        await tab.connect()


async def kill(pibus, victim, tab):
    if victim == "pi":
        os.kill(pi_pid(pibus), signal.SIGKILL)
    elif victim == "everything":
        pi = psutil.Process(pi_pid(pibus))
        tools = pi.children(recursive=True)
        processes = [process for process in pibus.processes() if process not in tools]
        for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        pibus.process.wait()
        await tab.until(lambda: tab.closed)
        await asyncio.to_thread(pibus.start)
    else:
        await asyncio.to_thread(pibus.kill, victim)
    await back(pibus, tab)


async def test_a_run_is_untouched_when_any_other_service_is_killed(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    victims = ["gateway", "indexer", "compactor", "nats", "nats"]
    gates = [Gate(at=300 * (n + 1)) for n in range(len(victims))]
    await tab.data("prompt", message=model.script(Turn(words=2000, rate=1000, gate=gates)))
    for victim, gate in zip(victims, gates, strict=True):
        await until(gate.reached)
        gate.release()
        await kill(pibus, victim, tab)
        assert Turn(words=2000).text.startswith(tab.screen.partial_text)

    await tab.until(lambda: tab.screen.texts("assistant") == [Turn(words=2000).text])
    assert len(model.requests) == 1
    assert not tab.of_type("pi_exit")
    assert not any(start["reset"] for start in tab.of_type("backfill_start"))


async def test_a_request_that_a_dying_indexer_had_is_answered_by_the_next(pibus):
    bus = await nats.connect(pibus.nats_url)
    requests = await bus.subscribe(index_api.PROJECTS.subject("*"))
    await bus.flush()
    pibus.kill("indexer", signal.SIGSTOP)
    async with pibus.async_http() as http:  # which gives up long before the gateway would
        response = asyncio.create_task(http.get("/api/projects"))
        await requests.next_msg(SECONDS)
        await asyncio.to_thread(pibus.kill, "indexer")
        assert (await response).json()["projects"] == []
    await bus.close()


async def test_a_run_outlasts_an_outage_longer_than_its_lease(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    gates = [Gate(at=5), Gate(at=400)]
    await tab.data("prompt", message=model.script(Turn(words=400, rate=200, gate=gates)))
    await tab.until(lambda: tab.screen.partial_text == HALF)
    pid = pi_pid(pibus)
    pibus.kill("nats", signal.SIGSTOP)
    gates[0].release()
    await until(gates[1].reached)  # two seconds of words
    await tab.until(lambda: tab.of_type("runner_status"))
    await kill(pibus, "nats", tab)

    await tab.until(lambda: tab.screen.partial_text == Turn(words=400).text)
    await tab.until(lambda: tab.of_type("runner_status")[-1]["online"])
    gates[1].release()
    await tab.until(lambda: not tab.screen.running)
    await tab.run("still here")
    assert pi_pid(pibus) == pid


@pytest.mark.parametrize("victim", ["pi", "everything"])
async def test_an_interrupted_answer_and_its_queue_are_kept_and_continued(
    pibus, model, open_tab, victim
):
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    await tab.data("follow_up", message="and then", idempotencyKey="k")
    await kill(pibus, victim, tab)

    await tab.until(lambda: tab.screen.interruption)
    assert tab.screen.interruption["reason"] == ("crash" if victim == "pi" else "runner_lost")
    reloaded = await open_tab(pibus, file=tab.file)
    await tab.until(lambda: tab.screen == reloaded.screen)
    assert tab.screen.said == HALF
    assert tab.screen.waiting == [("and then", "returned")]
    await reloaded.data("follow_up", message="and then", idempotencyKey="k")
    assert len(model.requests) == 2

    await reloaded.data("resume")
    await tab.until(lambda: "Echo: and then" in tab.screen.texts("assistant"))
    assert tab.screen.texts("user").count("and then") == 1
    assert HALF in str(model.requests[-1].user_texts)
    assert tab.screen.inbox == []
    assert not (await reloaded.ask("resume"))["success"]


@pytest.mark.parametrize("victim", ["pi", "everything"])
async def test_no_tool_outlives_its_agent_and_the_next_prompt_runs(pibus, model, open_tab, victim):
    tab = await open_tab(pibus, cwd=pibus.project)
    command = "trap '' TERM; setsid sleep 600 & echo $$ $! started; sleep 600"
    await tab.data("prompt", message=model.script(Turn(tools=[("bash", {"command": command})])))
    await tab.until(lambda: "started\\n" in str(tab.screen.tools))
    (tool,) = tab.screen.tools.values()
    output = tool["tool_execution_update"]["partialResult"]["content"][0]["text"]
    tools = [psutil.Process(int(pid)) for pid in output.split()[:2]]
    await kill(pibus, victim, tab)

    await tab.until(lambda: tab.screen.interruption)
    assert not any(map(alive, tools))
    await tab.run("carry on")
    assert tab.screen.interruption is None
    assert tab.screen.texts("user")[-1] == "carry on"


async def test_an_idempotency_key_outlives_the_runner_and_the_bus(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run("once", idempotencyKey="prompt")
    first = await tab.data("bash", command="echo x >> count; cat count", idempotencyKey="bash")
    for victim in ("runner", "nats"):
        await kill(pibus, victim, tab)

    await tab.data("prompt", message="once", idempotencyKey="prompt")
    assert await tab.data("bash", command="echo x >> count", idempotencyKey="bash") == first
    await tab.run("twice")
    assert tab.screen.texts("user") == ["once", "twice"]
    assert (pibus.project / "count").read_text() == "x\n"


async def test_a_frozen_runner_keeps_its_session_from_a_second_pi(
    pibus, start_pibus, model, open_tab
):
    tab = await open_tab(pibus, cwd=pibus.project)
    gate = await half_an_answer(tab, model)
    shared = {name: pibus.env[name] for name in ("PI_CODING_AGENT_DIR", "PIBUS_LEASE_MS")}
    env = shared | {"NATS_URL": pibus.nats_url}
    second = start_pibus(start=False, args=["runner"], env=env).start(wait=False)
    await until(lambda: '"ready"' in second.log)
    frozen = pibus.kill("runner", signal.SIGSTOP)
    gate.release()
    await tab.until(lambda: tab.of_type("runner_status"))  # which takes longer than the lease
    sent = await tab.send("prompt", message="next", streamingBehavior="followUp")
    late = await open_tab(pibus, file=tab.file)
    assert late.screen.texts("assistant") == ["", WHOLE]  # from the file
    assert psutil.Process(second.process.pid).children() == []

    os.kill(frozen, signal.SIGCONT)
    assert (await tab.response(sent))["success"]
    await tab.until(lambda: tab.screen.texts("assistant") == ["", WHOLE, "Echo: next"])
    assert len(tab.of_type("pi_start")) == 1


@pytest.mark.parametrize("damage", ["lost", "cut short"])
async def test_a_run_goes_on_when_the_store_is_lost_or_damaged(pibus, model, open_tab, damage):
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run("hello")
    gates = [Gate(at=5), Gate(at=10)]
    await tab.data("prompt", message=model.script(Turn(words=10, rate=50, gate=gates)))
    await tab.until(lambda: tab.screen.partial_text == HALF)
    pibus.kill("nats", signal.SIGSTOP)
    (store,) = pibus.home.rglob("pibus_log_v1")
    if damage == "lost":
        shutil.rmtree(store.parent)
    else:
        for block in store.rglob("*.blk"):
            os.truncate(block, block.stat().st_size // 2)
    await kill(pibus, "nats", tab)

    gates[0].release()
    await tab.until(lambda: tab.screen.partial_text == WHOLE)
    await kill(pibus, "pi", tab)
    await tab.until(lambda: tab.screen.interruption)
    await kill(pibus, "runner", tab)
    late = await open_tab(pibus, file=tab.file)
    await tab.agrees_with(late)
    assert late.screen.partial_text == WHOLE


async def test_a_trimmed_log_resets_an_old_cursor(start_pibus, model, open_tab):
    pibus = start_pibus(env={"PIBUS_LOG_MAX_MIB": 1})
    old, busy = [await open_tab(pibus, cwd=pibus.project) for _ in range(2)]
    await old.run("long ago")
    await old.drop()
    pibus.http.post("/api/agents/stop", json={"file": old.file})
    await busy.run(model.script(Turn(words=10_000)))
    assert busy.screen.texts("assistant") == [Turn(words=10_000).text]

    await old.connect()
    assert old.of_type("backfill_start")[-1]["reset"]
    await old.run("today")
    assert old.screen.texts("user") == ["long ago", "today"]


async def test_a_signal_waits_for_runs_and_takes_no_new_work(pibus, model, open_tab):
    tab, other = [await open_tab(pibus, cwd=pibus.project) for _ in range(2)]
    gate = await half_an_answer(tab, model)
    pibus.process.terminate()
    await until(lambda: pibus.http.get("/readyz").status_code == 503)
    await other.send("prompt", message="too late")

    gate.release()
    assert await asyncio.to_thread(pibus.process.wait) == 0
    assert WHOLE in Path(tab.file).read_text()
    assert len(model.requests) == 2
    assert not Path(other.file).exists()


async def test_a_second_signal_stops_at_once_and_the_run_is_interrupted(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    await tab.data("steer", message="queued")
    await asyncio.to_thread(pibus.restart)

    reloaded = await open_tab(pibus, file=tab.file)
    assert reloaded.screen.interruption["reason"] == "shutdown"
    assert reloaded.screen.said == HALF
    assert reloaded.screen.waiting == [("queued", "returned")]


async def test_a_first_answer_outlives_two_crashes(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    for words in ("First try", "Second try"):
        await tab.data("prompt", message=model.script(Turn(say=words, gate=Gate(at=2))))
        await tab.until(lambda words=words: tab.screen.partial_text == words)
        await kill(pibus, "pi", tab)
        await tab.until(lambda: tab.screen.interruption)
    await tab.run("Go on")
    assert [each in str(model.requests[-1].user_texts) for each in ("First", "Second")] == [
        True
    ] * 2


async def test_continuing_sends_no_message_that_an_earlier_run_handed_back(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    for message in ("stopped", "left from a crash", "wanted"):
        await half_an_answer(tab, model)
        await tab.data("follow_up", message=message)
        await (tab.data("stop") if message == "stopped" else kill(pibus, "pi", tab))
        await tab.until(lambda: not tab.screen.running)
    await tab.data("resume")
    await tab.until(lambda: "Echo: wanted" in tab.screen.texts("assistant"))
    assert tab.screen.waiting == [("stopped", "returned"), ("left from a crash", "returned")]


async def test_a_partial_answer_is_not_given_to_a_conversation_that_has_moved_on(
    pibus, model, open_tab
):
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run("one")
    await half_an_answer(tab, model)
    await kill(pibus, "pi", tab)
    await tab.until(lambda: tab.screen.interruption)

    second = (await tab.data("get_fork_messages"))["messages"][1]["entryId"]
    assert not (await tab.ask("navigate_tree", entryId="unknown"))["success"]
    assert tab.screen.interruption
    await tab.data("navigate_tree", entryId=second)
    await tab.until(lambda: not tab.screen.interruption and not tab.screen.partial)
    reloaded = await open_tab(pibus, file=tab.file)
    assert (reloaded.screen.interruption, reloaded.screen.partial) == (None, None)
    assert f"cut off after this text:\\n\\n{HALF}" in Path(tab.file).read_text()
    await tab.run("something else")
    assert model.requests[-1].user_texts == ["one", "something else"]


async def test_a_store_that_refuses_writes_is_told_and_loses_nothing(pibus, model, open_tab):
    """As on a full disk, appends fail while the server still answers."""
    tab = await open_tab(pibus, cwd=pibus.project)
    gate = await half_an_answer(tab, model)
    bus = await nats.connect(pibus.nats_url)
    config = (await bus.jetstream().stream_info("pibus_log_v1")).config
    await bus.jetstream().update_stream(config.evolve(max_msg_size=1))
    gate.release()
    (status,) = await tab.until(lambda: tab.of_type("runner_status"))
    assert "cannot be written" in status["reason"]

    await bus.jetstream().update_stream(config)
    await bus.close()
    await tab.until(lambda: tab.screen.texts("assistant") == ["", WHOLE])
    await tab.until(lambda: tab.of_type("runner_status")[-1]["online"])


async def test_deleting_a_running_session_leaves_nothing_of_it_on_the_bus(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    await tab.drop()
    bus = await nats.connect(pibus.nats_url)

    async def stored():
        streams = [("pibus_log_v1", ">"), ("KV_pibus_receipts_v1", ">")]
        infos = [await bus.jetstream().stream_info(*stream) for stream in streams]
        return [subject for info in infos for subject in info.state.subjects or ()]

    assert len(await stored()) >= 2
    pibus.http.delete("/api/session", params={"file": tab.file}).raise_for_status()
    assert await stored() == []
    assert pibus.http.get("/api/agents").json()["count"] == 0
    await bus.close()


async def test_a_socket_that_stays_gets_every_delta_of_an_answer_that_ends_in_an_outage(
    pibus, model, open_tab
):
    tab = await open_tab(pibus, cwd=pibus.project, lines=False)
    gate = await half_an_answer(tab, model)
    gateway = pibus.kill("gateway", signal.SIGSTOP)  # so that it is the last to reconnect
    await asyncio.to_thread(pibus.kill, "nats")
    gate.release()
    await until(lambda: WHOLE in Path(tab.file).read_text())
    os.kill(gateway, signal.SIGCONT)

    await tab.until(lambda: not tab.screen.running)
    assert tab.streamed_text == WHOLE


async def test_a_client_without_cursors_gets_the_run_that_its_dead_gateway_missed(
    pibus, model, open_tab
):
    tab = await open_tab(pibus, cwd=pibus.project)
    gate = await half_an_answer(tab, model)
    await asyncio.to_thread(pibus.kill, "gateway")
    gate.release()
    await asyncio.to_thread(pibus.wait_ready)
    await until(lambda: not pibus.http.get("/api/agents").json()["agents"][0]["busy"])
    assert (await open_tab(pibus, file=tab.file, history=False)).streamed_text == WHOLE
