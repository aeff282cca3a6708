"""`pibus run`, `tail`, `nats-url` and `doctor`, the metrics, and what a watcher of the bus sees."""

import json
import re
import runpy
import shutil
import signal
import socket
import subprocess
from datetime import datetime
from pathlib import Path

import httpx
import jsonschema
import nats
import pytest

from pibus import terminal_output
from tests.deploy.fleet import health_url, samples, status_of
from tests.support.instance import PIBUS
from tests.support.model import Gate, Turn
from tests.support.waiting import SECONDS, until, until_sync

ASYNCAPI = Path(__file__).parents[2] / "proto/asyncapi.json"


@pytest.fixture
def spawn(tmp_path):
    """Start a command. Returns it, and a function that gives its output so far."""
    started = []

    def spawn(pibus, *args):
        path = tmp_path / f"output{len(started)}"
        with path.open("wb") as output:
            options = {"env": pibus.env, "cwd": pibus.project, "stdout": output}
            started.append(subprocess.Popen([PIBUS, *map(str, args)], **options))
        return started[-1], path.read_text

    yield spawn
    for process in started:
        process.kill()
        process.wait()


def test_run_prints_the_answer_and_leaves_a_session_that_tail_replays(pibus, project, model):
    pibus.run("run", "--cwd", project, "an earlier session")
    began = datetime.now().isoformat()
    turns = Turn(say="I look.", tools=[("bash", {"command": "true"})]), Turn(say="好 😀\x1b[2J")
    done = pibus.run("run", "--cwd", project, model.script(*turns))
    assert (done.returncode, done.stdout) == (0, "I look.\n好 😀\x1b[2J\n")
    assert '[bash {"command":"true"}]' in done.stderr

    def listed():
        rows = pibus.http.get("/api/sessions", params={"cwd": project}).json()["sessions"]
        return rows if len(rows) == 2 else None

    later, earlier = until_sync(listed)
    told = pibus.run("tail", "--no-follow", "--since", began).stdout
    assert f"{later['key']} assistant: 好 😀\ufffd[2J\n" in told
    assert "an earlier session" not in told
    lines = pibus.run("tail", "--no-follow", "--json", earlier["file"]).stdout.splitlines()
    assert {json.loads(line)["session"] for line in lines} == {earlier["key"]}


def test_run_exits_with_the_runs_status(pibus, project, model, spawn):
    failed = pibus.run("run", "--cwd", project, model.script(Turn(status=400, error="No credit")))
    assert (failed.returncode, "No credit" in failed.stderr) == (1, True)
    lost = pibus.run("run", "--cwd", project / "nowhere", "hello")
    assert (lost.returncode, "does not exist" in lost.stderr) == (1, True)

    prompt = model.script(Turn(words=9, gate=Gate(at=2)))
    process, output = spawn(pibus, "run", "--cwd", project, prompt)
    until_sync(lambda: output() == "w0 w1 ")
    process.send_signal(signal.SIGINT)
    assert process.wait(SECONDS) == 130
    until_sync(lambda: model.requests_for(prompt)[0].ended_at)


def test_run_and_tail_miss_nothing_when_the_gateway_and_the_bus_restart(start_pibus, model, spawn):
    pibus = start_pibus()
    gate = Gate(at=20)
    turn = Turn(words=400, rate=400, gate=gate)
    _, tailed = spawn(pibus, "tail", "--since", "1h", "--json")
    process, output = spawn(pibus, "run", model.script(turn))
    until_sync(lambda: "w19" in output() and "w19" in tailed())
    gate.release()
    pibus.kill("gateway"), pibus.kill("nats")
    assert (process.wait(SECONDS * 2), output()) == (0, f"{turn.text}\n")
    until_sync(lambda: "agent_settled" in tailed() and tailed().endswith("\n"))
    changes = [json.loads(line).get("assistantMessageEvent", {}) for line in tailed().splitlines()]
    assert "".join(change.get("delta", "") for change in changes) == turn.text


def test_an_emoji_that_is_split_between_deltas_is_printed_whole():
    def delta(text):
        return {"type": "x", "assistantMessageEvent": {"type": "text_delta", "delta": text}}

    end = {"type": "message_end", "message": {"role": "assistant", "content": "a😀b, and more"}}
    lines = [json.dumps(each).encode() for each in (delta("a\ud83d"), delta("\ude00b"), end)]
    answer = terminal_output.RunOutput()
    assert [answer.add(line, terminal_output.read(line)) for line in lines] == [
        "a",
        "😀b",
        ", and more\n",
    ]


def test_the_asyncapi_document_is_current():
    generate = runpy.run_path(str(ASYNCAPI.with_name("write_asyncapi.py")))["generate"]
    is_current = ASYNCAPI.read_text("utf-8") == generate()
    assert is_current, "proto/asyncapi.json is stale. Run `make asyncapi`."


