"""What real pi makes of saved keys, endpoints and trust."""

import asyncio

import nats

from pibus_runner.pi_config.providers import OFFERED
from tests.support.extension import install_extension
from tests.support.model import PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.waiting import until
from tests.workspace.helpers import Listener, another


def agents(pibus):
    return {agent["file"]: agent for agent in pibus.http.get("/api/agents").json()["agents"]}


async def test_a_key_reaches_its_provider_as_typed_and_nothing_else(start_pibus, open_tab):
    pibus = start_pibus(model=None, env={"PIBUS_LOG_LEVEL": "debug"})
    first, second = "!echo-s3cret-$HOME-${X}", "s3cret-$$-$!"
    watcher, seen = await nats.connect(pibus.nats_url), []

    async def watch(message):
        seen.append(message.data)

    await watcher.subscribe("pibus.>", cb=watch)
    await watcher.flush()
    with Listener(status=400) as provider:
        endpoint = {"provider": "own", "baseUrl": provider.url, "models": ["m"], "key": first}
        pibus.http.post("/api/providers/endpoint", json=endpoint).raise_for_status()
        tab = await open_tab(pibus, cwd=pibus.project)
        await tab.run("One")
        key = {"provider": "own", "key": second}
        pibus.http.post("/api/providers/key", json=key).raise_for_status()
        await tab.run("Two")
    sent = [request.headers["authorization"] for request in provider.received]
    assert sent == [f"Bearer {first}", f"Bearer {second}"]

    for name in OFFERED:
        pibus.http.post("/api/providers/key", json=key | {"provider": name}).raise_for_status()
    listed = pibus.http.get("/api/providers")
    assert {p["id"] for p in listed.json()["providers"] if p["models"]} == {"own", *OFFERED}

    auth = pibus.agent / "auth.json"
    refused = [
        pibus.http.post("/api/providers/key", json=key | {"key": "s3cret key"}),
        pibus.http.post("/api/providers/key", json=key | {"key": "s3cret" * 9999}),
        pibus.http.get("/api/project/file", params={"cwd": str(pibus.agent), "path": auth.name}),
    ]
    assert [response.status_code for response in refused] == [400, 400, 403]
    await watcher.drain()
    assert b"config_changed" in b"".join(seen)
    assert "s3cret" not in f"{seen}{listed.text}{[response.text for response in refused]}"
    files = [path for path in pibus.folder.rglob("*") if path.is_file()]
    assert [path for path in files if b"s3cret" in path.read_bytes()] == [auth]
    assert auth.stat().st_mode & 0o777 == 0o600


async def test_new_credentials_retire_agents_on_every_runner_but_end_no_run(
    start_pibus, model, open_tab
):
    pibus = start_pibus()
    gate = Gate(at=1)
    busy = await open_tab(pibus, cwd=pibus.project)
    await busy.data("prompt", message=model.script(Turn(say="not cut short", gate=gate)))
    await until(gate.reached)
    with another(pibus, "runner"):

        async def one_more_on_the_other_runner():
            tab = await open_tab(pibus, cwd=pibus.project)
            await tab.run("Hello")
            return len({agent["runner"] for agent in agents(pibus).values()}) == 2

        await until(one_more_on_the_other_runner, 100)
        await until(lambda: sum(agent["busy"] for agent in agents(pibus).values()) == 1)
        key = {"provider": PROVIDER, "key": "new"}
        pibus.http.post("/api/providers/key", json=key).raise_for_status()
        assert list(agents(pibus)) == [busy.file]
        gate.release()
        await until(lambda: not agents(pibus))
        await busy.until(lambda: busy.of_type("pi_exit"))
        assert busy.screen.texts("assistant") == ["not cut short"]


async def test_trust_loads_the_extension_and_keeps_the_choices_of_an_unsaved_chat(
    pibus, project, model, open_tab
):
    async def commands():
        return [command["name"] for command in (await tab.data("get_commands"))["commands"]]

    def decide(trusted):
        decision = {"cwd": str(project), "trusted": trusted}
        return pibus.http.post("/api/project/trust", json=decision).json()["trusted"]

    install_extension(pibus, project, trusted=False)
    bystander = await open_tab(pibus, cwd=pibus.new_project())
    tab = await open_tab(pibus, cwd=project)
    await asyncio.gather(bystander.run("Hello"), tab.data("set_approval", enabled=True))
    await tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    assert "ask" not in await commands()
    await until(lambda: not agents(pibus)[tab.file]["busy"])

    assert decide(True)
    assert "ask" in await commands()
    assert bystander.file in agents(pibus)
    await tab.data("prompt", message=model.script(Turn(tools=[("bash", {"command": "ls"})])))
    await until(lambda: agents(pibus)[tab.file]["activity"] == "waiting")
    assert model.requests[-1].body["model"] == PLAIN_MODEL

    await tab.data("stop")
    assert not decide(False)
    await until(lambda: tab.file not in agents(pibus))
    assert "ask" not in await commands()
