"""Replacing agents that have read a configuration which no longer holds."""

import asyncio
from pathlib import Path

import msgspec
import structlog

from pibus_proto import workspace_api as api
from pibus_proto.errors import Refusal
from pibus_proto.methods import Empty
from pibus_proto.records import SessionState, StateUpdate
from pibus_proto.site_api import FolderQuery
from pibus_runner import responses
from pibus_runner.agent import Agent
from pibus_runner.pool import Pool
from pibus_runner.session import Session
from pibus_runtime.members import members
from pibus_runtime.service import Service

log = structlog.get_logger()

_CHECK_SECONDS = 0.05
_RUNNER_SECONDS = 20.0
_SETTINGS = ("state", "session_state", "")
_APPROVAL = ("value", "approval", "")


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
    if Path(session.ref.file).exists():
        await session.end_agent("idle", stale)
    else:
        await _replace_unsaved(session, stale)


async def _replace_unsaved(session: Session, stale: Agent) -> None:
    """Before the first message, only pi's memory has the user's choices. Hand them on."""
    session.users += 1
    try:
        async with session.delivery_turn:  # no prompt gets ahead of the approval mode
            await session.end_agent("idle", stale)
            await session.writer.stored()  # the fold has only what is stored
            slots = session.writer.present.slots
            saved, approval = slots.get(_SETTINGS), slots.get(_APPROVAL)
            state = msgspec.json.decode(saved.line, type=SessionState) if saved else SessionState()
            guarded = approval and msgspec.json.decode(approval.line, type=StateUpdate).value
            agent = await session.ensure_agent()
            if guarded:
                await agent.bridge.call("set_approval", object, {"enabled": True})
            if state.session_name:
                await agent.pi.ask(responses.command("set_session_name", name=state.session_name))
            if model := state.model:
                choice = {"provider": model.get("provider"), "modelId": model.get("id")}
                # pi refuses a model that is gone, and then keeps its default.
                answer = await agent.pi.ask(responses.command("set_model", **choice))
                if responses.read(answer).success:
                    level = state.thinking_level
                    await agent.pi.ask(responses.command("set_thinking_level", level=level))
            await agent.refresh_state()
    finally:
        session.users -= 1
