"""`pibus service`. Test machines run no systemd, so `systemctl` only records its arguments."""

import os
import shlex
import stat
import subprocess
import sys

import psutil
import pytest

from tests.support.tools import tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd exists only on Linux")


@pytest.fixture
def user(start_pibus, tmp_path):
    tools = tmp_path / 'my 100% "$tools"'
    tools.mkdir()
    calls = shlex.quote(str(tmp_path / "calls"))
    (tools / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {calls}\n')
    (tools / "systemctl").chmod(0o755)
    path = f"{tools}:{os.environ['PATH']}"
    config = tmp_path / "my 5% config"
    env = {"XDG_CONFIG_HOME": config, "PATH": path, "AUTH_TOKEN": "s3cret", "SOME_API_KEY": "key"}
    return start_pibus(env=env, start=False), config, tmp_path / "calls"


def test_the_unit_is_valid_keeps_the_path_and_starts_pibus(user, start_pibus, tmp_path):
    pibus, config, calls = user
    assert pibus.run("service", "install").returncode == 0
    unit, captured = config / "systemd/user/pibus.service", config / "pibus/service.env"
    verify = [tool("systemd-analyze"), "--user", "verify", unit]
    done = subprocess.run(verify, env={"XDG_RUNTIME_DIR": tmp_path}, capture_output=True)
    # It also reads the machine's other units, and may complain of those.
    ours = [line for line in done.stderr.splitlines() if b"pibus.service" in line]
    assert (done.returncode, ours) == (0, [])
    assert "s3cret" not in unit.read_text()
    assert stat.S_IMODE(captured.stat().st_mode) == 0o600
    assert "SOME_API_KEY" not in captured.read_text()

    # systemd reads double quotes in that file as a shell does.
    (line,) = [line for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    script = f'set -a; . "$0"; exec {line.removeprefix("ExecStart=")}'
    started = start_pibus(command=["/bin/sh", "-c", script, captured], start=False)
    started.env |= {name: pibus.env[name] for name in ("PIBUS_HOME", "AUTH_TOKEN")}
    started.start(wait=False)
    pibus.process = started.process
    pibus.wait_ready()
    assert psutil.Process(pibus.pid("runner")).environ()["PATH"] == pibus.env["PATH"]

    assert pibus.run("service", "status").returncode == 0
    assert pibus.run("service", "uninstall").returncode == 0
    assert not unit.exists()
    assert not captured.exists()
    assert [line.removeprefix("--user ") for line in calls.read_text().splitlines()][1:] == [
        "daemon-reload",
        "enable pibus.service",
        "restart pibus.service",
        "--no-pager status pibus.service",
        "disable --now pibus.service",
        "daemon-reload",
    ]
    assert "not installed" in pibus.run("service", "status").stderr
