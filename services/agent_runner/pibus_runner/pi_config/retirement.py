"""Replacing agents that have read a configuration which no longer holds."""

import asyncio
from pathlib import Path

from pibus_proto.api import workspace_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FolderQuery
from pibus_proto.errors import Refusal
from pibus_runner.pool.pool import Pool
from pibus_runner.session.session import Session
from pibus_runtime.service.members import members
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log

_CHECK_SECONDS = 0.05
_RUNNER_SECONDS = 20.0


class Retirement:
    def __init__(self, service: Service, pool: Pool) -> None:
        self._id = service.id
        self._bus = service.bus
        self._pool = pool

    async def serve(self) -> None:
        await self._bus.serve(api.RETIRE, self._id, self._retire)

    async def on_every_runner(self, folder: FolderQuery) -> None:
        """Return when the site's idle agents are gone, so that the next prompt gets a new one."""

        async def ask(runner: str) -> None:
            try:
                await self._bus.call(api.RETIRE, runner, folder, _RUNNER_SECONDS)
            except Refusal as refusal:
                log.info("a runner did not retire its agents", cause=refusal.message)

        site, listed = self._pool.site.store.site, (await members(self._bus).items()).values()
        runners = {member.id for member in listed if (member.role, member.site) == ("runner", site)}
        await asyncio.gather(*map(ask, runners | {self._id}))

    async def _retire(self, folder: FolderQuery) -> Empty:
        idle = []
        for session in self._pool.sessions.values():
            if (session.agent or session.starting) and Path(session.ref.cwd).is_relative_to(
                folder.path
            ):
                task = session.tasks.spawn(_replace_when_idle(session))
                if not session.busy:
                    idle.append(task)
        if idle:
            await asyncio.wait(idle)
        return Empty()


async def _replace_when_idle(session: Session) -> None:
    stale = session.agent
    while session.busy:  # several things make it so, and no event says when they are over
        await asyncio.sleep(_CHECK_SECONDS)
        stale = stale or session.agent
    if stale is None or stale is not session.agent:
        return
    session.users += 1
    try:
        await session.end_agent("idle", stale)
        if not Path(session.ref.file).exists():
            await session.ensure_agent()  # a new chat has only its pi to say which model it has
    finally:
        session.users -= 1
