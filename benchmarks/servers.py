"""The servers under measurement, and what their processes cost."""

import os
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.ports import free_port
from tests.support.programs import clean_environment, pi_command
from tests.support.waiting import until_sync


class Peer:
    """pi-web-chat or pi-web, with as much of `Instance`'s interface as the benchmarks use."""

    token = "unused"

    def __init__(self, folder, model, command, env=None, ready_path="/api/config"):
        self._ready_path = ready_path
        self.folder = Path(folder).resolve()
        self.project, agent = self.folder / "project", self.folder / "agent"
        self.project.mkdir(parents=True, exist_ok=True)
        model.write_agent_folder(agent)
        self.sessions = agent / "sessions"
        self.sessions.mkdir(exist_ok=True)
        pi = self.folder / "pi"
        pi.write_text(f'#!/bin/sh\nexec {shlex.join(pi_command())} "$@"\n')
        pi.chmod(0o755)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.env = clean_environment(agent) | {
            "HOST": "127.0.0.1",
            "PORT": str(self.port),
            "PI_BIN": str(pi),
            "PI_SESSIONS_DIR": str(self.sessions),
            **{name: str(value) for name, value in (env or {}).items()},
        }
        self._command = shlex.split(command)
        self.process = None

    def start(self, wait=True):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, env=self.env, cwd=self.project, **quiet)
        if wait:
            until_sync(self._answers)
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def close(self):
        if self.process:
            self.stop()

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(self.url + self._ready_path, trust_env=False).is_success


def pi_web_peer(folder, model, command):
    env = {"PI_WEB_HOSTNAME": "127.0.0.1", "PI_WEB_NO_OPEN": 1, "PI_WEB_SKIP_VERSION_CHECK": 1}
    return Peer(folder, model, command, env | {"NEXT_TELEMETRY_DISABLED": 1}, "/")


def own_processes(server):
    """Everything that the server started, except pi and what pi started."""
    found, unvisited = [], [psutil.Process(server.process.pid)]
    while unvisited:
        process = unvisited.pop()
        with suppress(psutil.Error):
            if process.name() != "pi" and "--mode" not in process.cmdline():
                found.append(process)
                unvisited += process.children()
    return found


def cpu_seconds(processes):
    if not Path("/proc/self/schedstat").exists():
        return sum(sum(process.cpu_times()[:2]) for process in processes)
    # Linux's process times come in ticks of 10 ms, which is too coarse here.
    threads = [path for p in processes for path in Path(f"/proc/{p.pid}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def memory_mb(processes):
    """PSS, which counts shared pages once. Where the system has none, USS."""
    sizes = [process.memory_full_info() for process in processes]
    return sum(getattr(size, "pss", size.uss) for size in sizes) / 1e6


def wait_until_quiet(server):
    """Until the server and its pi processes have finished their background work."""

    def used():
        root = psutil.Process(server.process.pid)
        with suppress(psutil.Error, OSError):
            return cpu_seconds([root, *root.children(recursive=True)])
        return time.monotonic()

    def is_quiet():
        before = used()
        time.sleep(0.7)
        return abs(used() - before) < 0.035

    until_sync(is_quiet, timeout=1800)


def machine():
    return f"{os.cpu_count()} cores, {os.uname().sysname} {os.uname().machine}"
