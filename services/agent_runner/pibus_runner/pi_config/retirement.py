"""Having every runner replace the agents that have read a configuration which no longer holds."""

import asyncio
from pathlib import Path

from pibus_proto.api import workspace_api as api
from pibus_proto.api.site_api import FolderQuery
from pibus_proto.errors import Refusal
from pibus_runtime.service.members import members
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log

_RUNNER_SECONDS = 20.0


async def retire_agents(service: Service, site: str, folder: Path) -> None:
    """Return when the idle agents in or below the folder are gone, and tell the pages."""

    async def ask(runner: str) -> None:
        try:
            await service.bus.call(api.RETIRE, runner, FolderQuery(str(folder)), _RUNNER_SECONDS)
        except Refusal as refusal:
            log.info("a runner did not retire its agents", cause=refusal.message)

    listed = (await members(service.bus).items()).values()
    runners = {member.id for member in listed if (member.role, member.site) == ("runner", site)}
    await asyncio.gather(*map(ask, runners | {service.id}))
    await service.bus.announce(api.ConfigChanged(site))
