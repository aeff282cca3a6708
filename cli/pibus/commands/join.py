"""`pibus join`."""

import os

import click

from pibus import options
from pibus.commands.start import start
from pibus.errors import Failure


@click.command()
@click.argument("url", envvar="NATS_URL", required=False)
@options.site
@options.cwd
@options.no_install
def join(url: str | None) -> None:
    """Put this machine's projects into the page of a pibus that runs elsewhere.

    URL, or NATS_URL, names that pibus's NATS server. Other users of this machine can read a
    command's arguments, so give an address with a password as NATS_URL.
    """
    if not (url and url.strip(", ")):
        raise Failure("Name the NATS server to join: `pibus join tls://HOST:4222`, or NATS_URL.")
    # This machine's defaults must not shorten the retention that the server has chosen.
    os.environ |= {"NATS_URL": url, "PIBUS_KEEP_LIMITS": "1"}
    start(joined=True)
