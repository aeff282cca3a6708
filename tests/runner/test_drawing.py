"""Extensions' panels, widgets, footers and cards, as a session's socket has them."""

import re
import time

from tests.support.examples import QUESTIONS, install_examples
from tests.support.model import Turn

DOWN = "\x1b[B"


def uncoloured(lines):
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(lines or ()))


def shown(tab, name):
    return uncoloured(tab.screen.process.get(("frame", name), {}).get("lines"))


async def press(tab, *keys, columns=60):
    await tab.data("extension_keys", keys=keys, columns=columns, rows=24)


async def card(tab, **wanted):
    return uncoloured((await tab.data("get_card", columns=60, **wanted))["lines"])


def activity_of(pibus, tab):
    agents = pibus.http.get("/api/agents").json()["agents"]
    return next(agent["activity"] for agent in agents if agent["file"] == tab.file)


def results(tab):
    messages = (entry.get("message", {}) for entry in tab.screen.entries)
    return [message for message in messages if message.get("role") == "toolResult"]


async def test_a_panel_waits_for_keys_from_any_tab_and_stop_closes_it(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=install_examples(pibus, project, "questionnaire.ts"))
    prompt = model.script(Turn(tools=[("questionnaire", QUESTIONS)]), Turn(say="Good."))
    await tab.data("prompt", message=prompt)
    (dialog,) = (await tab.until(lambda: tab.screen.dialogs)).values()
    assert "Which colour?" in dialog["title"]
    await tab.drop()

    tab = await open_tab(pibus, file=tab.file)
    assert "> 1. Red" in shown(tab, "panel")
    assert activity_of(pibus, tab) == "waiting"
    await press(tab, DOWN, columns=30)
    await tab.until(lambda: "> 2. Blue" in shown(tab, "panel"))
    assert max(map(len, shown(tab, "panel").split("\n"))) == 30
    await press(tab, "\r")
    await tab.until(lambda: tab.of_type("agent_settled"))
    assert "Blue" in model.requests_for(prompt)[-1].body["messages"][-1]["content"]
    assert not tab.screen.dialogs
    assert not shown(tab, "panel")

    await tab.data("prompt", message=model.script(Turn(tools=[("questionnaire", QUESTIONS)])))
    await tab.until(lambda: tab.screen.dialogs)
    await tab.data("stop")
    assert results(tab)[-1]["details"]["cancelled"]
    assert not shown(tab, "panel")
    assert not tab.of_type("pi_exit")


async def test_cards_are_drawn_on_request_and_only_by_a_running_agent(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=install_examples(pibus, project, "todo.ts"))
    adds = [("todo", {"action": "add", "text": f"task {n}"}) for n in range(7)]
    last = [("todo", {"action": "list"}), ("server", {})]
    await tab.run(model.script(Turn(tools=adds), Turn(tools=last), Turn(say="Noted.")))
    listed, undrawn = (result["toolCallId"] for result in results(tab)[-2:])
    assert "2 more" in await card(tab, toolCallId=listed)
    assert "task 6" in await card(tab, toolCallId=listed, expanded=True)
    assert await card(tab, toolCallId=undrawn) == await card(tab, entryId="unknown") == ""
    await tab.data("prompt", message="/stamp here")
    assert "Stamped here" in await card(tab, entryId=tab.screen.entries[-1]["id"])
    assert (await tab.ask("get_card", columns=10**6))["code"] == "bad_request"

    async with pibus.async_http() as http:
        (await http.post("/api/agents/stop", json={"file": tab.file})).raise_for_status()
    await tab.until(lambda: tab.of_type("pi_exit"))
    assert await card(tab, toolCallId=listed) == ""
    await press(tab, "x")
    assert len(tab.of_type("pi_start")) == 1


async def test_frames_are_paced_and_bounded_and_a_broken_component_costs_only_itself(
    pibus, project, open_tab
):
    tab = await open_tab(pibus, cwd=install_examples(pibus, project, "custom-footer.ts"))
    await tab.data("prompt", message="/spinner turning")
    await tab.until(lambda: "turning link keys= width=80" in shown(tab, "widget spinner"))
    seen, start = len(tab.of_type("extension_frame")), time.monotonic()
    await tab.until(lambda: len(tab.of_type("extension_frame")) >= seen + 3)
    assert time.monotonic() - start > 0.4  # it asks to be drawn a thousand times a second
    await press(tab, "a", "中")
    await tab.until(lambda: "keys=a中 width=60" in shown(tab, "widget spinner"))

    await tab.send("prompt", message="/wide")
    await tab.until(lambda: shown(tab, "panel") == "a\nb\nc")
    await press(tab, "q")
    await tab.until(lambda: not tab.screen.dialogs)

    for command in ("/still", "/footer", "/broken"):
        await tab.data("prompt", message=command)
    await tab.until(lambda: "no luck" in shown(tab, "widget broken") and shown(tab, "widget huge"))
    assert len(shown(tab, "widget huge")) < 66_000
    assert shown(tab, "footer").endswith("scripted-thinker")
    assert not shown(tab, "widget spinner")
    assert tab.screen.process["setWidget", "spinner"]["widgetLines"] == ["still"]
    await tab.agrees_with(await open_tab(pibus, file=tab.file))
