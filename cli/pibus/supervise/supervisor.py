"""Running the bus and the four services together, and stopping them in order."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pibus.errors import Failure
from pibus.home import Home, SupervisorState
from pibus.supervise.child import Program, SupervisedProcess
from pibus.supervise.nats_server import OUTSIDE_ACCESS, PrivateServer
from pibus.supervise.welcome import JOINED, welcome
from pibus_runtime.service.addresses import addresses, local_host
from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SUPERVISED, Settings
from pibus_runtime.site.store import SessionStore, resolve
from pibus_runtime.tasks import Tasks, wait_for

_SLOW_SECONDS = 15.0
_TEND_SECONDS = 1.0
_STOP_SECONDS = 5.0
"""From asking a process that has nothing to wait for to killing it."""
_NOT_INHERITED = ("AUTH_TOKEN", "PI_AUTH_TOKEN", "PIBUS_HEALTH_PORT")
"""The token is the gateway's alone, and the gateway reports every service's health."""
_WITH_THE_DISK = ("runner", "indexer")


@dataclass
class _Service:
    name: str
    arguments: list[str]
    environment: Callable[[], dict[str, str]]
    reports_on_stderr: bool = False

    def command(self) -> list[str]:
        # -P: a module in the user's project must not shadow one of ours.
        return [sys.executable, "-P", "-m", "pibus.supervise.service", self.name, *self.arguments]

    def heard(self, line: str) -> bool:
        return line == "ready"

    def advice(self) -> str:
        return "The log above has its reason."


class Supervisor:
    def __init__(
        self, settings: Settings, home: Home, pi: list[str], nats: Path | None, joined: bool
    ) -> None:
        """Without `nats`, the services use the server that the settings name.

        A `joined` machine runs only the services that need its disk, and listens on no port.
        """
        self._settings = settings
        self._home = home
        self._addresses = None if joined else addresses(settings)
        url = self._addresses.local if self._addresses else None
        site = SessionStore(settings).site
        self._run = SupervisorState(
            secrets.token_hex(8), os.getpid(), url, not settings.auth_token, site, can_restart=True
        )
        if settings.pibus_tls_cert:
            certificate = Path(settings.pibus_tls_cert).expanduser().absolute()
            self._run.tls = local_host(settings), str(certificate)
        self._stopping = asyncio.Event()
        self._hurry = asyncio.Event()
        self.restarts = False
        """Whether `run` has returned so that newly installed code can take over."""
        self._failure: Exception | None = None
        self._welcomed = False
        self._tasks = Tasks()

        environ = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
        environ |= {
            SUPERVISED: self._run.id,
            "HOST": settings.host,
            "PORT": str(settings.port),
            "PIBUS_HOME": str(home.path),
            "PIBUS_CWD": settings.pibus_cwd,
        }
        programs: list[Program] = []
        self._server = server = PrivateServer(nats, home.path, environ) if nats else None
        if server:
            environ = environ | {"NATS_URL": server.url} | dict.fromkeys(OUTSIDE_ACCESS, "")
            programs.append(server)
        files = {name: environ.get(name, "").strip() for name in OUTSIDE_ACCESS}
        self._run.bus = {name: str(resolve(path)) for name, path in files.items() if path}
        self._run.bus["NATS_URL"] = environ["NATS_URL"]
        programs += [
            # Read at each start: `pibus token --replace` works by ending the gateway.
            _Service("gateway", [], lambda: environ | {"AUTH_TOKEN": self._token()}),
            _Service("runner", pi, lambda: environ),
            _Service("indexer", [], lambda: environ),
            _Service("compactor", [], lambda: environ),
        ]
        if joined:
            programs = [program for program in programs if program.name in _WITH_THE_DISK]
        self._children = {
            program.name: SupervisedProcess(program, self._changed) for program in programs
        }
        self._run.services = [child.state for child in self._children.values()]

    async def run(self) -> None:
        """Return after a signal, and raise after a crash loop, with every child gone."""
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._signalled)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # ignored under nohup
            loop.add_signal_handler(signal.SIGHUP, self._stopping.set)
        loop.add_signal_handler(signal.SIGUSR1, self._restart)
        self._home.record(self._run)
        with _start_sweeper(self._home, self._run) as sweeper:
            async with asyncio.TaskGroup() as tasks:
                for child in self._children.values():
                    tasks.create_task(self._keep(child))
                slow = loop.call_later(_SLOW_SECONDS, self._name_the_slow)
                while not await wait_for(self._stopping, _TEND_SECONDS):
                    self._tend()
                slow.cancel()
                await self._drain()
            sweeper.kill()
        if self._failure:
            raise self._failure
        log.info("stopped")

    def _tend(self) -> None:
        nats = self._children.get("nats")
        if self._server and nats and nats.state.ready and self._server.needs_restart():
            nats.send(signal.SIGKILL)  # it may be past asking
        if self._home.last_run() is None:
            self._changed()

    def _token(self) -> str:
        return self._settings.auth_token or self._home.token()

    def _restart(self) -> None:
        if not self._stopping.is_set():
            self.restarts = True
            self._stopping.set()
            self._hurry.set()

    def _signalled(self) -> None:
        self.restarts = False
        (self._hurry if self._stopping.is_set() else self._stopping).set()

    def _changed(self) -> None:
        try:
            self._home.record(self._run)
        except OSError as error:
            log.warning("`pibus status` is out of date", error=str(error))
        if not self._welcomed and all(state.ready for state in self._run.services):
            self._welcomed = True
            url = self._run.url
            print(welcome(self._settings, url, self._token()) if url else JOINED, flush=True)
            if self._addresses and self._addresses.remote:
                self._tasks.spawn(_offer_pairing())

    def _name_the_slow(self) -> None:
        if not self._welcomed:
            names = [state.name for state in self._run.services if not state.ready]
            log.warning("not ready yet; PIBUS_LOG_LEVEL=debug shows why", waiting_for=names)

    async def _keep(self, child: SupervisedProcess) -> None:
        try:
            await child.keep_running()
        except (Failure, OSError) as failure:
            self._failure = self._failure or failure
            self._stopping.set()

    async def _drain(self) -> None:
        """The runner goes first and the bus last, so that tabs see every run to its end."""
        runner = self._children["runner"]
        if self.restarts:
            log.info("restarting; runs go on")
            runner.retire(signal.SIGUSR1)
            await _gone(runner)
        else:
            log.info("stopping when runs have settled; a second signal stops at once")
            runner.retire()
        waits = [asyncio.create_task(event.wait()) for event in (runner.ended, self._hurry)]
        seconds = self._settings.pibus_drain_timeout_ms / 1000
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
        # Another signal than before: two of a kind that are pending together arrive as one.
        runner.send(signal.SIGINT)
        await _gone(runner)
        for names in (("gateway", "indexer", "compactor"), ("nats",)):
            children = [child for name, child in self._children.items() if name in names]
            for child in children:
                child.retire()
                if self._hurry.is_set():
                    child.send(signal.SIGINT)
            await asyncio.gather(*map(_gone, children))


def _start_sweeper(home: Home, run: SupervisorState) -> subprocess.Popen[bytes]:
    """A shell that ends our children if we are killed."""
    sweeper = [sys.executable, "-P", "-m", "pibus.supervise.leftovers", str(home.path), run.id]
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read _; exec "$@"', "pibus-guard", *sweeper],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


async def _offer_pairing() -> None:
    """In a process of its own, so that the supervisor is spared the NATS client."""
    await (await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", "pibus", "pair")).wait()


async def _gone(child: SupervisedProcess) -> None:
    if not await wait_for(child.ended, _STOP_SECONDS):
        log.warning("killed, because it did not stop", name=child.state.name)
        child.send(signal.SIGKILL)
        await child.ended.wait()
