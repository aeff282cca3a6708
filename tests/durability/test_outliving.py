"""A run goes on when its runner is killed, and when pibus is restarted."""

import asyncio
import os
import re
import signal
from pathlib import Path

import nats
import psutil
import pytest

from pibus.supervise.leftovers import alive
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn
from tests.support.runs import HALF, WHOLE, half_an_answer
from tests.support.terminal import PiTerminal
from tests.support.waiting import SECONDS, until


async def test_the_next_runner_goes_on_with_the_same_pi(start_pibus, model, open_tab):
    async def replace_runner(meanwhile=None):
        """What pi writes while the runner is frozen is lost with that runner."""
        pibus.kill("runner", signal.SIGSTOP)
        if meanwhile:
            await meanwhile()
        agent_pipe = f"/proc/{pi.pid}/fd/1"
        if meanwhile and Path(agent_pipe).exists():
            os.read(descriptor := os.open(agent_pipe, os.O_RDONLY), 2**16)
            os.close(descriptor)
        await asyncio.to_thread(pibus.kill, "runner")
        await asyncio.to_thread(pibus.wait_ready)

    pibus = start_pibus(env={"PIBUS_LEASE_MS": 1000, "PIBUS_SPARE_AGENTS": 1})
    tab = await open_tab(pibus, cwd=install_extension(pibus, pibus.project))
    await tab.data("set_approval", enabled=True)
    gates, call = [Gate(at=5), Gate(at=8)], ("bash", {"command": "touch allowed"})
    await tab.data("prompt", message=model.script(Turn(words=10, gate=gates, tools=[call])))
    await tab.until(lambda: tab.screen.partial_text == HALF)
    await tab.data("follow_up", message="and then", idempotencyKey="once")
    bus = await nats.connect(pibus.nats_url)  # as if the runner had not got as far as the receipt
    await bus.jetstream().purge_stream("KV_pibus_receipts_v1")
    await bus.close()
    os.mkfifo(pibus.project / "go")
    await tab.send("bash", command="cat go")
    await tab.until(lambda: tab.screen.shells)
    pi = pibus.agent_of(tab.file)
    (spare,) = await until(lambda: set(psutil.Process(pibus.pid("runner")).children()) - {pi})

    async def more_words():
        gates[0].release()
        await until(gates[1].reached)

    await replace_runner(more_words)
    await tab.until(lambda: "w7" in tab.screen.partial_text)
    await until(lambda: not alive(spare))
    gates[1].release()
    (dialog,) = await tab.until(lambda: tab.screen.dialogs)
    await replace_runner()
    done = await asyncio.to_thread(pibus.run, "restart")
    assert "has restarted" in done.stdout, done.stderr
    await tab.connect()
    await tab.data("get_state")
    assert (list(tab.screen.dialogs), tab.screen.waiting) == ([dialog], [("and then", "queued")])

    await asyncio.to_thread((pibus.project / "go").write_text, "printed")
    await tab.send("extension_ui_response", id=dialog, confirmed=True)
    await tab.until(lambda: "Echo: and then" in tab.screen.texts("assistant"))
    await tab.until(lambda: tab.screen.messages("bashExecution") and not tab.screen.running)
    assert tab.streamed_text.startswith(WHOLE + "Echo")
    again = await tab.ask("follow_up", message="and then", idempotencyKey="once")
    assert (again["command"], again["data"]) == ("follow_up", {"disposition": "queued"})
    assert len(tab.of_type("message_accepted")) == 2
    assert (tab.screen.inbox, tab.screen.shells, tab.of_type("pi_exit")) == ([], {}, [])
    assert (pibus.project / "allowed").exists()
    assert pibus.agent_of(tab.file) == pi
    await tab.agrees_with(await open_tab(pibus, file=tab.file))

    assert await asyncio.to_thread(pibus.stop) == 0
    assert not alive(pi)


async def test_a_pi_whose_session_has_gone_to_another_ends_itself_and_writes_no_more(
    start_pibus, model, open_tab
):
    pibus = start_pibus()
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    pi, saved = pibus.agent_of(tab.file), Path(tab.file).read_bytes()
    runner = pibus.kill("runner", signal.SIGSTOP)
    for lock in pibus.sessions.glob(".pibus/locks.v1/*"):
        lock.write_text("{}")  # as by a runner on another machine
    await asyncio.to_thread(pibus.kill, "runner")
    await until(lambda: not psutil.pid_exists(runner) and not alive(pi))
    assert Path(tab.file).read_bytes() == saved
    await tab.until(lambda: tab.screen.interruption)


async def test_the_end_of_a_pi_that_was_taken_over_has_no_exit_code(start_pibus, model, open_tab):
    pibus = start_pibus()
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    pi = pibus.agent_of(tab.file)
    await asyncio.to_thread(pibus.kill, "runner")
    await asyncio.to_thread(pibus.wait_ready)
    await tab.data("get_session_stats")  # which only pi can answer
    pi.kill()
    interruption = await tab.until(lambda: tab.screen.interruption)
    assert interruption["error"] == "pi has exited, and its exit code is not known."


@pytest.mark.parametrize("moment", ["pibus_rpc.site.*.probe", "$KV.pibus_leases_v1.>"])
async def test_a_runner_that_is_stopped_as_it_takes_over_ends_the_agents(
    start_pibus, model, open_tab, moment
):
    """It probes the site as it starts, and takes a session's lease as it opens that."""
    pibus = start_pibus()
    tabs = [await open_tab(pibus, cwd=pibus.project) for _ in range(2)]
    await asyncio.gather(*(half_an_answer(tab, model) for tab in tabs))
    await asyncio.to_thread(pibus.kill, "runner")
    async with await nats.connect(pibus.nats_url) as bus:
        await (await bus.subscribe(moment)).next_msg(SECONDS)
        pibus.process.kill()
    await until(lambda: not pibus.processes())


@pytest.mark.parametrize("host", ["terminal", "pibus"])
async def test_a_run_that_can_go_on_is_left_alone_by_a_runner_that_is_taking_it_over(
    start_pibus, model, open_tab, request, host
):
    """A terminal's run outlives a stop, and any run a restart. Frozen, pi is slow to rejoin."""
    pibus = start_pibus()
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run("first")
    if host == "terminal":
        pibus.http.post("/api/link").raise_for_status()
        request.addfinalizer(PiTerminal(pibus, pibus.project, "--session", tab.file).hang_up)
        await tab.until(lambda: "terminal" in [r["value"] for r in tab.of_type("state_update")])
    gate = await half_an_answer(tab, model)
    (pi := pibus.agent_of(tab.file)).suspend()
    await asyncio.to_thread(pibus.kill, "runner")
    async with await nats.connect(pibus.nats_url) as bus:
        await (await bus.subscribe("$KV.pibus_leases_v1.>")).next_msg(SECONDS)
    pibus.process.send_signal(signal.SIGTERM if host == "terminal" else signal.SIGUSR1)
    await until(lambda: re.search('"event": "(stopping when|restarting; runs)', pibus.log))
    pi.resume()
    await until(lambda: tab.closed)
    if host == "terminal":
        await asyncio.to_thread(pibus.restart)
    await asyncio.to_thread(pibus.wait_ready)

    await tab.connect()
    gate.release()
    await tab.until(lambda: WHOLE in tab.screen.texts("assistant") and not tab.screen.running)
    assert not any(end["interrupted"] for end in tab.of_type("pi_exit"))
    assert pibus.agent_of(tab.file) == pi
