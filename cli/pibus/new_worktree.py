"""Having a gateway make the worktree that a run is to work in."""

from ssl import SSLContext
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import click
import msgspec

from pibus.errors import Failure
from pibus.inert_text import inert
from pibus_proto.api.repository_api import MadeWorktree, NewWorktree
from pibus_proto.errors import ErrorBody
from pibus_proto.wire import encode


def new_worktree(url: str, token: str, wanted: NewWorktree, tls: SSLContext | None) -> str:
    """Return its path. A task is not started in one whose set-up has failed."""
    request = Request(f"{url}/api/project/worktrees", encode(wanted))
    request.add_header("Content-Type", "application/json")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with build_opener(ProxyHandler({}), HTTPSHandler(context=tls)).open(
                request
            ) as response:
                made = msgspec.json.decode(response.read(), type=MadeWorktree)
        except HTTPError as refusal:
            raise Failure(
                inert(msgspec.json.decode(refusal.read(), type=ErrorBody).error)
            ) from None
    except (OSError, msgspec.DecodeError) as error:
        raise Failure(f"The gateway at {url} cannot be used: {error}.") from None
    if made.setup == "failed":
        raise Failure(inert(f"The set-up of {made.path} failed:\n{made.output}"))
    click.secho(inert(f"[branch {made.branch} in {made.path}]"), dim=True, err=True)
    if made.setup == "untrusted":
        click.echo("The set-up command was skipped, as the project is not trusted.", err=True)
    return made.path
