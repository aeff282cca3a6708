"""Work that extensions go on with between runs."""

import asyncio
import json
import os
from pathlib import Path

import psutil

from pibus.supervise.leftovers import alive
from pibus_runner.session.life_cycle import AgentIs, CopyIs, Hold, Release, State
from tests.runner.test_drawing import press, shown
from tests.support.examples import install_examples
from tests.support.model import Turn
from tests.support.waiting import until
from tests.workspace.helpers import attention


def value(tab, name):
    return tab.screen.latest.get(("value", name))


def activities(pibus):
    return {a["file"]: a["activity"] for a in pibus.http.get("/api/agents").json()["agents"]}


def test_it_keeps_an_outdated_agent_but_holds_up_neither_messages_nor_a_shutdown():
    state = State(AgentIs.READY, copy=CopyIs.OLD_CONFIG, holds=(Hold.BACKGROUND,))
    assert (state.activity, state.reclaimable, state.due()) == ("background", False, None)
    assert state.at_rest
    assert state.takes("followUp")
    assert state.after(Release(Hold.BACKGROUND))[0].due()


async def test_it_outlasts_idleness_and_a_restart_and_wakes_the_agent(start_pibus, model, open_tab):
    pibus = start_pibus(env={"IDLE_TIMEOUT_MS": 200})
    project = install_examples(pibus, pibus.project, "todo.ts")
    os.mkfifo(project / "go")
    tab, served = [await open_tab(pibus, cwd=project) for _ in range(2)]
    await asyncio.gather(
        tab.run(model.script(Turn(tools=[("job", {"command": "cat go"})]), Turn(say="Begun."))),
        served.run(model.script(Turn(tools=[("server", {})]), Turn(say="Served."))),
    )
    assert [job["label"] for job in value(tab, "background")] == ["cat go"]
    await tab.drop()
    await served.drop()
    await until(lambda: activities(pibus) == {tab.file: "background"})

    await tab.connect()
    await tab.data("prompt", message="/spinner turning")
    await tab.send("prompt", message="/todos")
    await tab.until(lambda: tab.screen.dialogs)
    await asyncio.to_thread(pibus.run, "restart")
    tab = await open_tab(pibus, file=tab.file)
    await tab.data("get_state")
    assert "No todos" in shown(tab, "panel")
    assert "turning" in shown(tab, "widget spinner")
    await press(tab, "\x1b")
    await until(lambda: activities(pibus) == {tab.file: "background"})
    await tab.drop()

    before = attention(pibus).get(tab.file)
    await asyncio.to_thread((project / "go").write_text, "")
    await until(lambda: not activities(pibus))
    assert "The job is over." in json.dumps(model.requests[-1].body["messages"][-1])
    assert attention(pibus)[tab.file] == ("done", True) != before
    assert "pibus-work-ended" not in Path(tab.file).read_text()


async def test_what_ends_with_its_agent_is_named_to_the_user_and_the_model(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=install_examples(pibus, project))
    jobs = [("job", {"command": f"sleep {seconds}"}) for seconds in (600, 601)]
    await tab.run(model.script(Turn(tools=jobs), Turn(say="Begun.")))
    first, second = (psutil.Process(job["pid"]) for job in value(tab, "background"))
    assert (await tab.ask("end_background", pid=1 + 2**22))["code"] == "not_found"
    await tab.data("end_background", pid=first.pid)
    await tab.until(lambda: len(value(tab, "background")) == 1)
    assert (alive(first), alive(second)) == (False, True)

    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()
    assert not alive(second)
    tab = await open_tab(pibus, file=tab.file)
    assert value(tab, "ended_work") == {"labels": ["sleep 601"], "cause": "The agent was stopped."}
    await tab.run("and now?")
    assert "- sleep 601" in str(model.requests[-1].body["messages"][-2])
    assert Path(tab.file).read_text().count("pibus-work-ended") == 1
    assert (value(tab, "ended_work"), value(tab, "background")) == (None, [])

    await tab.run(model.script(Turn(tools=jobs[:1]), Turn(say="Begun.")))
    await tab.data("reload")
    await tab.until(lambda: "pi was reloaded." in str(tab.screen.entries[-1]))
