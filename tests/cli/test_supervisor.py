"""Starting, restarting and stopping the real services."""

import json
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from pibus.supervise.leftovers import alive
from tests.support.instance import PIBUS
from tests.support.model import Gate, Turn
from tests.support.waiting import SECONDS, until_sync

NAMES = ["nats", "gateway", "runner", "indexer", "compactor"]


def status(pibus):
    return {s["name"]: s for s in json.loads(pibus.run("status", "--json").stdout)["services"]}


def open_socket(pibus):
    return connect(pibus.ws_url, additional_headers=pibus.headers, proxy=None, max_queue=None)


def read_to_the_end(socket):
    records = []
    with pytest.raises(ConnectionClosed):  # noqa: PT012
        while True:
            records.append(json.loads(socket.recv(SECONDS)))
    return records


@contextmanager
def mid_answer(pibus, model):
    gate = Gate(at=5)
    turn = Turn(words=10, gate=gate)
    with open_socket(pibus) as socket:
        socket.send(json.dumps({"type": "prompt", "message": model.script(turn)}))
        until_sync(gate.reached)
        yield socket, turn


def test_each_killed_process_comes_back_alone_and_status_follows(start_pibus):
    pibus = start_pibus()
    url, pids = pibus.nats_url, {name: s["pid"] for name, s in status(pibus).items()}
    assert list(pids) == NAMES
    # More kills of one service than make a crash loop.
    for name in [*NAMES, *["nats"] * 6]:
        assert pibus.kill(name) == pids[name]
        pibus.wait_ready()
        pids[name] = pibus.pid(name)
    assert {name: s["pid"] for name, s in status(pibus).items()} == pids
    assert [s.restarts for s in pibus.services().values()] == [7, 1, 1, 1, 1]
    assert pibus.nats_url == url
    assert pibus.stop() == 0
    assert pibus.processes() == []


def test_a_killed_supervisor_leaves_nothing_behind_not_even_pi(start_pibus, model):
    pibus = start_pibus()
    with mid_answer(pibus, model):
        pibus.kill("supervisor")
        until_sync(lambda: not pibus.processes())
    assert status(pibus) == {}


def test_the_next_start_clears_up_even_if_the_guard_died_too(start_pibus):
    pibus = start_pibus()
    token, old_server = pibus.token, psutil.Process(pibus.pid("nats"))
    (guard,) = (p for p in pibus.processes() if "pibus-guard" in p.cmdline())
    guard.kill()
    pibus.kill("nats", signal.SIGSTOP)
    pibus.kill("supervisor")
    pibus.start()
    assert not alive(old_server)
    assert pibus.token == token


def test_a_signal_lets_the_answer_finish_and_reach_the_tab(start_pibus, model):
    pibus = start_pibus()
    with mid_answer(pibus, model) as (socket, turn):
        pibus.kill("supervisor", signal.SIGINT)
        until_sync(lambda: "stopping" in pibus.log)
        turn.gate.release()
        records = read_to_the_end(socket)
    assert pibus.process.wait(SECONDS) == 0
    answer = [r["message"] for r in records if r["type"] == "message_end"][-1]
    assert (answer["stopReason"], answer["content"][0]["text"]) == ("stop", turn.text)
    until_sync(lambda: not pibus.processes())


@pytest.mark.parametrize(("drain_ms", "signals"), [(3_600_000, 2), (200, 1)])
def test_a_second_signal_or_the_time_limit_ends_the_drain(start_pibus, model, drain_ms, signals):
    pibus = start_pibus(env={"PIBUS_DRAIN_TIMEOUT_MS": drain_ms})
    with mid_answer(pibus, model) as (socket, _):
        pibus.kill("supervisor", signal.SIGTERM)
        if signals == 2:
            until_sync(lambda: "stopping" in pibus.log)
            pibus.kill("supervisor", signal.SIGTERM)
        records = read_to_the_end(socket)
    assert pibus.process.wait(SECONDS) == 0
    assert [r for r in records if r["type"] == "pi_exit" and r["interrupted"]]
    assert "did not stop" not in pibus.log
    until_sync(lambda: not pibus.processes())


def test_a_store_that_nats_cannot_open_ends_in_one_clear_error(start_pibus):
    pibus = start_pibus(start=False)
    (pibus.home / "nats").mkdir(parents=True)
    (pibus.home / "nats/jetstream").write_text("not a folder")
    pibus.start(wait=False)
    until_sync(lambda: len(pibus.processes()) > 5)
    assert pibus.process.wait(SECONDS) == 1
    last = pibus.log.splitlines()[-1]
    assert "nats failed 6 times in a row" in last
    assert "Can't start JetStream" in last
    assert f"move {pibus.home / 'nats'} away" in last
    assert pibus.processes() == []


def test_replacing_the_token_ends_every_sign_in_and_spares_the_run(start_pibus, model):
    pibus = start_pibus()
    old = pibus.headers
    assert pibus.http.get("/", params={"token": pibus.token}).cookies
    with mid_answer(pibus, model) as (socket, turn):
        new = pibus.run("token", "--replace").stdout.strip()
        read_to_the_end(socket)
    pibus.wait_ready()
    assert new == pibus.token
    for refused in (old, {"Authorization": ""}):  # both also carry the old cookie
        assert pibus.http.get("/api/config", headers=refused).status_code == 401
    assert pibus.http.get("/api/config").status_code == 200
    turn.gate.release()
    until_sync(lambda: model.requests[-1].sent == turn.text)


def test_odd_folder_names_and_a_projects_own_modules_do_no_harm(start_pibus):
    pibus = start_pibus(start=False, args=["--cwd", "子 folder"])
    (pibus.project / "子 folder").mkdir()
    (pibus.project / "msgspec.py").write_text("raise SystemExit('shadowed')")
    home = pibus.folder / 'it\'s "my" $HOME \\ 家'
    pibus.env |= {"PIBUS_HOME": str(home), "AUTH_TOKEN": "given"}
    pibus.start()
    assert pibus.http.get("/api/config").json()["serverCwd"] == str(pibus.project / "子 folder")
    assert (home / "nats/jetstream").is_dir()
    assert not (home / "token").exists()


def test_with_an_outside_bus_a_lone_service_joins_the_rest(start_pibus, nats_server):
    pibus = start_pibus(env={"NATS_URL": nats_server.url})
    assert list(status(pibus)) == NAMES[1:]
    with subprocess.Popen([PIBUS, "compactor"], env=pibus.env, stderr=subprocess.PIPE) as lone:
        try:
            assert any(json.loads(line)["event"] == "ready" for line in lone.stderr)
        finally:
            lone.terminate()
    assert lone.returncode == 0
