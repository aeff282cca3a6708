"""A pi process that pibus has started: finding it again, and its end."""

import asyncio
import os
import secrets
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol, Self

import psutil

from pibus_proto.errors import Refusal
from pibus_proto.notices import Host
from pibus_runner.pi import environment, pipes, strays
from pibus_runner.pi.connection import Connection, PiGone
from pibus_runner.pi.warnings import Warnings

_PATIENCE_SECONDS = 2.0
_LAST_OUTPUT_SECONDS = 0.5


class Pi(Protocol):
    """A running pi, as a session needs it."""

    host: Host
    connection: Connection
    warnings: Warnings
    pid: int
    tag: str
    """Tells it from every other pi. One that pibus has started has it in its environment."""
    pipes: str
    is_new: bool
    """Whether its connection has had all its records."""
    code: int | None
    """The exit code, once it has ended."""

    async def stop(self) -> None:
        """Return when the connection is closed."""


@asynccontextmanager
async def stopped_on_error(pi: Pi) -> AsyncIterator[None]:
    try:
        yield
    except BaseException:
        await asyncio.gather(pi.stop(), strays.end_tagged([pi.tag]))
        raise


class OwnedPi:
    host: Host = "pibus"

    def __init__(self, process: psutil.Process, tag: str, ends: pipes.Pipes, warnings: Warnings):
        self.pid, self.tag, self.pipes, self.warnings = process.pid, tag, ends.folder, warnings
        self.is_new = isinstance(process, psutil.Popen)
        self.code: int | None = None
        self.connection = Connection(ends)
        self._process = process
        self._ends = ends
        self._life = asyncio.create_task(self._live())

    @classmethod
    def start(cls, argv: list[str], cwd: Path, warnings: Warnings | None = None) -> Self:
        tag, env = secrets.token_hex(8), environment.for_agent(os.environ) | environment.NO_EDITORS
        env |= {environment.TAG: tag, environment.RUNNER: str(os.getpid()), "PWD": str(cwd)}
        try:
            with pipes.made() as (ends, (stdin, stdout, stderr)):
                # In a session of its own, so that a terminal's Ctrl-C reaches pibus alone.
                process = psutil.Popen(
                    argv, 0, None, stdin, stdout, stderr, cwd=cwd, env=env, start_new_session=True
                )
        except OSError as error:
            raise Refusal("internal", f"pi could not be started in {cwd}: {error}.") from None
        return cls(process, tag, ends, warnings or Warnings())

    @staticmethod
    def is_waiting(pid: int, tag: str, folder: str) -> bool:
        """Whether the pi that another runner started is still there."""
        with suppress(psutil.Error):
            return strays.tag_of(psutil.Process(pid)) == tag and pipes.are_in_use(folder)
        return False

    @classmethod
    async def rejoin(cls, pid: int, tag: str, folder: str) -> Self:
        try:
            self = cls(psutil.Process(pid), tag, pipes.Pipes(folder), Warnings())
        except (psutil.Error, OSError):
            raise PiGone("pi has ended.") from None
        self.connection.write(b"")  # the last runner may have left half a command
        self.connection.detach()  # its questions are not declined
        return self

    async def stop(self) -> None:
        """Ask, then terminate, then kill. Asked, pi saves a partial answer and ends its tools."""
        # By timers, so that it goes on if the caller is cancelled.
        for step, number in enumerate((signal.SIGTERM, signal.SIGKILL), 1):
            asyncio.get_running_loop().call_later(step * _PATIENCE_SECONDS, self._signal, number)
        self.connection.tell_bridge("quit")
        await self.connection.closed.wait()

    async def _live(self) -> None:
        loop, exited = asyncio.get_running_loop(), asyncio.Event()

        def wait() -> None:
            code = self._process.wait()  # only its parent learns the code
            with suppress(RuntimeError):  # the runner has ended first
                loop.call_soon_threadsafe(note_exit, code)

        def note_exit(code: int | None) -> None:
            self.code = int(code or 0)
            exited.set()

        threading.Thread(target=wait, daemon=True).start()
        await self._ends.connect(self.connection.receive, self.warnings.receive)
        ended = asyncio.create_task(self._ends.ended())
        if not self.is_new:  # where nothing reaps orphans, it never seems to exit
            ended.add_done_callback(lambda _: note_exit(None))
        await exited.wait()
        # Its last output may still be in the pipe, which a tool may also hold open for ever.
        self._ends.pause(False)
        await asyncio.wait([ended], timeout=_LAST_OUTPUT_SECONDS)
        self._ends.remove()
        self.connection.close(self._cause())

    def _signal(self, number: signal.Signals) -> None:
        with suppress(psutil.Error):
            if self.code is None:
                self._process.send_signal(number)

    def _cause(self) -> str:
        code, said = self.code or 0, self.warnings.last_words
        if not self.is_new:
            return "pi has exited, and its exit code is not known."
        if code < 0:
            return f"pi was killed by signal {-code} ({signal.strsignal(-code)})."
        return f"pi exited with code {code}" + (f": {said}" if said and code else ".")
