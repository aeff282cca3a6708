"""A session's model names it."""

import pytest

from tests.support.model import Gate, Turn
from tests.support.waiting import until


@pytest.fixture
def set_auto_name(pibus):
    def set_auto_name(on):
        pibus.http.patch("/api/preferences", json={"autoName": on}).raise_for_status()

    yield set_auto_name
    set_auto_name(False)


async def test_a_name_comes_on_request_or_after_the_first_answer_and_is_paid_for(
    pibus, project, model, open_tab, set_auto_name
):
    def row(tab):
        return pibus.http.get("/api/session", params={"file": tab.file}).json()["session"]

    model.summary = lambda _: Turn(say='<think>Hm</think>\n"修复 the parser."\nHope that helps')
    asked = await open_tab(pibus, cwd=project)
    assert (await asked.ask("generate_name"))["cause"] == "no_messages"
    await asked.run("Mend the parser")
    assert await asked.data("generate_name") == {"name": "修复 the parser"}
    [request] = model.summaries
    assert "Echo: Mend the parser" in request.user_texts[0]
    assert "six words" in str(request.messages[0])
    used = [each.usage for each in model.requests]
    cost = sum(3 * each["prompt_tokens"] + 15 * each["completion_tokens"] for each in used) / 1e6
    await until(lambda: row(asked)["title"] == "修复 the parser")
    assert row(asked)["cost"] == pytest.approx(cost, abs=1e-6)

    gate = Gate()
    model.summary = lambda _: Turn(say="Too late", gate=gate)
    await asked.send("generate_name", id="late")
    await until(gate.reached)
    await asked.data("set_session_name", name="Mine")
    gate.release()
    await asked.until(lambda: [r for r in asked.of_type("response") if r.get("id") == "late"])
    assert row(asked)["title"] == "Mine"

    set_auto_name(True)
    model.summary = lambda _: Turn(say="By itself")
    await asked.run("A later answer")
    new = await open_tab(pibus, cwd=project)
    await new.run("Something new")
    await until(lambda: row(new)["title"] == "By itself")
    assert (len(model.summaries), row(asked)["title"]) == (3, "Mine")
