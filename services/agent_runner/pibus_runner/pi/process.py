"""A pi process that pibus has started: its pipes and its end."""

import asyncio
import os
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol, Self, cast

from pibus_proto.errors import Refusal
from pibus_runner.pi import environment, strays
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.warnings import Warnings

_STDIN, _STDOUT = 0, 1
_PATIENCE_SECONDS = 2.0


class Pi(Protocol):
    """A running pi, as a session needs it."""

    connection: Connection
    warnings: Warnings
    tag: str
    """In the environment of pi and of what it starts."""

    @property
    def pid(self) -> int: ...

    @property
    def code(self) -> int | None:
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


class OwnedPi(asyncio.SubprocessProtocol):
    def __init__(self, warnings: Warnings) -> None:
        self.warnings = warnings
        self.tag = secrets.token_hex(8)
        self.connection = Connection(self)
        self._transport: asyncio.SubprocessTransport
        self._paused = False

    @classmethod
    async def start(cls, argv: list[str], cwd: Path, warnings: Warnings | None = None) -> Self:
        self = cls(warnings or Warnings())
        env = environment.for_agent(os.environ) | environment.NO_EDITORS
        env |= {environment.TAG: self.tag, "PWD": str(cwd)}
        try:
            # In a session of its own, so that a terminal's Ctrl-C reaches pibus alone.
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *argv, cwd=cwd, env=env, start_new_session=True
            )
        except OSError as error:
            raise Refusal("internal", f"pi could not be started in {cwd}: {error}.") from None
        return self

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    @property
    def code(self) -> int | None:
        return self._transport.get_returncode()

    def write(self, data: bytes) -> None:
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN))
        if self.code is None and not stdin.is_closing():
            stdin.write(data)

    def pause(self, paused: bool) -> None:
        stdout = cast(asyncio.ReadTransport, self._transport.get_pipe_transport(_STDOUT))
        if paused != self._paused and not stdout.is_closing():
            self._paused = paused
            stdout.pause_reading() if paused else stdout.resume_reading()

    async def stop(self) -> None:
        """Ask, then terminate, then kill. Asked, pi saves a partial answer and ends its tools."""
        cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN)).close()
        # By timers, so that it goes on if the caller is cancelled.
        for step, number in enumerate((signal.SIGTERM, signal.SIGKILL), 1):
            asyncio.get_running_loop().call_later(step * _PATIENCE_SECONDS, self._signal, number)
        await self.connection.closed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == _STDOUT:
            self.connection.receive(cast(bytes, data))
        else:
            self.warnings.receive(cast(bytes, data))

    def process_exited(self) -> None:
        # Its last output may still be in the pipe, which a tool may also hold open for ever.
        self.pause(False)
        asyncio.get_running_loop().call_later(0.5, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport.close()
        self.connection.close(self._cause())

    def _signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            if self.code is None:
                self._transport.send_signal(number)

    def _cause(self) -> str:
        code = self.code or 0
        if code < 0:
            return f"pi was killed by signal {-code} ({signal.strsignal(-code)})."
        said = self.warnings.last_words
        return f"pi exited with code {code}" + (f": {said}" if said and code else ".")
