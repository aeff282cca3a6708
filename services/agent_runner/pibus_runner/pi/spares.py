"""pi processes started ahead of need, one for each recently used project.

A spare has read its folder's settings, credentials and trust decision, so it serves only that
folder, and only while those files are unchanged. It sits on a path that does not exist yet, and
so writes nothing.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pibus_proto.errors import Refusal
from pibus_runner.pi.config_fingerprint import Fingerprint, has_packages
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.launcher import Launcher, loaded
from pibus_runner.pi.process import Pi
from pibus_runner.pi.warnings import Warnings
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import Tasks

T = TypeVar("T")

_UNUSED_SECONDS = 300.0
_AFTER_QUERY_SECONDS = 10.0
"""Where no spares are wanted, a pi that answered a query stays for the next, or for a prompt."""
_REPLACE_AFTER_SECONDS = 0.3  # starting the next one must not slow this one's first word


@dataclass
class _Spare:
    ready: asyncio.Task[Pi]
    warnings: Warnings
    seen: Fingerprint
    file: Path
    file_is_reserved: bool
    used: float = field(default_factory=time.monotonic)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def pi(self) -> Pi:
        await asyncio.wait([self.ready])
        if self.ready.cancelled():
            raise Refusal("conflict", "pi was stopped while it was starting.")
        return self.ready.result()


class Spares:
    def __init__(self, launcher: Launcher, limit: int, idle_seconds: float) -> None:
        self._launcher = launcher
        self._limit = limit
        longest = _UNUSED_SECONDS if limit else _AFTER_QUERY_SECONDS
        self._unused_seconds = min(idle_seconds or longest, longest)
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
            return await query((await spare.pi()).connection)

    async def take(self, cwd: Path, file: Path, warn: Callable[[str], object]) -> Pi:
        """Return a pi that serves the file. `warn` is told pi's warnings, from the first on."""
        spare, pi = self._fresh(cwd), None
        if not has_packages(cwd):  # which two pi processes might install at once
            self._tasks.spawn(self._replace(cwd))
        if spare is not None:
            del self._spares[cwd]
            spare.warnings.listen(warn)
            pi = await self._use(spare, file)
        if pi is None:
            (warnings := Warnings()).listen(warn)
            pi = await self._launcher.start(cwd, file, warnings=warnings)
        self._tasks.spawn(self._replace(cwd))
        return pi

    def trim(self) -> None:
        for cwd, spare in list(self._spares.items()):
            if time.monotonic() > spare.used + self._unused_seconds:
                self._discard(cwd)

    def discard_all(self) -> None:
        """For a change that no fingerprint shows, such as one deep in a package."""
        for cwd in list(self._spares):
            self._discard(cwd)

    async def close(self) -> None:
        self._limit = 0
        await self._tasks.close()
        for cwd in list(self._spares):
            self._discard(cwd, patiently=False)
        await asyncio.gather(*self._stopping)

    def _fresh(self, cwd: Path) -> _Spare | None:
        spare = self._spares.get(cwd)
        if spare is None:
            return None
        ready = spare.ready
        dead = ready.done() and (ready.exception() or ready.result().code is not None)
        if dead or spare.seen != self._launcher.fingerprint(cwd):
            self._discard(cwd)
            return None
        spare.used = time.monotonic()
        return spare

    def _spare_for(self, cwd: Path) -> _Spare:
        if spare := self._fresh(cwd):
            return spare
        while len(self._spares) >= max(self._limit, 1):
            self._discard(min(self._spares, key=lambda other: self._spares[other].used))
        file, warnings = self._launcher.new_file(cwd), Warnings()
        ready = asyncio.create_task(self._launcher.start(cwd, file, warnings=warnings))
        seen = self._launcher.fingerprint(cwd)
        spare = self._spares[cwd] = _Spare(ready, warnings, seen, file, False)
        return spare

    async def _use(self, spare: _Spare, file: Path) -> Pi | None:
        """None if it does not switch. Another would fail to start just as this one did."""
        try:
            async with spare.turn:
                pi = await spare.pi()
                if (spare.file == file and not file.exists()) or await self._switch(spare, file):
                    return pi
        except BaseException:
            await _stop(spare)
            raise
        await pi.stop()
        return None

    async def _switch(self, spare: _Spare, file: Path) -> bool:
        pi = await spare.pi()
        pi.connection.unread.clear()
        try:
            outcome = await loaded(pi, "switch_session", sessionPath=str(file))
        except Refusal as refusal:
            if refusal.code == "internal" and pi.code is None:
                raise  # it hangs
            log.info("a spare did not switch", cause=refusal.message)
            return False
        if not outcome.get("cancelled"):
            spare.file = file
        return not outcome.get("cancelled")

    async def _replace(self, cwd: Path) -> None:
        await asyncio.sleep(_REPLACE_AFTER_SECONDS)
        self.warm(cwd)

    def _discard(self, cwd: Path, patiently: bool = True) -> None:
        task = asyncio.create_task(_stop(self._spares.pop(cwd), patiently))
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)


async def _stop(spare: _Spare, patiently: bool = False) -> None:
    """`patiently`, whoever waits for its answer gets that first."""
    async with spare.turn if patiently else nullcontext():
        spare.ready.cancel()
        await asyncio.wait([spare.ready])
        if not spare.ready.cancelled() and not spare.ready.exception():
            await spare.ready.result().stop()
