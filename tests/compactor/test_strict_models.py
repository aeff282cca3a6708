"""What pibus has pi send keeps the rules of the two interfaces that are strictest about history."""

import asyncio
import json
from pathlib import Path

import psutil
import pytest

from tests.support.instance import Instance
from tests.support.runs import IMAGE, PIXEL
from tests.support.strict_models import Anthropic, Responses, StrictModel
from tests.support.waiting import until


@pytest.fixture(params=[Anthropic, Responses])
def strict(request):
    with StrictModel(request.param) as model:
        yield model


@pytest.fixture
def served(strict, tmp_path):
    with Instance(tmp_path, strict, env={"PIBUS_SPARE_AGENTS": 0}) as pibus:
        yield pibus


async def test_images_a_cut_off_call_and_a_summary_are_accepted(strict, served, open_tab):
    tab = await open_tab(served, cwd=served.project)
    strict.commands.append("echo $((6 * 7))x; sleep 600")
    await tab.data("prompt", message="Look", images=[IMAGE])
    await tab.until(lambda: "42x" in json.dumps(tab.of_type("tool_execution_update")))
    psutil.Process(served.http.get("/api/agents").json()["agents"][0]["pid"]).kill()
    await tab.until(lambda: tab.screen.interruption)
    await tab.data("resume")
    await tab.until(
        lambda: tab.screen.texts("assistant")[-1:] == ["Done"] and not tab.screen.running
    )
    assert PIXEL in (sent := json.dumps(strict.bodies[-1]))
    assert "42x" in sent

    def compactions():
        entries = map(json.loads, Path(tab.file).read_text().splitlines())
        return [entry for entry in entries if entry["type"] == "compaction"]

    def status():
        updates = [u["value"] for u in tab.of_type("state_update") if u["name"] == "compaction"]
        return updates[-1]["phase"]

    for _ in range(30):
        strict.commands.append("seq 1000")
        await tab.run("More", images=[IMAGE])
        await until(lambda: status() != "summarizing")
        if await asyncio.to_thread(compactions):
            break
    await tab.run("And now?")
    assert "A strict summary." in json.dumps(strict.bodies[-1])
    assert "pibus" in compactions()[0]["details"]
    assert strict.refusals == []


@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        (Responses, {"input": [{"type": "function_call", "call_id": "a"}]}),
        (Responses, {"input": [{"type": "reasoning", "encrypted_content": "s"}]}),
        (Anthropic, {"messages": [{"role": "user", "content": " "}]}),
        (
            Anthropic,
            {
                "messages": [
                    {"role": "user", "content": "Go"},
                    {"role": "assistant", "content": [{"type": "tool_use", "id": "a"}]},
                    {"role": "user", "content": "Go on"},
                ]
            },
        ),
    ],
)
def test_the_stand_ins_do_refuse(dialect, body):
    assert list(dialect.broken_rules(body | {"max_tokens": 100}, {"s"}))
