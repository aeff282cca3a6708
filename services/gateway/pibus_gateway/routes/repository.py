"""Commits, pushes, worktrees and merges. A runner of the project's site carries them out."""

from pathlib import PurePath

from litestar import Response, delete, get, post
from litestar.params import FromQuery, JSONBody

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.agents import all_agents, end_agent
from pibus_gateway.routes.parameters import MaybeText, Text
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import repository_api as api
from pibus_proto.api.runner_api import AgentInfo


@get("/api/project/worktrees/losses")
async def losses(gateway: TheGateway, cwd: Text, site: MaybeText = None) -> Response[api.Losses]:
    """The work that only this worktree has."""
    return await ask_runner(gateway, api.LOSSES, api.InFolder(cwd=cwd), site, cwd)


@delete("/api/project/worktrees", status_code=200)
async def remove_worktree(
    gateway: TheGateway,
    path: Text,
    cwd: Text = "",
    force: FromQuery[bool] = False,
    site: MaybeText = None,
) -> api.Removed:
    """Remove a worktree and end its agents. Without `force`, only if no work goes with it."""
    target = await gateway.sites.of_folder(cwd or path, site)
    agents = await _agents_of(gateway, target)
    request = api.Removal(path, cwd, force, _worked_in(agents))
    removed = await gateway.bus.call(api.REMOVE_WORKTREE, target, request, api.CHANGE_SECONDS)
    for agent in agents:
        if PurePath(agent.cwd).is_relative_to(removed.path):
            await end_agent(gateway, target, agent.file)
    return removed


@post("/api/project/worktrees/merge", status_code=200)
async def merge(gateway: TheGateway, data: JSONBody[api.InFolder]) -> api.Merged:
    """Merge a worktree's branch into its base, or name the files that conflict."""
    target = await gateway.sites.of_folder(data.cwd, data.site)
    busy = _worked_in(await _agents_of(gateway, target))
    return await gateway.bus.call(api.MERGE, target, api.Merge(data.cwd, busy), api.CHANGE_SECONDS)


def _worked_in(agents: list[AgentInfo]) -> list[str]:
    """`busy` would also count an idle agent that starts, ends or answers a page."""
    return [agent.cwd for agent in agents if agent.activity in ("working", "waiting", "compacting")]


async def _agents_of(gateway: Gateway, site: str) -> list[AgentInfo]:
    return [agent for agent in (await all_agents(gateway)).agents if agent.site == site]
