"""A real `pibus` in a throwaway home.

Its methods block. An async test whose sockets must be served meanwhile calls them through
`asyncio.to_thread`.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from pibus.home import Home
from pibus.supervise.leftovers import alive
from pibus_runtime.service.settings import Settings
from tests.support.ports import free_port
from tests.support.programs import clean_environment
from tests.support.waiting import SECONDS, until_sync

PIBUS = str(Path(sys.executable).with_name("pibus"))


class Instance:
    def __init__(
        self, folder, model=None, *, env=None, args=(), pi_settings=None, command=(PIBUS,)
    ):
        """Without a model, pi has none. `env` can be changed before each `start`."""
        self.folder = Path(folder).resolve()
        self.project = self.folder / "project"
        self.agent = self.folder / "agent"
        self.sessions = self.agent / "sessions"
        for made in (self.project, self.sessions):
            made.mkdir(parents=True, exist_ok=True)
        if model:
            model.write_agent_folder(self.agent, pi_settings)
        self.env = clean_environment(self.agent) | {
            "PIBUS_HOME": str(self.folder / "home"),
            "PORT": str(free_port()),
            **{name: str(value) for name, value in (env or {}).items()},
        }
        self.port = int(self.env["PORT"])
        secure = "s" * ("PIBUS_TLS_CERT" in self.env)
        self.url = f"http{secure}://127.0.0.1:{self.port}"
        self.ws_url = f"ws{secure}://127.0.0.1:{self.port}/ws"
        self.process = None
        self.command, self._args = command, args
        self._log, self._output = self.folder / "stderr.log", self.folder / "stdout.log"
        self._seen = set()
        self._http = httpx.Client(base_url=self.url, timeout=SECONDS, trust_env=False, verify=False)

    @property
    def home(self):
        return Path(self.env["PIBUS_HOME"])

    @property
    def token(self):
        given = self.env.get("AUTH_TOKEN") or self.env.get("PI_AUTH_TOKEN")
        return given or (self.home / "token").read_text().strip()

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def link(self):
        """Signs a browser in."""
        return f"{self.url}/#token={self.token}"

    @property
    def http(self):
        """An authorised `httpx.Client`."""
        self._http.headers.update(self.headers)
        return self._http

    def async_http(self):
        """An authorised `httpx.AsyncClient`, for `async with`."""
        return httpx.AsyncClient(
            base_url=self.url, headers=self.headers, timeout=SECONDS, trust_env=False, verify=False
        )

    @property
    def nats_url(self):
        return self.env.get("NATS_URL") or (self.home / "nats.url").read_text().strip()

    @property
    def log(self):
        """Standard error of every process, over all starts."""
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    @property
    def records(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    @property
    def output(self):
        """Standard output since the last start."""
        return self._output.read_text()

    def new_project(self):
        return Path(tempfile.mkdtemp(prefix="project-", dir=self.folder))

    def run(self, *args, env=None):
        """Run another `pibus` command on this home, to its end."""
        return subprocess.run(
            [*self.command, *args],
            env=self.env | (env or {}),
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS * 2,
        )

    def start(self, wait=True):
        with self._log.open("ab") as log, self._output.open("wb") as output:
            self.process = subprocess.Popen(
                [*self.command, *self._args],
                env=self.env,
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
            )
        if wait:
            self.wait_ready()
        return self

    def services(self):
        """Name to state (`pid`, `ready`, `restarts`), as `pibus status` has it."""
        run = Home(Settings(pibus_home=str(self.home))).last_run()
        return {s.name: s for s in run.services} if run and run.pid == self.process.pid else {}

    def pid(self, name):
        """`name` is supervisor, nats, gateway, runner, indexer or compactor."""
        if name == "supervisor":
            return self.process.pid
        return until_sync(lambda: name in (now := self.services()) and now[name].pid)

    def agent_of(self, file):
        """The pi process that serves a session."""
        agents = self.http.get("/api/agents").json()["agents"]
        return psutil.Process(next(agent["pid"] for agent in agents if agent["file"] == file))

    def processes(self):
        """Every live process that this instance is known to have started, pi and tools too."""
        if self.process and self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                supervisor = psutil.Process(self.process.pid)
                self._seen |= {supervisor, *supervisor.children(recursive=True)}
        self._seen = set(filter(alive, self._seen))
        return list(self._seen)

    def kill(self, name, number=signal.SIGKILL):
        """Signal a process and return its pid. After SIGKILL, `wait_ready` awaits its successor."""
        pid = self.pid(name)
        self.processes()
        os.kill(pid, number)
        if number == signal.SIGKILL:
            if name == "supervisor":
                self.process.wait()
            else:
                until_sync(lambda: self.services()[name].pid != pid)
        return pid

    def is_ready(self):
        assert self.process.poll() is None, f"pibus has ended:\n{self.log[-6000:]}"
        services = self.services()
        if not services or not all(service.ready for service in services.values()):
            return False
        try:
            return self._http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def wait_ready(self):
        until_sync(self.is_ready, SECONDS * 2)

    def stop(self, hurry=False):
        """Drain, or with `hurry` signal twice. Return the exit code."""
        self.processes()
        self.process.terminate()
        if hurry:
            self.process.send_signal(signal.SIGINT)
        return self.process.wait(SECONDS * 2)

    def restart(self):
        """On the same home and port, whether or not it still runs."""
        self.stop(hurry=True)
        return self.start()

    def close(self):
        try:
            if self.process:
                self.stop(hurry=True)
        finally:
            self._http.close()
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()
