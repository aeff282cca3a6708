"""Several runners on one site."""

import asyncio

import pytest

from pibus_gateway.routing.placement import choose
from pibus_proto.api.runner_api import Load
from tests.deploy.fleet import runner_of
from tests.support.model import Gate, Turn
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("chosen", "other", "coming"),
    [
        (Load(1, False, None), Load(2, False, "project"), 0),
        (Load(9, False, None), Load(1, True, "session"), 0),
        (Load(1, False, "project"), Load(1, False, None), 0),
        (Load(2, False, "session"), Load(1, False, "project"), 0),
        (Load(1, False, None), Load(3, False, "session"), 0),
        (Load(1, False, None), Load(0, False, None), 2),
    ],
)
def test_room_comes_before_load_and_load_before_a_spare(chosen, other, coming):
    for key in "abcdef":
        assert choose({"a": chosen, "b": other}, {"b": coming}, key) == "a"


async def test_two_runners_share_the_work_and_one_takes_over_from_the_other(
    nats_server, fleet, model, open_tab
):
    fleet = fleet(NATS_URL=nats_server.url, MAX_CONCURRENT_AGENTS=2, PIBUS_DRAIN_TIMEOUT_MS=120_000)
    gateway, first = fleet.start("gateway"), fleet.start("runner")
    second = fleet.start("runner", beside=first)
    fleet.start("indexer", beside=first)
    gateways = [gateway, fleet.start("gateway")]
    for each in gateways:
        await asyncio.to_thread(fleet.wait_ready, each, ["gateway", "runner"] * 2 + ["indexer"])

    # Four prompts at once fill both runners, though neither gateway sees the other's choices.
    tabs = [await open_tab(gateways[n % 2], cwd=first.project) for n in range(5)]
    *tabs, refused = tabs
    gates = {tab: Gate() for tab in tabs}
    prompts = [model.script(Turn(say="Done", gate=gates[tab])) for tab in tabs]
    await asyncio.gather(*(t.data("prompt", message=p) for t, p in zip(tabs, prompts, strict=True)))
    assert (await refused.ask("prompt", message="me too"))["code"] == "capacity"
    await until(gates[tabs[0]].reached)
    cloner = await open_tab(gateway, file=tabs[0].file)
    assert (await cloner.data("clone"))["sessionFile"] != tabs[0].file  # it needs no agent yet

    def pids_of(runner):
        return {process.pid for process in runner.processes()}

    agents = {a["file"]: a["pid"] for a in gateway.http.get("/api/agents").json()["agents"]}
    idle, busy = [tab for tab in tabs if agents[tab.file] in pids_of(first)]
    settled, working = [tab for tab in tabs if agents[tab.file] in pids_of(second)]
    for tab in (idle, settled):
        gates[tab].release()
        await tab.until(lambda t=tab: t.of_type("agent_settled"))

    # An idle session moves at once, though its runner waits for another's run.
    first.process.terminate()
    await idle.until(lambda: idle.of_type("pi_exit"))
    await idle.run("moved")
    assert idle.screen.texts("assistant") == ["Done", "Echo: moved"]
    assert runner_of(gateway, idle) == runner_of(gateway, working) != runner_of(gateway, busy)
    gates[busy].release()
    await until(lambda: first.process.poll() == 0)
    await busy.run("moved too")
    assert busy.screen.texts("assistant") == ["Done", "Echo: moved too"]


async def test_a_new_session_gets_the_spare_that_was_warmed_for_it(nats_server, fleet, open_tab):
    fleet = fleet(NATS_URL=nats_server.url, PIBUS_SPARE_AGENTS=1)
    gateway, first = fleet.start("gateway"), fleet.start("runner")
    runners = [first, fleet.start("runner", beside=first)]
    fleet.start("indexer", beside=first)
    await asyncio.to_thread(fleet.wait_ready, gateway, ["gateway", "runner", "runner", "indexer"])
    for runner in runners:  # each warms its default project once
        await until(lambda r=runner: len(r.processes()) > 1)

    project = first.new_project()
    tab = await open_tab(gateway, cwd=project)
    await tab.data("warm")
    await tab.data("get_available_models")
    (spare,) = [p for r in runners for p in r.processes() if p.cwd() == str(project)]
    await tab.run("hello")
    assert [a["pid"] for a in gateway.http.get("/api/agents").json()["agents"]] == [spare.pid]
