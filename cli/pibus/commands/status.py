"""`pibus status`."""

import os

import click
import msgspec

from pibus import serving
from pibus.home import Home
from pibus.inert_text import inert
from pibus_runtime.service.settings import load


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show this home's processes. Exits with 1 unless a prompt and a listing would be served."""
    home = Home(load(os.environ))
    run = home.running()
    fault = serving.fault(run) if run else None
    if as_json:
        facts = {"pid": run.pid, "url": run.url, "services": run.services} if run else {}
        report = {
            "running": bool(run),
            "home": str(home.path),
            "services": [],
            "fault": fault,
            **facts,
        }
        click.echo(msgspec.json.encode(report))
    elif run:
        click.echo(f"pibus is running {run.whereabouts} on {home.path}")
        for service in run.services:
            state = "ready" if service.ready else "starting" if service.pid else "down"
            pid, restarts = service.pid or "-", service.restarts
            click.echo(f"  {service.name:<10} {state:<9} pid {pid:<8} restarts {restarts}")
        click.echo(inert(fault or "A prompt and a listing would be served."))
    else:
        click.echo(f"pibus is not running on {home.path}")
    if run is None or fault:
        raise SystemExit(1)
