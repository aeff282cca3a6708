"""The folder that `pibus run` works in, as a gateway knows it."""

from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from ssl import SSLContext
from typing import TypeVar
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import click
import msgspec

from pibus.errors import Failure
from pibus.inert_text import inert
from pibus_proto.api.repository_api import MadeWorktree, NewWorktree
from pibus_proto.api.runner_api import AgentList
from pibus_proto.errors import ErrorBody
from pibus_proto.wire import encode

T = TypeVar("T")

_GLANCE_SECONDS = 3.0


@dataclass
class TaskFolders:
    url: str
    token: str
    tls: SSLContext | None

    def new_worktree(self, wanted: NewWorktree) -> str:
        """Return its path. A task is not started in one whose set-up has failed."""
        made = self._ask("project/worktrees", MadeWorktree, encode(wanted), None)
        if made.setup == "failed":
            raise Failure(inert(f"The set-up of {made.path} failed:\n{made.output}"))
        click.secho(inert(f"[branch {made.branch} in {made.path}]"), dim=True, err=True)
        if made.setup == "untrusted":
            click.echo("The set-up command was skipped, as the project is not trusted.", err=True)
        return made.path

    def tell_if_in_use(self, folder: str, site: str | None) -> None:
        with suppress(Failure):  # the run itself tells what is wrong with the gateway
            agents = self._ask("agents", AgentList, None, _GLANCE_SECONDS).agents
            here = [a for a in agents if a.cwd == folder and site in (None, a.site)]
            if any(agent.activity in ("working", "waiting") for agent in here):
                note = "Another agent is working in this folder. --worktree NAME keeps tasks apart."
                click.echo(note, err=True)

    def _ask(self, route: str, reply: type[T], body: bytes | None, seconds: float | None) -> T:
        request = Request(f"{self.url}/api/{route}", body, {"Content-Type": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=self.tls))
        try:
            try:
                with opener.open(request, timeout=seconds) as response:
                    return msgspec.json.decode(response.read(), type=reply)
            except HTTPError as refusal:
                cause = msgspec.json.decode(refusal.read(), type=ErrorBody).error
                raise Failure(inert(cause)) from None
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise Failure(f"The gateway at {self.url} cannot be used: {error}.") from None
