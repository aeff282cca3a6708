"""Takes the snapshots that an agent's bridge asks for, in the order asked."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import msgspec

from pibus_proto.api.workspace_api import FileStep
from pibus_proto.errors import Refusal
from pibus_proto.records import StateUpdate
from pibus_proto.wire import Message, now_ms
from pibus_runner.projects.snapshots.history import History
from pibus_runner.projects.snapshots.store import Snapshots
from pibus_runner.session.agent import Agent
from pibus_runner.session.life_cycle import Hold
from pibus_runner.session.session import Session
from pibus_runtime.service.process_log import log

_SIGN_OF_LIFE_SECONDS = 0.25
_AFTER_FIRST_WORD_SECONDS = 0.2


class _Asked(Message):
    ticket: str = ""
    entry: str = ""


def announce(session: Session, step: FileStep) -> None:
    session.emit(StateUpdate("file_step", step))


class TurnRecorder:
    def __init__(self, session: Session, snapshots: Snapshots, agent: Agent) -> None:
        self._session = session
        self._snapshots = snapshots
        self._agent = agent
        self._key = session.ref.key
        self._in_turn = asyncio.Lock()
        agent.listeners |= {
            "files_expected": lambda _: session.tasks.spawn(self._warm_soon()),
            "files_before": partial(self._asked, self._begin),
            "files_after": partial(self._asked, self._end),
            "files_late": partial(self._asked, self._late),
        }
        session.tasks.spawn(self._end_with_agent())

    def _asked(self, job: Callable[[History, str], Awaitable[None]], data: msgspec.Raw) -> None:
        asked = msgspec.json.decode(data, type=_Asked)
        work = self._session.tasks.spawn(self._do(job, asked.entry))
        if asked.ticket:
            self._session.tasks.spawn(self._answer(work, asked.ticket))

    async def _answer(self, work: asyncio.Task[None], ticket: str) -> None:
        """The bridge waits only as long as it hears that the work goes on."""
        with self._session.life.holding(Hold.REQUEST), suppress(Refusal):
            while (await asyncio.wait([work], timeout=_SIGN_OF_LIFE_SECONDS))[1]:
                await self._agent.connection.call("files_wait", object, ticket)
            await self._agent.connection.call("files_taken", object, ticket)

    async def _do(self, job: Callable[[History, str], Awaitable[None]], entry: str) -> None:
        async with self._in_turn:
            history = await self._snapshots.of(self._session.ref)
            try:
                await job(history, entry)
            except (Refusal, OSError) as error:
                log.info("no snapshot was taken", session=self._key, cause=str(error))
                self._session.emit(StateUpdate("snapshot_missed", now_ms()))

    async def _warm_soon(self) -> None:
        await asyncio.sleep(_AFTER_FIRST_WORD_SECONDS)
        await self._do(self._warm, "")

    async def _warm(self, history: History, _: str) -> None:
        """A repository's first snapshot reads every file, so it starts long before a tool."""
        if not history.vault.is_warm and (history.vault.folder / ".git").exists():
            async with history.vault.locked():
                await history.take()

    async def _begin(self, history: History, entry: str) -> None:
        if history.open_entry(self._key) == entry:
            return
        async with history.vault.locked():
            await history.begin(self._key, entry, self._snapshots.is_live)

    async def _end(self, history: History, _: str) -> None:
        if history.open_entry(self._key) is not None:
            async with history.vault.locked():
                if step := await history.end(self._key):
                    announce(self._session, step)

    async def _late(self, history: History, _: str) -> None:
        async with history.vault.locked():
            history.doubt(self._key, "late")

    async def _end_if_missed(self, history: History, _: str) -> None:
        if history.open_entry(self._key) is not None and not self._session.life.now.engaged:
            await self._late(history, "")
            await self._end(history, "")

    async def _end_with_agent(self) -> None:
        """Also for a turn whose end no runner heard of, and one that pi's end cuts off."""
        session = self._session
        await session.life.until(lambda now: not now.engaged)
        if session.agent is self._agent:
            await self._do(self._end_if_missed, "")
        await session.life.until(lambda _: session.agent is not self._agent)
        await self._do(self._end, "")
