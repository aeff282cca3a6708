"""An interruption and its queue last until the user deals with them."""

import asyncio
import shutil

from tests.support.damage import cut_power
from tests.support.model import Turn
from tests.support.runs import HALF, half_an_answer
from tests.support.waiting import until

ENV = {"PIBUS_LEASE_MS": 1000}


async def interrupted_with_a_queue(pibus, model, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    await half_an_answer(tab, model)
    await tab.data("follow_up", message="and then")
    return tab


async def continued(tab, model):
    """What the model is told once the whole queue has run, after the first prompt."""
    await tab.data("resume")
    await tab.until(lambda: not tab.screen.inbox and not tab.screen.running)
    cut_off, _, *queue = model.requests[-1].user_texts[1:]
    return cut_off.partition("\n\n")[2], queue


def kept(pibus):
    return list(pibus.sessions.glob(".pibus/unfinished.v1/*"))


async def test_after_the_supervisor_is_killed_a_later_follow_up_waits_its_turn(
    start_pibus, model, open_tab
):
    pibus = start_pibus(env=ENV)
    tab = await interrupted_with_a_queue(pibus, model, open_tab)
    pibus.kill("supervisor")
    await until(lambda: not pibus.processes())
    await asyncio.to_thread(pibus.start)
    await tab.connect()
    await tab.data("prompt", message="typed meanwhile", streamingBehavior="followUp")

    assert tab.screen.interruption
    assert await continued(tab, model) == (HALF, ["and then", "typed meanwhile"])


async def test_they_outlast_the_trimming_and_the_loss_of_the_log(start_pibus, model, open_tab):
    pibus = start_pibus(env=ENV | {"PIBUS_LOG_MAX_MIB": 1})
    tab = await interrupted_with_a_queue(pibus, model, open_tab)
    pibus.agent_of(tab.file).kill()
    await tab.until(lambda: tab.screen.interruption)
    await tab.drop()
    await (await open_tab(pibus, cwd=pibus.project)).run(model.script(Turn(words=10_000)))
    await tab.agrees_with(await open_tab(pibus, file=tab.file))

    await asyncio.to_thread(pibus.stop)
    shutil.rmtree(pibus.home / "nats")
    await asyncio.to_thread(pibus.start)
    await until(lambda: tab.file in pibus.http.get("/api/attention").text)
    assert await continued(await open_tab(pibus, file=tab.file), model) == (HALF, ["and then"])
    await until(lambda: not kept(pibus))


async def test_another_instance_on_the_store_does_not_hide_them(start_pibus, model, open_tab):
    pibus = start_pibus(env=ENV)
    other = start_pibus(env=ENV | {"PI_CODING_AGENT_DIR": pibus.agent})
    tab = await open_tab(pibus, cwd=pibus.project)
    call = ("bash", {"command": "echo started; sleep 600"})
    await tab.data("prompt", message=model.script(Turn(tools=[call])))
    await tab.until(lambda: "started\\n" in str(tab.screen.tools))
    tools = pibus.agent_of(tab.file).children(recursive=True)
    cut_power(pibus, sparing=tools)
    await until(lambda: not pibus.processes())  # the other's sweep has ended them

    await asyncio.to_thread(pibus.start)
    await until(lambda: '"interrupted"' in pibus.http.get("/api/attention").text)
    assert other.is_ready()
