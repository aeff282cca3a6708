"""`pibus tail` and `pibus nats-url`: watching the bus, without the `nats` client and with it."""

import asyncio
import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import click

from pibus import bus_client, terminal_output
from pibus.errors import Failure
from pibus.home import Home
from pibus.log_reader import LogReader
from pibus_proto import subjects
from pibus_proto.wire import with_field
from pibus_runtime.service.settings import Settings, load
from pibus_runtime.site.store import SessionStore, resolve

_KEY = re.compile(r"[0-9a-f]{20}")
_AGO = re.compile(r"(\d{1,5})([smhd])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@click.command("nats-url")
def nats_url() -> None:
    """Print the bus's address with its credential, for the `nats` client.

    NATS_URL=$(pibus nats-url) nats sub 'pibus.>'
    """
    click.echo(",".join(_settings().nats_url))


def _moment(text: str) -> datetime:
    if text == "all":
        return datetime.fromtimestamp(0, UTC)
    if ago := _AGO.fullmatch(text):
        return datetime.now(UTC) - timedelta(seconds=int(ago[1]) * _UNIT_SECONDS[ago[2]])
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise ValueError("give an age such as 90s, 10m, 2h or 7d, an ISO time, or `all`") from None


@click.command()
@click.argument("session", required=False)
@click.option("--since", type=_moment, metavar="WHEN", help="Replay: 10m, 2h, an ISO time or all.")
@click.option("--no-follow", is_flag=True, help="End at the log's end.")
@click.option("--json", "as_json", is_flag=True, help="Print every record, with `session` added.")
def tail(session: str | None, since: datetime | None, no_follow: bool, as_json: bool) -> None:
    """Follow the event log of all sessions, or of one. SESSION is its key or its file."""
    settings = _settings()
    key = _key(settings, session) if session else subjects.ANY

    async def show() -> None:
        async with bus_client.connected(settings) as bus:
            reader = LogReader(bus, key)
            await reader.seek(since or (_moment("all") if no_follow else None))
            async for source, at, lines in reader.batches(follow=not no_follow):
                for line in lines.split(b"\n"):
                    if as_json:
                        click.echo(with_field(line, "session", source))
                    elif text := terminal_output.headline(terminal_output.read(line)):
                        when = (at or datetime.now()).astimezone()
                        click.echo(f"{when:%Y-%m-%d %H:%M:%S} {source} {text}")

    with suppress(KeyboardInterrupt):
        asyncio.run(show())


def _settings() -> Settings:
    settings = bus_client.with_bus(load(os.environ))
    if not settings.nats_url:
        raise Failure("pibus is not running. Start it with `pibus`, or set NATS_URL.")
    return settings


def _key(settings: Settings, session: str) -> str:
    if _KEY.fullmatch(session):
        return session
    if (file := resolve(session)).suffix != ".jsonl":
        raise Failure(f"{session!r} is neither a session's key nor a .jsonl file.")
    run = Home(settings).running()
    return subjects.session_key(run.site if run else SessionStore(settings).site, str(file))
