"""Terminals: opening, listing and ending them, and their socket."""

from typing import Any

from litestar import WebSocket, delete, get, websocket

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.live.terminal_socket import TerminalSocket
from pibus_gateway.routes.parameters import MaybeText, Short, Text
from pibus_gateway.routes.replies import Done
from pibus_gateway.routes.sockets import accepted
from pibus_proto.api import terminals_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import RESTART_SECONDS
from pibus_runtime.retry import retry

_RUNNER_SECONDS = 2.0


@get("/api/terminals")
async def terminals(gateway: TheGateway, cwd: Text = "", site: MaybeText = None) -> api.Terminals:
    """A folder's terminals, oldest first."""
    return api.Terminals(await _listed(gateway, await gateway.sites.of_folder(cwd, site), cwd))


@delete("/api/terminals", status_code=200)
async def end_terminal(
    gateway: TheGateway,
    id: Short,  # noqa: A002 (the parameter's name in the address)
    site: MaybeText = None,
) -> Done:
    """Hang a terminal up, as closing its window would."""
    await gateway.bus.call(api.END, await _known(gateway, id, site), Empty())
    return Done()


@websocket("/ws/terminal")
async def terminal_socket(socket: WebSocket[Any, Any, Any], gateway: TheGateway) -> None:
    query = socket.query_params
    async with accepted(socket, lines=False):
        terminal = await _known(gateway, query.get("id", ""), query.get("site"))
        await TerminalSocket(gateway, socket, terminal).run()


async def _known(gateway: Gateway, id_: str, site: str | None) -> str:
    """Only an id that a runner has made goes into a subject."""
    site = await gateway.sites.pick(site) if site else None
    if not any(terminal.id == id_ for terminal in await _listed(gateway, site, None)):
        raise Refusal("not_found", "There is no such terminal.", "no_terminal")
    return id_


async def _listed(gateway: Gateway, site: str | None, cwd: str | None) -> list[api.Terminal]:
    """A site's runners may be on several machines, and each reaches the terminals of its own."""

    async def ask() -> list[api.Terminal]:
        runners, query = gateway.sites.ids("runner", site), api.TerminalQuery(cwd)
        if not (lists := await gateway.bus.call_each(api.LIST, runners, query, _RUNNER_SECONDS)):
            raise Refusal("unavailable", "No runner can be reached.")
        found = {terminal.id: terminal for each in lists.values() for terminal in each.terminals}
        return sorted(found.values(), key=lambda terminal: terminal.started_at)

    return await retry(ask, Refusal, seconds=RESTART_SECONDS, pause=0.1)
