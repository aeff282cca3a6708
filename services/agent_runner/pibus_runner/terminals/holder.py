"""The process that holds one pseudo-terminal, and ends with its shell."""

import asyncio
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from pibus_proto.api.terminals_api import (
    MAX_INPUT_BYTES,
    READ_SECONDS,
    Printed,
    Read,
    Write,
    Written,
)
from pibus_proto.wire import encode, now_ms
from pibus_runner.terminals import wire
from pibus_runner.terminals.scrollback import BATCH_BYTES, Scrollback

UNCLAIMED_SECONDS = 180.0
_READER_SECONDS = 3 * READ_SECONDS
"""A reader that has made no request for so long has left, and holds the program back no more."""
_BYTES_A_SECOND = 2 * 2**20  # more than anyone reads, and little work for the services
_GRACE_SECONDS = 1.0
_REDRAW_SECONDS = 0.05
_WRITERS_KEPT = 100
_IUTF8 = 0x4000  # Python names it from 3.13


class Holder:
    def __init__(self, start: wire.Start, unclaimed_seconds: float = UNCLAIMED_SECONDS) -> None:
        self._start, self._started_at = start, now_ms()
        self._unclaimed_seconds = unclaimed_seconds
        self._scrollback = Scrollback(start.size)
        self._terminal, inner = os.openpty()
        self._set_size(start.size)
        modes = termios.tcgetattr(inner)
        modes[0] |= _IUTF8  # or Backspace takes one byte off a Chinese character
        termios.tcsetattr(inner, termios.TCSANOW, modes)
        self._shell = subprocess.Popen(
            [start.shell], cwd=start.cwd, env=start.environment, preexec_fn=lambda: _enter(inner)
        )
        os.close(inner)
        os.set_blocking(self._terminal, False)
        self._typed = bytearray()
        self._numbers: dict[str, int] = {}
        self._claims = 0
        self._read_at = -_READER_SECONDS
        self._exit_code: int | None = None
        self._changed = asyncio.Event()
        self._ending = asyncio.Event()

    async def run(self) -> None:
        loop, listener = asyncio.get_running_loop(), socket.socket(fileno=self._start.listener)
        address = Path(listener.getsockname())
        loop.add_signal_handler(signal.SIGTERM, self._ending.set)
        await asyncio.start_unix_server(self._serve, sock=listener, limit=wire.LINE_BYTES)
        exited = loop.run_in_executor(None, self._shell.wait)
        exited.add_done_callback(lambda _: self._ending.set())
        chores = [loop.create_task(self._follow()), loop.create_task(self._end_when_unclaimed())]
        await self._ending.wait()
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        self._take_output()
        await self._hang_up(exited)
        self._exit_code = await exited
        self._announce()
        if time.monotonic() < self._read_at + _READER_SECONDS:
            await asyncio.sleep(_GRACE_SECONDS)  # readers fetch the last of it
        address.unlink(missing_ok=True)

    async def _hang_up(self, exited: asyncio.Future[int]) -> None:
        """As when a window is closed: what was started with nohup goes on."""
        groups = {self._foreground(), self._shell.pid}
        asyncio.get_running_loop().remove_writer(self._terminal)
        os.close(self._terminal)
        if not (await asyncio.wait([exited], timeout=_GRACE_SECONDS))[0]:
            for group in groups:
                with suppress(OSError):
                    os.killpg(group, signal.SIGKILL)

    async def _end_when_unclaimed(self) -> None:
        while True:
            await self._until(lambda: not self._claims, None)
            await self._until(lambda: bool(self._claims), self._unclaimed_seconds)
            if not self._claims:
                break
        self._ending.set()

    async def _follow(self) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        while True:
            while self._holds_back():
                await self._until(lambda: not self._holds_back())
            readable.clear()
            loop.add_reader(self._terminal, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(self._terminal)
            # Nothing comes while no program has the terminal open, though it counts as readable.
            count = self._take_output() or BATCH_BYTES
            await asyncio.sleep(count / _BYTES_A_SECOND)

    def _holds_back(self) -> bool:
        return time.monotonic() < self._read_at + _READER_SECONDS and self._scrollback.is_ahead

    def _take_output(self) -> int:
        data = b""
        with suppress(OSError):
            while len(data) < BATCH_BYTES and (more := os.read(self._terminal, BATCH_BYTES)):
                data += more
        if data:
            self._scrollback.add(data, time.monotonic())
            self._announce()
        return len(data)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, msgspec.DecodeError, asyncio.CancelledError):
            match request := _requests.decode(await reader.readline()):
                case Read():
                    writer.write(encode(await self._read(request.after)))
                case Write():
                    writer.write(encode(self._write(request)))
                case wire.Describe() if self._exit_code is None:
                    shell = self._shell.pid, self._foreground()
                    writer.write(
                        encode(wire.Description(self._start.cwd, self._started_at, *shell))
                    )
                case wire.End():
                    self._ending.set()
                    await self._until(lambda: self._exit_code is not None, None)
                    writer.write(b"{}")
                case wire.Claim():
                    await self._stay_claimed(reader)
        writer.close()

    async def _stay_claimed(self, reader: asyncio.StreamReader) -> None:
        self._claims += 1
        self._announce()
        released = asyncio.ensure_future(reader.readline())
        released.add_done_callback(lambda _: self._announce())
        await self._until(lambda: released.done() or self._exit_code is not None, None)
        self._claims -= 1
        self._announce()
        if released.done() and released.result() and not self._claims:
            self._ending.set()
            await self._until(lambda: self._exit_code is not None, None)

    async def _read(self, after: int | None) -> Printed:
        kept, self._read_at = self._scrollback, time.monotonic()
        await self._until(lambda: after != kept.end or self._exit_code is not None)
        printed = kept.read(after, time.monotonic())
        self._announce()
        if after is None and kept.start:
            self._have_redrawn()
        printed.exit_code = None if printed.more else self._exit_code
        return printed

    def _have_redrawn(self) -> None:
        """A full-screen program's first drawing is no longer kept. A new size brings another."""
        columns, rows = self._scrollback.size
        self._set_size((columns, rows + 1))
        loop = asyncio.get_running_loop()
        loop.call_later(_REDRAW_SECONDS, lambda: self._set_size(self._scrollback.size))

    def _write(self, request: Write) -> Written:
        self._read_at = time.monotonic()
        if request.number <= self._numbers.get(request.writer, 0) or self._ending.is_set():
            return Written(True)
        if len(self._typed) + len(request.data) > MAX_INPUT_BYTES:
            return Written(False)
        self._numbers.pop(request.writer, None)
        self._numbers[request.writer] = request.number
        if len(self._numbers) > _WRITERS_KEPT:
            del self._numbers[next(iter(self._numbers))]
        if request.size and request.size != self._scrollback.size:
            self._scrollback.resize(request.size, time.monotonic())
            self._set_size(request.size)
            self._announce()
        self._typed += request.data
        self._pass_input()
        return Written(True)

    def _pass_input(self) -> None:
        try:
            del self._typed[: os.write(self._terminal, self._typed)]
        except BlockingIOError:
            pass
        except OSError:
            self._typed.clear()
        if self._typed:
            asyncio.get_running_loop().add_writer(self._terminal, self._pass_input)
        else:
            asyncio.get_running_loop().remove_writer(self._terminal)

    def _set_size(self, size: tuple[int, int]) -> None:
        with suppress(OSError):  # it has been hung up
            fcntl.ioctl(self._terminal, termios.TIOCSWINSZ, struct.pack("4H", *size[::-1], 0, 0))

    def _foreground(self) -> int:
        with suppress(OSError):
            return max(os.tcgetpgrp(self._terminal), 0) or self._shell.pid
        return self._shell.pid

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _until(self, holds: Callable[[], bool], seconds: float | None = READ_SECONDS) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not holds():
                    await self._changed.wait()


_requests: msgspec.json.Decoder[wire.Request] = msgspec.json.Decoder(wire.Request)


def _enter(terminal: int) -> None:
    os.login_tty(terminal)
    # Started with nohup or in the background, pibus ignores these, and so would the shell.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


if __name__ == "__main__":
    asyncio.run(Holder(msgspec.json.decode(sys.stdin.buffer.read(), type=wire.Start)).run())
