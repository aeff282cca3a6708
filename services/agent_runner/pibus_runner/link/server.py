"""Taking terminals in, so that a session's file has one writer at all times.

A terminal gets its session as soon as that session's agent is idle, and is told meanwhile that it
has to wait. One that has lost the session to another terminal gets it back when the user types in
it, or when the other leaves.
"""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.link import install
from pibus_runner.link.borrowed import BorrowedPi
from pibus_runner.link.sockets import socket_path
from pibus_runner.pi.process import Pi
from pibus_runner.pool.pool import Pool
from pibus_runner.session import session_file
from pibus_runner.session.life_cycle import State
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.service.process_log import log
from pibus_runtime.site.service import Site
from pibus_runtime.tasks import Tasks

_VERSION = 1
_REMINDER_SECONDS = 1.0
"""A terminal stops waiting when it has heard nothing for four seconds."""


class _Hello(Message):
    version: int
    file: str
    cwd: str
    pid: int
    tag: str
    claims: bool
    """It wants the session even if another terminal has it."""


class LinkServer:
    def __init__(self, pool: Pool, site: Site) -> None:
        self._pool = pool
        self._site = site
        self._tasks = Tasks()
        self._server: asyncio.Server | None = None
        self._path: Path | None = None

    async def start(self, runner: str) -> None:
        try:
            self._path = socket_path(runner)
            self._server = await asyncio.get_running_loop().create_unix_server(
                lambda: BorrowedPi(lambda pi: self._tasks.spawn(self._serve(pi))), self._path
            )
            await asyncio.to_thread(install.refresh)
        except OSError as error:
            log.warning("terminals may not be linked", error=str(error))

    def close(self) -> None:
        """The terminals that are in stay."""
        if self._server and self._path:
            self._server.close()
            self._path.unlink(missing_ok=True)

    async def _serve(self, pi: BorrowedPi) -> None:
        try:
            hello, store = await pi.connection.request("link_hello", _Hello), self._site.store
            if hello.version != _VERSION:
                raise Refusal("conflict", "The terminal runs another version of the link.")
            pi.tag, pi.pid = hello.tag, hello.pid
            ref = await self._site.reserve(store.project(hello.cwd), store.session_file(hello.file))
            while not await self._offer(ref, pi, hello.claims):
                pass
        except (Refusal, *BUS_ERRORS) as error:
            log.debug("a terminal is not linked", error=repr(error))
            await pi.stop()

    async def _offer(self, ref: SessionRef, pi: BorrowedPi, claims: bool) -> bool:
        def is_free(now: State, own_requests: int = 0) -> bool:
            return now.may_hand_over(own_requests) and (claims or not now.in_terminal)

        async with self._pool.use(ref) as session:
            if self._pool.returning.arrived(pi):
                return True
            if is_free(session.life.now, own_requests=1):
                await session.end_agent("handover")
                await session.adopt(pi, partial(_take, pi, ref))
                return True
        writer = "terminal" if session.life.now.in_terminal else "agent"
        await pi.connection.request("link_wait", object, on=writer)
        with suppress(TimeoutError):
            async with asyncio.timeout(_REMINDER_SECONDS):
                await session.life.until(is_free)
        return False


async def _take(pi: Pi, ref: SessionRef) -> None:
    await pi.connection.request("link_take", object, last=await session_file.last_entry(ref.file))
