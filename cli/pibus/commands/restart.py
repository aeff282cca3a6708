"""`pibus restart`: moving the running instance to the code that is installed now."""

import os
import signal
import time

import click
import psutil

from pibus.errors import Failure
from pibus.home import Home
from pibus.supervise import leftovers
from pibus_runtime.service.settings import load

_SECONDS = 60.0
_POLL_SECONDS = 0.05


@click.command()
def restart() -> None:
    """Restart the services on the code now installed. Runs and terminals go on."""
    home = Home(load(os.environ))
    if (old := home.running()) is None:
        raise Failure(f"pibus is not running on {home.path}.")
    if not old.can_restart:
        raise Failure("The running pibus is too old for that. Stop it and start it again.")
    supervisor = psutil.Process(old.pid)
    os.kill(old.pid, signal.SIGUSR1)
    deadline = time.monotonic() + _SECONDS
    while time.monotonic() < deadline and leftovers.alive(supervisor):
        new = home.last_run()
        if new and new.id != old.id and all(service.ready for service in new.services):
            click.echo(f"pibus has restarted, and is running {new.whereabouts}.")
            return
        time.sleep(_POLL_SECONDS)
    raise Failure("pibus has not come back. Its log has the reason.")
