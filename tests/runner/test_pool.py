"""When agents start and stop, and what they inherit."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.indexer.files import Session
from tests.support.extension import install_extension
from tests.support.model import PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.waiting import until


def agents(pibus):
    return {agent["file"]: agent for agent in pibus.http.get("/api/agents").json()["agents"]}


def pi_processes(pibus):
    return psutil.Process(pibus.pid("runner")).children()


async def test_the_agent_list_describes_a_run(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = Gate()
    prompt = model.script(Turn(words=3, gate=gate))
    await tab.data("prompt", message=prompt)
    await until(lambda: gate.reached() and agents(pibus)[tab.file]["clientCount"] == 1)

    await tab.data("follow_up", message="Later")
    agent = agents(pibus)[tab.file]
    assert agent["sessionKey"] == f"{project}:{tab.file}"
    assert (agent["state"], agent["busy"], agent["hasClients"]) == ("streaming", True, True)
    assert agent["lastUserPrompt"]["text"] == prompt
    await tab.drop()
    gate.release()
    await until(lambda: agents(pibus)[tab.file]["state"] == "idle")
    assert model.requests[-1].usage
    assert agents(pibus)[tab.file]["lastUserPrompt"]["text"] == "Later"


async def test_an_idle_agent_is_reclaimed_and_comes_back_unnoticed(start_pibus, model, open_tab):
    pibus = start_pibus(env={"IDLE_TIMEOUT_MS": 200, "PIBUS_LEASE_MS": 3000})
    watched, working, left = [await open_tab(pibus, cwd=pibus.project) for _ in range(3)]
    gate = Gate()
    await watched.run("stay")
    await working.data("prompt", message=model.script(Turn(words=3, gate=gate)))
    await working.drop()
    await left.run("one")
    await left.drop()
    await until(lambda: set(agents(pibus)) == {watched.file, working.file})

    gate.release()
    pibus.kill("gateway", signal.SIGSTOP)  # a dead gateway's tabs stop counting
    await until(lambda: not pi_processes(pibus))
    pibus.kill("gateway")
    pibus.wait_ready()

    reader = await open_tab(pibus, file=left.file)
    state = await reader.data("get_state")
    assert (state["sessionFile"], state["isStreaming"]) == (left.file, False)
    assert state["model"]["contextWindow"] == model.context_window
    assert not pi_processes(pibus)
    await reader.run("two")
    assert model.requests[-1].user_texts == ["one", "two"]
    assert not reader.of_type("pi_exit")


async def test_at_capacity_an_idle_agent_makes_room_before_anyone_is_refused(
    start_pibus, model, open_tab
):
    pibus = start_pibus(env={"MAX_CONCURRENT_AGENTS": 1})
    idle, working, refused = [await open_tab(pibus, cwd=pibus.project) for _ in range(3)]
    await idle.run("hello")
    await working.data("prompt", message=model.script(Turn(silent=True)))
    assert set(agents(pibus)) == {working.file}

    assert (await refused.ask("prompt", message="me too"))["code"] == "capacity"
    await refused.until(lambda: refused.closed)
    assert refused.of_type("error")[0]["code"] == "capacity"
    assert refused.socket.close_code == 1013


async def test_an_agent_ends_at_its_lifetime_and_the_run_is_interrupted(
    start_pibus, model, open_tab
):
    pibus = start_pibus(env={"MAX_AGENT_LIFETIME_MS": 4000})
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("prompt", message=model.script(Turn(silent=True)))
    interruption = await tab.until(lambda: tab.screen.interruption)
    assert "MAX_AGENT_LIFETIME_MS" in interruption["error"]
    assert agents(pibus) == {}


async def test_a_spare_serves_the_first_prompt_unless_settings_have_changed(
    start_pibus, model, open_tab
):
    pibus = start_pibus(env={"PIBUS_SPARE_AGENTS": 1})
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("get_available_models")
    (spare,) = pi_processes(pibus)
    assert agents(pibus) == {}
    await tab.run("hello")
    assert agents(pibus)[tab.file]["pid"] == spare.pid

    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("get_available_models")
    settings = pibus.agent / "settings.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_text()) | {"defaultModel": PLAIN_MODEL})
    )
    await tab.run("hello")
    assert model.requests[-1].body["model"] == PLAIN_MODEL

    for _ in range(3):
        await open_tab(pibus, cwd=pibus.new_project())
    await until(lambda: len(pi_processes(pibus)) == 3)  # two agents and one spare


async def test_with_no_spares_queries_and_the_prompt_share_a_pi(start_pibus, open_tab):
    pibus = start_pibus(env={"PIBUS_SPARE_AGENTS": 0})
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("get_available_models")
    (asked,) = pi_processes(pibus)
    await tab.data("get_commands")
    await tab.run("hello")
    assert pi_processes(pibus) == [asked] == [pibus.agent_of(tab.file)]


async def test_a_spare_that_ended_without_an_error_is_replaced(start_pibus, open_tab):
    pibus = start_pibus(env={"PIBUS_SPARE_AGENTS": 1}, start=False)
    (pibus.agent / "extensions").mkdir()
    (pibus.agent / "extensions" / "leave.js").write_text(
        'export default () => void process.on("SIGUSR2", () => process.exit(0));'
    )
    await asyncio.to_thread(pibus.start)
    tab = await open_tab(pibus, cwd=pibus.project)
    models = await tab.data("get_available_models")
    (spare,) = pi_processes(pibus)
    spare.send_signal(signal.SIGUSR2)
    await until(lambda: not spare.is_running())
    assert await tab.data("get_available_models") == models


async def test_twenty_racing_tabs_share_one_pi(pibus, project, model, open_tab):
    file = (await open_tab(pibus, cwd=project)).file
    tabs = await asyncio.gather(*(open_tab(pibus, file=file) for _ in range(20)))
    await asyncio.gather(*(tab.data("prompt", message="once", idempotencyKey="k") for tab in tabs))
    for tab in tabs:
        await tab.until(lambda tab=tab: tab.screen.texts("assistant") == ["Echo: once"])
        assert len(tab.of_type("pi_start")) == 1
    assert len(model.requests) == 1


async def test_the_agent_inherits_nothing_of_pibus(start_pibus, model, open_tab):
    ours = str(Path(sys.prefix) / "bin")
    env = {"PATH": f"{ours}:{os.environ['PATH']}", "VIRTUAL_ENV": sys.prefix, "HOST": "127.0.0.1"}
    pibus = start_pibus(env=env | {"USERS_OWN": "kept", "MAKELEVEL": 1})
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run(model.script(Turn(tools=[("bash", {"command": "env"})])))

    (output,) = tab.screen.texts("toolResult")
    seen = dict(line.split("=", 1) for line in output.split("\n") if "=" in line)
    assert seen["USERS_OWN"] == "kept"
    assert not {"PORT", "HOST", "AUTH_TOKEN", "NATS_URL", "VIRTUAL_ENV", "MAKELEVEL"} & set(seen)
    assert not [name for name in seen if name.startswith("PIBUS_")]
    assert pibus.token not in output
    assert pibus.nats_url not in output
    users = [folder for folder in os.environ["PATH"].split(":") if folder != ours]
    assert seen["PATH"].split(":") == [str(pibus.agent / "bin"), *users]


async def test_without_a_model_a_prompt_says_so_and_works_once_one_is_added(
    start_pibus, model, open_tab
):
    pibus = start_pibus(model=None)
    tab = await open_tab(pibus, cwd=pibus.project)
    assert (await tab.data("get_available_models"))["models"] == []
    response = await tab.ask("prompt", message="hello")
    assert "/login" in response["error"]

    model.write_agent_folder(pibus.agent)
    await tab.run("hello")
    assert tab.screen.texts("assistant") == ["Echo: hello"]


async def test_choices_made_before_the_first_message_outlive_the_agent(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    await tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await tab.data("set_session_name", name="Planned")
    await tab.data("set_approval", enabled=True)
    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()
    assert (await tab.data("get_state"))["model"]["id"] == PLAIN_MODEL
    assert (await tab.data("get_available_thinking_levels"))["levels"] == ["off"]

    await tab.data("prompt", message=model.script(Turn(tools=[("bash", {"command": "true"})])))
    await tab.until(lambda: tab.screen.dialogs)
    assert model.requests[-1].body["model"] == PLAIN_MODEL
    assert (await tab.data("get_state"))["sessionName"] == "Planned"
    await tab.data("stop")


@pytest.mark.parametrize("has_agent", [False, True])
async def test_a_shell_command_before_the_first_message_outlives_the_agent(
    pibus, project, model, open_tab, has_agent
):
    tab = await open_tab(pibus, cwd=project)
    if has_agent:
        await tab.data("set_session_name", name="Planned")
    await tab.data("bash", command="echo kept")
    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()
    await tab.run("hello")
    assert "kept" in model.requests[-1].user_texts[0]
    assert (await tab.data("get_state")).get("sessionName") == ("Planned" if has_agent else None)


async def test_a_session_whose_provider_is_gone_goes_to_another_only_by_choice(
    pibus, project, model, open_tab
):
    saved = Session(pibus.sessions, install_extension(pibus, project)).chat("private", "words")
    saved.add("model_change", provider="local", modelId="small")
    saved.save()
    tab = await open_tab(pibus, file=saved.file)
    prompts = [await tab.ask("prompt", message=message) for message in ("more", "/note more")]
    for response in (*prompts, await tab.ask("compact")):
        assert "local/small is not available" in response["error"]
    assert not model.requests
    await tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await tab.run("more")
    assert model.requests[-1].user_texts == ["private", "more"]
