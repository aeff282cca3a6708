"""pi's built-in commands, its packages and resources, its MCP servers, and signing it in."""

import json
import re
import sys
from itertools import pairwise
from pathlib import Path

import nats
import pytest

from pibus_proto.api.workspace_api import NewEndpoint
from pibus_proto.errors import Refusal
from pibus_runner.commands.built_in import EQUALS
from pibus_runner.pi.config_fingerprint import resources
from pibus_runner.pi_config import endpoint_models, jsonc, providers
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn, text_of
from tests.support.provider import ACCESS, CODE, KEY, Provider
from tests.support.waiting import until
from tests.workspace.helpers import write

PI = Path(__file__).parents[2] / "services/gateway/web/node_modules/@earendil-works/pi-coding-agent"
SKILL = "---\nname: brew\ndescription: Brews tea\n---\nBoil water.\n"
MCP_SERVER = """
import json, sys
tool = {"name": "ring", "inputSchema": {"type": "object"}}
for line in sys.stdin:
    if "id" in (asked := json.loads(line)):
        version = asked.get("params", {}).get("protocolVersion")
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "tools": [tool]}
        result["serverInfo"] = {"name": "bell", "version": "1"}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    return tmp_path / "agent"


async def commands_of(tab):
    return {command["name"] for command in (await tab.data("get_commands"))["commands"]}


async def followed(pibus, job, condition=lambda now: now["state"] != "running"):
    def reached():
        now = pibus.http.get("/api/jobs", params={"job": job["id"]}).json()
        return condition(now) and now

    return await until(reached)


def test_every_built_in_command_of_pi_has_an_equal():
    names = re.findall(r'name: "([\w-]+)"', (PI / "dist/core/slash-commands.js").read_text())
    assert {*names, "debug"} == set(EQUALS)


def test_only_resources_count_as_a_reason_to_replace_an_agent(agent, tmp_path):
    seen = [resources(tmp_path)]
    state = {"settings.json": '{"defaultModel": "m"}', "auth.json": '{"a": 1}'}
    write(agent, state | {"extensions/todo/state.json": "[1, 2]"})
    assert resources(tmp_path) == seen[0]
    for name in ("skills/a/SKILL.md", "prompts/a.md", "extensions/a.ts", "mcp.json"):
        write(tmp_path / ".pi", {name: "changed"})
        seen.append(resources(tmp_path))
    for settings in ('{"skills": ["-skills/a"]}', '{"skills": 1, "packages": [null]}', "[]"):
        write(agent, {"settings.json": settings})
        seen.append(resources(tmp_path))
    assert all(earlier != later for earlier, later in pairwise(seen))


async def test_changes_reach_an_idle_session_and_no_command_reaches_the_model(
    pibus, project, model, open_tab
):
    tab, gate = await open_tab(pibus, cwd=install_extension(pibus, project)), Gate()
    for name in EQUALS:
        assert (await tab.ask("prompt", message=f"/{name}"))["cause"] == "built_in"
    await tab.data("prompt", message=(first := model.script(Turn(say="Done", gate=gate))))
    await until(lambda: gate.reached)
    assert (await tab.ask("follow_up", message="/login club"))["cause"] == "built_in"
    assert (await tab.ask("reload"))["cause"] == "working"
    write(project, {".pi/prompts/share.md": "Share $1", ".pi/skills/brew/SKILL.md": SKILL})
    gate.release()
    await tab.until(lambda: tab.of_type("agent_settled"))
    await tab.run("/share tea")
    assert "Brews tea" in text_of(model.requests[-1].messages[0])

    process = pibus.agent_of(tab.file)
    write(project, {"AGENTS.md": "Speak softly."})
    await tab.run("/newer is no command")
    assert process.is_running()
    await tab.data("reload")
    await tab.run("Again")
    assert model.requests[-1].user_texts == [first, "Share tea", "/newer is no command", "Again"]
    shown, sent = await tab.data("get_instructions"), model.requests[-1]
    assert "Speak softly." in shown["systemPrompt"]
    assert "Speak softly." in json.dumps(sent.messages)
    active = {tool["name"] for tool in shown["tools"] if tool["active"]}
    assert active == {tool["function"]["name"] for tool in sent.body["tools"]} >= {"blob", "bash"}

    process = pibus.agent_of(tab.file)
    write(project, {".pi/mcp.json": '{"mcpServers": {}}'})
    await until(lambda: not process.is_running())


async def test_packages_resources_and_servers_are_managed_through_pi(pibus, project, open_tab):
    place = {"cwd": str(install_extension(pibus, project, source="export default () => {"))}
    kit, local = pibus.new_project(), place | {"scope": "project"}
    write(kit, {"skills/brew/SKILL.md": SKILL, "prompts/greet.md": "Hello", "bell.py": MCP_SERVER})

    def post(path, /, **body):
        return pibus.http.post(f"/api/{path}", json=local | body)

    def listed(path):
        return pibus.http.get(f"/api/{path}", params=place).json()

    job = await followed(pibus, post("packages", action="install", source=str(kit)).json())
    assert (job["state"], str(kit) in job["output"]) == ("done", True)
    found = listed("packages")
    assert found["packages"] == [
        {"source": str(kit), "scope": "project", "installed": True, "version": ""}
    ]
    by_name = {resource["name"]: resource for resource in found["resources"]}
    assert by_name["demo"]["errors"]
    assert (by_name["brew"]["package"], by_name["brew"]["description"]) == (str(kit), "Brews tea")
    for off in (by_name["demo"], by_name["brew"]):
        post("packages/switch", **off | {"enabled": False}).raise_for_status()
    tab = await open_tab(pibus, cwd=project)
    assert {"greet", "skill:brew"} & await commands_of(tab) == {"greet"}
    await followed(pibus, post("packages", action="remove", source=str(kit)).json())
    assert json.loads((project / ".pi/settings.json").read_text())["packages"] == []
    for source in ("--help", str(kit / "missing")):
        job = await followed(pibus, post("packages", action="install", source=source).json())
        assert (job["state"], bool(job["error"])) == ("failed", True)
    assert pibus.http.get("/api/jobs", params={"job": "a.>"}).status_code == 404

    bell = {"action": "add", "name": "bell", "target": f"{sys.executable} '{kit}/bell.py'"}
    assert [post("mcp", **bell).status_code for _ in range(2)] == [200, 409]
    post("mcp", action="add", name="lost", target=f"{kit}/missing").raise_for_status()
    working, lost = listed("mcp")["servers"]
    assert (working["state"], working["tools"]) == ("connected", ["ring"])
    assert (lost["state"], "missing" in lost["error"]) == ("failed", True)
    post("mcp", action="disable", name="bell").raise_for_status()
    post("mcp", action="remove", name="lost").raise_for_status()
    saved = json.loads((project / ".pi/mcp.json").read_text())["mcpServers"]
    assert {name: server["enabled"] for name, server in saved.items()} == {"bell": False}

    untrusted = install_extension(pibus, pibus.new_project(), trusted=False)
    assert post("mcp", **bell, cwd=str(untrusted)).json()["cause"] == "untrusted"


async def test_a_subscription_is_signed_in_to_and_its_secrets_stay_in_auth_json(
    start_pibus, model, open_tab
):
    with Provider() as provider:
        pibus = start_pibus(start=False, env={"PIBUS_LOG_LEVEL": "debug"})
        provider.add_to(pibus, model)
        watcher, seen = await nats.connect(pibus.start().nats_url), []

        async def watch(message):
            seen.append(message.data)

        async def sign_in(code):
            job = pibus.http.post("/api/providers/sign-in", json={"provider": "club"}).json()
            for number, text in enumerate(("browser", code), 1):
                asked = lambda now, n=number: (now["question"] or {}).get("number") == n  # noqa: E731
                seen.append(now := await followed(pibus, job, asked))
                answer = {"id": job["id"], "number": number, "text": text}
                pibus.http.post("/api/jobs/answer", json=answer).raise_for_status()
            assert now["steps"][0]["url"] == f"{provider.url}/authorize"
            seen.append(await followed(pibus, job))
            return seen[-1]["state"], seen[-1]["error"]

        await watcher.subscribe("pibus.>", cb=watch)
        offered = pibus.http.get("/api/providers").json()["subscriptions"]
        assert (offered["club"], "anthropic" in offered) == ("The Club", True)
        assert await sign_in("wrong") == ("failed", "The code is wrong.")
        assert await sign_in(CODE) == ("done", "")
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("set_model", provider="club", modelId="member")
    await tab.run("Hello")
    assert model.requests[-1].headers["authorization"] == f"Bearer {ACCESS}"
    await watcher.drain()
    assert "s3cret" not in f"{seen}{pibus.http.get('/api/providers').text}"
    files = [path for path in pibus.folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"s3cret" in path.read_bytes()] == ["auth.json"]


def test_editing_an_endpoint_keeps_what_was_set_by_hand(agent):
    models = [
        {"id": "a", "name": "A", "maxTokens": 99},
        {"id": "b", "reasoning": True},
        {"id": "c"},
    ]
    own = {"baseUrl": "http://u:p@old.test/v1", "headers": {"X": "1"}, "models": models}
    write(agent, {"models.json": f'{{ // mine\n"providers": {json.dumps({"own": own})}}}'})

    def edited(address, ids, **traits):
        providers.edit_endpoint(NewEndpoint("own", address, ids, **traits))
        text = (agent / "models.json").read_text()
        assert "// mine" in text
        return jsonc.parse(text)["providers"]["own"]

    assert edited("http://old.test/v1", ["a", "b", "c"]) == own
    window = {"contextWindow": 8000, "maxTokens": 2000}
    assert edited("http://new.test", ["a", "b", "d"], context_window=8000) == own | {
        "baseUrl": "http://new.test",
        "models": [window | models[0], window | models[1], window | {"id": "d"}],
    }
    with pytest.raises(Refusal, match="no endpoint"):
        providers.edit_endpoint(NewEndpoint("other", "http://new.test", ["a"]))


def test_an_endpoint_lists_its_models_or_the_reason_is_given():
    with Provider() as provider:
        assert endpoint_models.fetch(f"{provider.url}/v1", KEY).models == ["large", "small"]
        for path, why in (("v1", "status 401"), ("moved", "status 302"), ("other", "not a list")):
            with pytest.raises(Refusal, match=why):
                endpoint_models.fetch(f"{provider.url}/{path}", "wrong")
        with pytest.raises(Refusal, match="the request failed"):
            endpoint_models.fetch(f"{provider.url}/v1", "two\nlines")
        assert len(provider.asked) == 4
