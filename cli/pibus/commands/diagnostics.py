"""`pibus diagnostics`."""

import asyncio
import os

import click

from pibus import bus_client
from pibus_compactor.diagnostics import Diagnostics
from pibus_proto import compaction as api
from pibus_proto.compaction_text import describe
from pibus_runtime.bus.client import RESTART_SECONDS
from pibus_runtime.service import process_log
from pibus_runtime.service.settings import load


@click.command()
@click.option("--session", metavar="ID", help="Only the session with this id.")
@click.option("--last", type=click.IntRange(1, api.MOST_EVENTS), default=20, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def diagnostics(session: str | None, last: int, as_json: bool) -> None:
    """Show the latest compaction events."""
    found = asyncio.run(_find(api.EventQuery(session, last)))
    click.echo(describe(found, as_json, with_session=session is None))


async def _find(query: api.EventQuery) -> api.Events:
    """Ask a running compactor, which also has the events that are kept in memory."""
    settings = bus_client.with_bus(load(os.environ))
    process_log.configure("cli", "warning")
    if not settings.nats_url:
        return await Diagnostics(settings.home).find(query)
    async with bus_client.connected(settings) as bus:
        return await bus.call(api.DIAGNOSTICS, api.ANY_COMPACTOR, query, patience=RESTART_SECONDS)
