"""`pibus`: check what can be checked before anything starts, then supervise."""

import asyncio
import os

from msgspec.structs import replace

from pibus import leftovers
from pibus.errors import Failure
from pibus.home import Home
from pibus.ports import gateway_port
from pibus.programs import Programs
from pibus.supervisor import Supervisor
from pibus_runtime import logs
from pibus_runtime.settings import load
from pibus_runtime.store import SessionStore


def start() -> None:
    settings = load(os.environ)
    # Made here so that a bad PI_SESSIONS_DIR is one line, not one from each service.
    project = SessionStore(settings).default_cwd
    if not project.is_dir():
        raise Failure(f"--cwd (PIBUS_CWD): {project} is not a folder.")
    home = Home(settings)
    home.claim()
    if last := home.last_run():
        leftovers.sweep(last)
    port = gateway_port(settings.host, settings.port)
    settings = replace(settings, port=port, pibus_cwd=str(project))

    programs = Programs(settings)
    pi = programs.pi()
    nats = None if settings.nats_url else programs.nats_server()
    logs.configure("supervisor", settings.pibus_log_level)
    asyncio.run(Supervisor(settings, home, pi, nats).run())
