"""`pibus link`: putting every interactive pi on the bus."""

from collections.abc import Callable

import click

from pibus.errors import Failure
from pibus_proto.api.link_api import LinkStatus
from pibus_runner.link import install as installing


@click.group()
def link() -> None:
    """Put the sessions of plain `pi` on the bus, to follow and steer them from any device."""


@link.command()
def install() -> None:
    """Put the link into pi's folder. A pi that is open gets it when it is started again."""
    _report(installing.install)


@link.command()
def uninstall() -> None:
    """Take the link out of pi's folder."""
    _report(installing.uninstall)


@link.command()
def status() -> None:
    """Say whether the link is installed."""
    _report(installing.status)


def _report(act: Callable[[], LinkStatus]) -> None:
    try:
        now = act()
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}.") from None
    click.echo(
        f"The link is installed in {now.folder}." if now.installed else "The link is not installed."
    )
