"""`pibus token`."""

import os

import click

from pibus.errors import Failure
from pibus.home import Home
from pibus.supervise import leftovers
from pibus.supervise.welcome import sign_in_link
from pibus_runtime.service.settings import load


@click.command()
@click.option("--replace", is_flag=True, help="Make a new one, which ends every sign-in.")
def token(replace: bool) -> None:
    """Print the token that signs a browser in."""
    settings = load(os.environ)
    home = Home(settings)
    run = home.running()
    if run and run.url is None:
        raise Failure("This machine has no gateway. Ask for the token where the gateway runs.")
    if not (run.own_token if run else not settings.auth_token):
        if replace or not settings.auth_token:
            raise Failure(
                "The token comes from AUTH_TOKEN. To replace it, change that and restart."
            )
        click.echo(settings.auth_token)
        return
    current = home.replace_token() if replace else home.token()
    # Looked up again: any gateway that is not on record by now has the new token.
    if (run := home.running()) and run.url:
        if replace:
            leftovers.end(run, ["gateway"])
            click.echo("Every sign-in has ended. Runs go on.", err=True)
        click.echo(f"Sign in at {sign_in_link(run.url, current)}", err=True)
    click.echo(current)
