"""pi processes started ahead of need, one for each recently used project.

A spare has read its folder's settings, credentials and trust decision, so it serves only that
folder, and only while those files are unchanged. It sits on a path that does not exist yet, and
so writes nothing.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pibus_proto.errors import Refusal
from pibus_runner.pi.config_fingerprint import Fingerprint, fingerprint
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.launcher import Launcher
from pibus_runner.pi.process import Pi, stopped_on_error
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import Tasks

T = TypeVar("T")

_UNUSED_SECONDS = 300.0
_REPLACE_AFTER_SECONDS = 0.3  # starting the next one must not slow this one's first word


@dataclass
class _Spare:
    ready: asyncio.Task[Pi]
    seen: Fingerprint
    file: Path
    file_is_reserved: bool
    used: float = field(default_factory=time.monotonic)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Spares:
    def __init__(self, launcher: Launcher, limit: int, idle_seconds: float) -> None:
        self._launcher = launcher
        self._limit = limit
        self._unused_seconds = min(idle_seconds or _UNUSED_SECONDS, _UNUSED_SECONDS)
        self._spares: dict[Path, _Spare] = {}
        self._tasks = Tasks()
        self._stopping: set[asyncio.Task[None]] = set()

    def warm(self, cwd: Path) -> None:
        if self._limit:
            self._spare_for(cwd)

    def file_of(self, cwd: Path) -> Path | None:
        """The path that the project's spare is on, if it has one."""
        return spare.file if (spare := self._spares.get(cwd)) else None

    def reserve_file(self, cwd: Path) -> Path:
        """A path for a new session: if possible the one that the project's spare is on."""
        if not self._limit or (spare := self._spare_for(cwd)).file_is_reserved:
            return self._launcher.new_file(cwd)
        spare.file_is_reserved = True
        return spare.file

    async def prepare(self, cwd: Path, file: Path) -> None:
        """A prompt is coming. A spare may move to a new session's path now, without its lock."""
        if self._limit:
            spare = self._spare_for(cwd)
            async with spare.turn:
                if spare.file != file and not file.exists() and self._spares.get(cwd) is spare:
                    spare.file_is_reserved = True
                    await self._switch(spare, file)

    async def ask(self, cwd: Path, query: Callable[[Connection], Awaitable[T]]) -> T:
        """Answer a query that depends on the project and not on the session."""
        spare = self._spare_for(cwd)
        async with spare.turn:
            return await query((await asyncio.shield(spare.ready)).connection)

    async def take(self, cwd: Path, file: Path) -> Pi:
        """Return a pi that serves the file."""
        if self._limit:
            self._tasks.spawn(self._replace(cwd))
        if spare := self._fresh(cwd):
            del self._spares[cwd]
            try:
                async with spare.turn:
                    pi = await spare.ready
                    async with stopped_on_error(pi):
                        if spare.file != file or file.exists():
                            await self._switch(spare, file)
                    return pi
            except Refusal as refusal:
                log.info("the spare could not serve; starting another", cause=refusal.message)
        return await self._launcher.start(cwd, file)

    def trim(self) -> None:
        by_use = sorted(self._spares.items(), key=lambda pair: -pair[1].used)
        for rank, (cwd, spare) in enumerate(by_use):
            if rank >= self._limit or time.monotonic() > spare.used + self._unused_seconds:
                self._discard(cwd)

    async def close(self) -> None:
        self._limit = 0
        await self._tasks.close()
        self.trim()
        await asyncio.gather(*self._stopping)

    def _fresh(self, cwd: Path) -> _Spare | None:
        spare = self._spares.get(cwd)
        if spare is None:
            return None
        ready = spare.ready
        dead = ready.done() and (ready.exception() or ready.result().code is not None)
        if dead or spare.seen != fingerprint(cwd, self._launcher.program):
            self._discard(cwd)
            return None
        spare.used = time.monotonic()
        return spare

    def _spare_for(self, cwd: Path) -> _Spare:
        if spare := self._fresh(cwd):
            return spare
        while len(self._spares) >= max(self._limit, 1):
            self._discard(min(self._spares, key=lambda other: self._spares[other].used))
        file = self._launcher.new_file(cwd)
        ready = asyncio.create_task(self._launcher.start(cwd, file))
        spare = self._spares[cwd] = _Spare(
            ready, fingerprint(cwd, self._launcher.program), file, False
        )
        return spare

    async def _switch(self, spare: _Spare, file: Path) -> None:
        pi = (await asyncio.shield(spare.ready)).connection
        pi.unread.clear()
        outcome = await pi.request("switch_session", dict[str, bool], sessionPath=str(file))
        if outcome.get("cancelled"):
            raise Refusal("conflict", "An extension cancelled the switch.")
        spare.file = file

    async def _replace(self, cwd: Path) -> None:
        await asyncio.sleep(_REPLACE_AFTER_SECONDS)
        self.warm(cwd)

    def _discard(self, cwd: Path) -> None:
        task = asyncio.create_task(self._stop(self._spares.pop(cwd)))
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    async def _stop(self, spare: _Spare) -> None:
        async with spare.turn:  # someone may be waiting for its answer
            spare.ready.cancel()
            await asyncio.wait([spare.ready])
            if not spare.ready.cancelled() and not spare.ready.exception():
                await spare.ready.result().stop()