async def test_a_watcher_sees_documented_json_and_neither_it_nor_the_log_a_secret(
    start_pibus, open_tab
):
    pibus, seen = start_pibus(env={"PIBUS_LOG_LEVEL": "debug"}), []
    url = pibus.run("nats-url").stdout.strip()

    async def keep(message):
        seen.append(message)

    async with await nats.connect(url) as watcher:
        await watcher.subscribe("pibus.>", cb=keep)
        await watcher.flush()
        key = {"provider": "openai", "key": "sk-watched"}
        pibus.http.post("/api/providers/key", json=key).raise_for_status()
        tab = await open_tab(pibus)
        await tab.run("confidential words")
        kinds = {"session", "file", "notice"}
        await until(lambda: {message.subject.split(".")[1] for message in seen} == kinds)

    document = json.loads(ASYNCAPI.read_text("utf-8"))
    channels = {channel["address"]: channel for channel in document["channels"].values()}
    for message in seen:
        messages = channels[re.sub("[0-9a-f]{20}", "{session}", message.subject)]["messages"]
        schema = {"anyOf": [each["payload"] for each in messages.values()]}
        validator = jsonschema.Draft7Validator(schema | {"components": document["components"]})
        for line in message.data.split(b"\n"):
            validator.validate(json.loads(line))
    heard = "".join(f"{m.subject} {m.headers} {m.data.decode()}" for m in seen)
    assert "confidential words" in heard
    for secret in (pibus.token, "sk-watched", url.removeprefix("nats://").partition("@")[0]):
        assert secret not in heard + pibus.log
    assert "confidential" not in pibus.log
    assert tab.of_type("backfill_start")[0]["key"] in pibus.log


async def test_a_gateway_reports_the_metrics_of_every_service(pibus, project, open_tab):
    await (await open_tab(pibus, cwd=project)).run("hello")
    assert status_of(f"{pibus.url}/metrics") == 401
    text = pibus.http.get("/metrics").text

    def total(name):
        assert samples(text, name), name
        return sum(sample.value for sample in samples(text, name))

    assert total("pibus_ready") == 4
    for name in ("agents", "tabs", "publish_seconds_count", "catch_up_seconds_count"):
        assert total(f"pibus_{name}") >= 1
    for name in ("log_lag_events", "index_backlog_files", "compaction_wait_seconds_count"):
        assert total(f"pibus_{name}") >= 0


def test_a_service_is_alive_without_the_bus_and_ready_with_it(nats_server, fleet):
    nats_server.kill()
    url = health_url(fleet(NATS_URL=nats_server.url).start("compactor"))
    until_sync(lambda: status_of(f"{url}/healthz") == 200)
    assert status_of(f"{url}/readyz") == 503
    nats_server.start()
    until_sync(lambda: status_of(f"{url}/readyz") == 200)
    (ready,) = samples(httpx.get(f"{url}/metrics", trust_env=False).text, "pibus_ready")
    assert (ready.labels, ready.value) == ({"role": "compactor"}, 1)
    nats_server.kill()
    until_sync(lambda: status_of(f"{url}/readyz") == 503)


def test_a_copied_store_is_refused_beside_its_original(pibus, start_pibus):
    copy = start_pibus(start=False, env={"NATS_URL": pibus.nats_url})
    (copy.sessions / ".pibus").mkdir(parents=True)
    shutil.copy(pibus.sessions / ".pibus" / "site.v1", copy.sessions / ".pibus")
    done = copy.run("join")
    assert (done.returncode, "--site" in done.stdout + done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--url", "http://127.0.0.1:abc", "x"], "--url is not an address"),
        (["diagnostics", "--session", "\udcff"], "is not utf-8 text"),
    ],
)
def test_a_bad_argument_is_one_line(pibus, arguments, cause):
    [line] = pibus.run(*arguments).stderr.splitlines()
    assert cause in line


def test_run_says_when_its_token_is_refused(pibus):
    done = pibus.run("run", "--url", pibus.url, "x", env={"AUTH_TOKEN": "not-the-right-token"})
    assert "refuses the token" in done.stderr


def test_doctor_finds_no_fault_in_a_working_pibus(pibus):
    done = pibus.run("doctor")
    assert (done.returncode, "FAULT" in done.stdout) == (0, False), done.stdout


def test_doctor_says_how_to_mend_each_fault(start_pibus, nats_server):
    wrong = f"nats://wrong@127.0.0.1:{nats_server.port}"
    pibus = start_pibus(model=None, start=False, env={"NATS_URL": wrong, "PIBUS_CWD": "/nowhere"})
    pibus.home.write_text("a file")
    with socket.create_server(("127.0.0.1", pibus.port)):
        done = pibus.run("doctor")
    faults = dict(re.findall(r"^FAULT (\w+) +(.*)", done.stdout, re.MULTILINE))
    advice = {
        "models": "/login",
        "NATS": "Authorization",
        "home": "Set PIBUS_HOME",
        "project": "--cwd",
        "port": "--port",
    }
    assert (done.returncode, set(faults)) == (1, set(advice)), done.stdout + done.stderr
    assert [name for name, words in advice.items() if words not in faults[name]] == []


def test_doctor_passes_pis_warnings_on(start_pibus):
    pibus = start_pibus(start=False)
    (pibus.agent / "settings.json").write_text('{"quietStartup": true,}')
    done = pibus.run("doctor")
    assert done.returncode == 1
    assert re.search(r"^FAULT models .*pi warns: .*settings", done.stdout, re.MULTILINE), (
        done.stdout
    )
