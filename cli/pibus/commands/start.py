"""`pibus`: check what can be checked before anything starts, then supervise."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from msgspec.structs import replace

from pibus.errors import Failure
from pibus.home import Home
from pibus.install.programs import Programs
from pibus.supervise import leftovers
from pibus.supervise.ports import gateway_port
from pibus.supervise.supervisor import Supervisor
from pibus_runtime.service import process_log
from pibus_runtime.service.settings import Settings, load
from pibus_runtime.site.store import SessionStore


def default_project(settings: Settings) -> Path:
    # Made here so that a bad PI_SESSIONS_DIR is one line, not one from each service.
    project = SessionStore(settings).default_cwd
    if not project.is_dir():
        raise Failure(f"--cwd (PIBUS_CWD): {project} is not a folder.")
    return project


def start(joined: bool = False) -> None:
    settings, environ = load(os.environ), dict(os.environ)
    if settings.nats_url:
        # Imported here: with a private server, the supervisor is spared the NATS client.
        from pibus_runtime.bus.access import connection_options

        connection_options(settings)
    project = default_project(settings)
    home = Home(settings)
    home.claim()
    if (last := home.last_run()) and any(service.pid for service in last.services):
        leftovers.sweep(last)
    port = settings.port if joined else gateway_port(settings.host, settings.port)
    settings = replace(settings, port=port, pibus_cwd=str(project))

    programs = Programs(settings)
    pi = programs.pi()
    nats = None if settings.nats_url else programs.nats_server()
    process_log.configure("supervisor", settings.pibus_log_level)
    supervisor = Supervisor(settings, home, pi, nats, joined)
    asyncio.run(supervisor.run())
    if supervisor.restarts:
        # The same process, so that a shell or systemd goes on watching it.
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], environ | {"PORT": str(port)}
        )
