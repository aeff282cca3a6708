"""The real pi and nats-server, found or installed as pibus does it."""

import os
import signal
import socket
import subprocess
from functools import cache
from pathlib import Path

from pibus.install.programs import Programs
from pibus.supervise.nats_server import PrivateServer
from pibus_runtime.service.settings import Settings
from tests.support.waiting import until_sync

PROGRAMS = Programs(
    Settings(pi_bin=os.environ.get("PI_BIN", ""), pibus_cache=os.environ.get("PIBUS_CACHE", ""))
)
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "USER", "PI_BIN")


@cache
def pi_command():
    return PROGRAMS.pi()


def clean_environment(agent_folder):
    """For pi or pibus. None of the developer's API keys or pibus settings gets through."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "PIBUS_CACHE": str(PROGRAMS.cache),
        "PI_CODING_AGENT_DIR": str(agent_folder),
        "PI_OFFLINE": "1",
        "SHELL": "/bin/sh",  # which reads and writes none of the developer's files
    }


class NatsServer:
    """A bare nats-server with JetStream. `url`, with its credential, holds across restarts."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._server = PrivateServer(PROGRAMS.nats_server(), self.folder, {})
        self.url, self.port, self.store = self._server.url, self._server.port, self._server.store

    def start(self):
        with (self.folder / "nats.log").open("ab") as log:
            self.process = subprocess.Popen(self._server.command(), stderr=log)
        until_sync(self._listening)
        return self

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        if number not in (signal.SIGSTOP, signal.SIGCONT):
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "nats.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
