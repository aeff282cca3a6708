"""The running agents, and what only pi can make of a session."""

from pathlib import PurePath
from urllib.parse import quote

from litestar import Response, get, post
from litestar.params import FromQuery, JSONBody

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.replies import Done
from pibus_proto.api import runner_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.runner_api import AgentList, StopRequest
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message

_RUNNER_SECONDS = 2.0
_PI_SECONDS = 120.0


class SessionName(Message):
    file: str
    site: str | None = None


@get("/api/agents")
async def agents(gateway: TheGateway) -> AgentList:
    """The agents of every runner that answers."""
    return await all_agents(gateway)


async def all_agents(gateway: Gateway) -> AgentList:
    runners = gateway.sites.ids("runner")
    answers = await gateway.bus.call_each(runner_api.AGENTS, runners, Empty(), _RUNNER_SECONDS)
    lists = list(answers.values())
    if not lists:
        raise Refusal("unavailable", "No runner can be reached.")
    found = [agent for each in lists for agent in each.agents]
    return AgentList(len(found), lists[0].idle_timeout_ms, lists[0].max_lifetime_ms, found)


@post("/api/agents/stop", status_code=200)
async def stop_agent(gateway: TheGateway, data: JSONBody[SessionName]) -> Done:
    """End a session's pi process. A run under way is left as interrupted."""
    session = await gateway.sites.locate(data.file, data.site)
    await end_agent(gateway, session.site, session.file)
    return Done()


async def end_agent(gateway: Gateway, site: str, file: str) -> None:
    await gateway.bus.call(runner_api.STOP, site, StopRequest(file), _PI_SECONDS)


@get("/api/export", media_type="text/html")
async def export(
    gateway: TheGateway, file: FromQuery[str], site: FromQuery[str | None] = None
) -> Response[bytes]:
    """pi's HTML export of a session, as a download."""
    target = await gateway.sites.of_file(file, site)
    download = await gateway.bus.call(runner_api.EXPORT, target, FileQuery(file), _PI_SECONDS)
    disposition = f"attachment; filename*=UTF-8''{quote(PurePath(file).stem, safe='')}.html"
    return Response(download.data, headers={"content-disposition": disposition})
