"""What the command prints, and how it refuses."""

import json
import re
import socket
import stat
from importlib.metadata import version
from pathlib import Path

import nats
import pytest

from pibus.main import COMMANDS
from pibus.supervise.welcome import welcome
from pibus_runtime.service import hosts
from pibus_runtime.service.addresses import addresses
from pibus_runtime.service.settings import VARIABLES, Settings
from tests.support.waiting import until_sync


@pytest.fixture
def unstarted(start_pibus):
    return start_pibus(start=False)


def only_line(done):
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("args", "env", "named"),
    [
        (["--port", "eighty"], {}, "PORT='eighty'"),
        ([], {"IDLE_TIMEOUT_MS": "-1"}, "IDLE_TIMEOUT_MS"),
        (["--host", "no..such"], {}, "HOST='no..such'"),
        (["--cwd", "missing"], {}, "--cwd"),
        ([], {"PIBUS_HOME": "/dev/null/home"}, "PIBUS_HOME"),
        ([], {"PI_SESSIONS_DIR": "/dev/null/sessions"}, "PI_SESSIONS_DIR"),
        ([], {"PI_BIN": "/dev/null/pi"}, "PI_BIN"),
        (["gateway"], {}, "AUTH_TOKEN"),
        (["compactor"], {}, "NATS_URL"),
    ],
)
def test_an_invalid_setting_is_one_line_that_names_it(unstarted, args, env, named):
    assert named in only_line(unstarted.run(*args, env=env))


def test_a_taken_port_is_one_line_and_the_flag_wins_over_the_variable(unstarted):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is taken" in only_line(unstarted.run(f"--port={port}"))


def test_a_folder_shared_by_all_users_is_refused_as_a_home_and_left_as_it_is(unstarted):
    unstarted.home.mkdir()
    unstarted.home.chmod(0o1777)
    assert "shared by all users" in only_line(unstarted.run())
    assert stat.S_IMODE(unstarted.home.stat().st_mode) == 0o1777


def test_a_second_start_on_one_home_points_to_the_first(pibus):
    line = only_line(pibus.run())
    assert "already running" in line
    assert pibus.url in line
    assert pibus.is_ready()


def test_version_and_help(unstarted):
    assert unstarted.run("--version").stdout == f"pibus {version('pibus')}\n"
    assert set(COMMANDS) <= set(re.findall(r"^  (\S+)", unstarted.run("--help").stdout, re.M))


def test_pibus_pi_hands_every_argument_to_pi(unstarted):
    assert "--mode" in unstarted.run("pi", "--help").stdout


def test_status_says_when_nothing_runs(unstarted):
    done = unstarted.run("status", "--json")
    assert (done.returncode, json.loads(done.stdout)["services"]) == (1, [])


def test_the_link_is_printed_and_no_secret_is_in_the_log_or_on_a_command_line(pibus):
    until_sync(lambda: pibus.link in pibus.output)
    assert pibus.run("token").stdout == f"{pibus.token}\n"
    credential = re.match(r"nats://(\w+)@127\.0\.0\.1:", pibus.nats_url)[1]
    visible = pibus.log + str([process.cmdline() for process in pibus.processes()])
    assert pibus.token not in visible
    assert credential not in visible + pibus.output


def test_the_log_is_json_from_every_service_when_not_on_a_terminal(pibus):
    records = [json.loads(line) for line in pibus.log.splitlines()]
    ready = {record["service"] for record in records if record["event"] == "ready"}
    assert ready == {"gateway", "runner", "indexer", "compactor"}


def test_only_the_owner_can_read_the_home(pibus):
    folders = [pibus.home, *filter(Path.is_dir, pibus.home.iterdir())]
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}
    for name in ("token", "nats.conf", "nats.url"):
        assert stat.S_IMODE((pibus.home / name).stat().st_mode) == 0o600


async def test_the_private_bus_needs_its_credential(pibus):
    await (await nats.connect(pibus.nats_url)).close()
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(pibus.nats_url.partition("@")[2], allow_reconnect=False)


def test_a_token_file_saved_by_an_editor_gives_the_same_token(unstarted):
    token = unstarted.run("token").stdout.strip()
    for encoded in (f"\ufeff{token}\r\n".encode(), token.encode()):
        (unstarted.home / "token").write_bytes(encoded)
        assert unstarted.run("token").stdout == f"{token}\n"


def test_a_token_from_the_environment_cannot_be_replaced(unstarted):
    assert "AUTH_TOKEN" in only_line(unstarted.run("token", "--replace", env={"AUTH_TOKEN": "x"}))


def test_listening_everywhere_says_what_is_exposed_and_gives_the_lan_no_token(monkeypatch):
    found = ["127.0.0.1", "172.17.0.1", "192.168.1.7", "169.254.0.9", "fe80::1"]
    monkeypatch.setattr(hosts, "own_addresses", lambda: found)
    everywhere = Settings(host="0.0.0.0")
    where = addresses(everywhere)
    assert where.remote == [f"http://{found[n]}:3000" for n in (2, 1)]
    text = welcome(everywhere, where.local, "a&b")
    assert re.findall(r"http://(\S+):3000/#token=a%26b", text) == ["127.0.0.1"]
    assert "run commands as you" in text
    assert "plain http" not in welcome(Settings(), where.local, "a&b")
    assert addresses(Settings()).remote == []
    assert addresses(Settings(pibus_url="https://a.test/p/")).remote == ["https://a.test/p"]


def test_every_setting_and_command_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [name for name in VARIABLES if f"`{name}`" not in manual] == []
    assert [name for name in COMMANDS if f"`pibus {name}" not in manual] == []
