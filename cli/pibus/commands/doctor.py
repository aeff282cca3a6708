"""`pibus doctor`."""

import os

import click

from pibus import options
from pibus.doctor_checks import Checks
from pibus.errors import Failure
from pibus.inert_text import inert
from pibus_runtime.service.settings import SettingError, load


@click.command()
@options.host
@options.port
@options.cwd
def doctor() -> None:
    """Check what pibus needs, and say how to mend each fault. Exits with 1 if there is one."""
    faults = 0
    for name, check in Checks(load(os.environ)).all().items():
        try:
            verdict, text = click.style("ok   ", fg="green"), check()
        except (Failure, SettingError, OSError) as error:
            verdict, text = click.style("FAULT", fg="red"), str(error)
            faults += 1
        click.echo(f"{verdict} {name:<9} {inert(text)}")
    raise SystemExit(1 if faults else 0)
