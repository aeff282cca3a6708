"""One supervised process: started, watched and started again until it is told to stop."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from pibus.errors import Failure
from pibus.home import ServiceState
from pibus.supervise.restarts import RestartPolicy
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

# The program starts only once its pid is on record, so that a killed supervisor cannot leave a
# process that nobody knows of.
_WHEN_RECORDED = ("/bin/sh", "-c", 'read _ && exec "$@"', "pibus")


class Program(Protocol):
    name: str
    reports_on_stderr: bool
    """Else it reports on standard output, and its standard error is the log stream."""

    def command(self) -> list[str]: ...

    def environment(self) -> dict[str, str]: ...

    def heard(self, line: str) -> bool:
        """Take a line of its reports, and say whether it means that it is ready."""

    def advice(self) -> str:
        """What to tell the user when it keeps failing."""


class SupervisedProcess:
    def __init__(self, program: Program, changed: Callable[[], None]) -> None:
        self.state = ServiceState(program.name)
        self.ended = asyncio.Event()
        self._program = program
        self._changed = changed
        self._retired = asyncio.Event()
        self._process: asyncio.subprocess.Process | None = None

    async def keep_running(self) -> None:
        """Return once retired and gone. Raise `Failure` on a crash loop."""
        name, restarts = self.state.name, RestartPolicy()
        try:
            while not self._retired.is_set():
                began = time.monotonic()
                code, was_ready = await self._live()
                if self._retired.is_set():
                    return
                cause = f"signal {-code}" if code < 0 else f"exit code {code}"
                delay = restarts.delay(code, was_ready, time.monotonic() - began)
                if delay is None or code == os.EX_CONFIG:
                    times = f" {restarts.failures} times in a row" if delay is None else ""
                    raise Failure(f"{name} failed{times} ({cause}). {self._program.advice()}")
                log.warning("restarting", name=name, cause=cause, delay_seconds=delay)
                self.state.restarts += 1
                await wait_for(self._retired, delay)
        finally:
            self.ended.set()

    def retire(self, number: signal.Signals = signal.SIGTERM) -> None:
        """Ask the process to stop, and start no other. A service hurries when asked twice."""
        self._retired.set()
        self.send(number)
        self.send(signal.SIGCONT)

    def send(self, number: signal.Signals) -> None:
        # Not `send_signal`, which can reap the process behind asyncio's back.
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    async def _live(self) -> tuple[int, bool]:
        process = await asyncio.create_subprocess_exec(
            *_WHEN_RECORDED,
            *self._program.command(),
            env=self._program.environment(),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT if self._program.reports_on_stderr else None,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone
            limit=2**24,
        )
        assert process.stdin
        assert process.stdout
        self._process = process
        self.state.pid = process.pid
        self._changed()
        if self._retired.is_set():
            process.stdin.close()
        else:
            process.stdin.write(b"\n")
        async for line in process.stdout:
            if self._program.heard(line.decode(errors="replace").rstrip()):
                self.state.ready = True
                self._changed()
        code, was_ready = await process.wait(), self.state.ready
        process.stdin.close()
        self.state.pid, self.state.ready = None, False
        self._changed()
        return code, was_ready
