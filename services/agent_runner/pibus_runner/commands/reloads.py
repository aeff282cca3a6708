"""Having a session's pi read its resources again: when asked, and when they have changed."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

from pibus_proto.api.runner_api import Outcome
from pibus_proto.errors import Refusal
from pibus_runner.commands.call import Call
from pibus_runner.pi.config_fingerprint import Fingerprint, resources
from pibus_runner.pi.spares import Spares
from pibus_runner.session.agent import Agent
from pibus_runner.session.life_cycle import CopyIs, Signal
from pibus_runner.session.session import Session

_LOOK_SECONDS = 3.0


class Reloads:
    def __init__(self, spares: Spares, sessions: Mapping[str, Session]) -> None:
        self._spares = spares
        self._sessions = sessions
        self._read: WeakKeyDictionary[Agent, Fingerprint] = WeakKeyDictionary()

    async def reload(self, call: Call, session: Session) -> Outcome:
        """A new pi takes an owned one's place, so that no message meets one that is half loaded."""
        if session.life.now.engaged:
            raise Refusal("conflict", "pi is working. Stop it or wait, and then reload.", "working")
        if session.agent and session.life.now.in_terminal:
            await session.agent.connection.call("reload", object)
        else:
            self._spares.discard_all()
            if session.agent:
                await session.end_agent("idle")
            await session.ensure_agent()
        return call.done()

    def note_start(self, session: Session, agent: Agent) -> None:
        if agent.host == "pibus":
            self._read[agent] = resources(Path(session.ref.cwd))

    async def look(self, call: Call) -> None:
        """Before a command whose outcome depends on them."""
        if (session := self._sessions.get(call.ref.key)) and self._is_watched(session):
            self._compare(session, resources(Path(session.ref.cwd)))

    async def keep_looking(self, tell_pages: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            for cwd in {each.ref.cwd for each in self._sessions.values() if self._is_watched(each)}:
                there = [(s, s.agent) for s in self._sessions.values() if s.ref.cwd == cwd]
                now = await asyncio.to_thread(resources, Path(cwd))
                if [s for s, agent in there if s.agent is agent and self._compare(s, now)]:
                    await tell_pages()

    def _is_watched(self, session: Session) -> bool:
        now, agent = session.life.now, session.agent
        return (
            bool(agent and agent in self._read) and now.copy is CopyIs.CURRENT and not now.engaged
        )

    def _compare(self, session: Session, now: Fingerprint) -> bool:
        agent = session.agent if self._is_watched(session) else None
        if changed := agent is not None and self._read[agent] != now:
            session.life.apply(Signal.CONFIG_CHANGED)
        return changed
