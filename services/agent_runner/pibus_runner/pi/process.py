"""One `pi --mode rpc` process: its lines, its responses and its end."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, cast

from pibus_proto.errors import Refusal
from pibus_proto.log.events import Event, peek
from pibus_proto.records import Notice
from pibus_proto.wire import MAX_RECORD_BYTES, encode, with_field
from pibus_runner.pi import environment
from pibus_runner.pi.responses import cancellation

RESPONSE_PREFIX = b'{"id":"pibus-'
"""pi puts a response's id first, so responses are told from events without parsing."""

_INTERFACE = b'{"type":"extension_ui_request"'
_STDIN, _STDOUT = 0, 1
_ERROR_BYTES = 2000
_PATIENCE_SECONDS = 2.0
_TOO_LARGE = encode(
    Notice("warning", "too_large", f"An event over {MAX_RECORD_BYTES // 2**20} MiB was left out.")
)


class PiGone(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", cause)


class Pi(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.mark = secrets.token_hex(8)
        self.ended = asyncio.Event()
        self.early: list[bytes] = []
        """The events that came while nobody listened."""
        self.on_line: Callable[[bytes], None] = self._unattended
        self.on_dialog: Callable[[Pi, Event, bytes], None] = _decline
        """Takes the dialogs that come while nobody listens, since pi waits for them."""
        self._transport: asyncio.SubprocessTransport
        self._pieces: list[bytes] = []
        self._size = 0
        self._errors = b""
        self._count = 0
        self._paused = False
        self._pending: dict[bytes, tuple[asyncio.Future[bytes], Callable[[bytes], None] | None]]
        self._pending = {}

    @classmethod
    async def start(cls, argv: list[str], cwd: Path) -> Self:
        self = cls()
        env = environment.for_agent(os.environ) | {environment.MARK: self.mark, "PWD": str(cwd)}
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

    def cause(self) -> str:
        """Why the process ended, as a sentence."""
        code = self.code or 0
        if code < 0:
            return f"pi was killed by signal {-code} ({signal.strsignal(-code)})."
        said = self._errors.decode(errors="replace").strip()
        return f"pi exited with code {code}" + (f": {said}" if said and code else ".")

    def write(self, line: bytes) -> None:
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN))
        if self.code is None and not stdin.is_closing():
            stdin.write(line + b"\n")

    def new_id(self) -> str:
        self._count += 1
        return f"pibus-{self.mark[:4]}{self._count}"

    def ask(
        self, command: bytes, then: Callable[[bytes], None] | None = None, id_: str = ""
    ) -> asyncio.Future[bytes]:
        """Send a command. `then` sees the response before any event that follows it."""
        if self.ended.is_set():
            raise PiGone(self.cause())
        id_ = id_ or self.new_id()
        response = asyncio.get_running_loop().create_future()
        self._pending[id_.encode()] = response, then
        self.write(with_field(command, "id", id_))  # of two ids, pi takes the last
        return response

    def answer(self, line: bytes) -> None:
        """Pass a response line, without its id, to whoever asked."""
        id_ = response_id(line)
        if (asker := self._pending.pop(id_, None)) is None:
            return
        future, then = asker
        response = b"{" + line[len(b'{"id":"",') + len(id_) :]
        if then is not None:
            then(response)
        if not future.done():
            future.set_result(response)

    def detach(self) -> None:
        self.on_line = self._unattended
        self.on_dialog = lambda pi, _, line: pi.early.append(line)
        self.pause(False)

    def pause(self, paused: bool) -> None:
        """Stop reading, which stops pi once the pipe is full."""
        stdout = cast(asyncio.ReadTransport, self._transport.get_pipe_transport(_STDOUT))
        if paused != self._paused and not stdout.is_closing():
            self._paused = paused
            stdout.pause_reading() if paused else stdout.resume_reading()

    async def stop(self) -> None:
        """Ask, then terminate, then kill. Asked, pi saves a partial answer and ends its tools."""
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN))
        for step in (stdin.close, self._transport.terminate, self._transport.kill):
            with suppress(ProcessLookupError, TimeoutError):
                if self.code is None:
                    step()
                await asyncio.wait_for(self.ended.wait(), _PATIENCE_SECONDS)
                return
        await self.ended.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        data = cast(bytes, data)
        if fd != _STDOUT:
            self._errors = (self._errors + data)[-_ERROR_BYTES:]
            return
        *lines, rest = data.split(b"\n")
        if lines and self._pieces:
            lines[0] = self._finish(lines[0])
        if rest:
            self._size += len(rest)
            if self._size <= MAX_RECORD_BYTES:
                self._pieces.append(rest)
        for line in lines:
            self.on_line(line)

    def process_exited(self) -> None:
        # Its last output may still be in the pipe, which a tool may also hold open for ever.
        self.pause(False)
        asyncio.get_running_loop().call_later(0.5, self._end)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()

    def _finish(self, end: bytes) -> bytes:
        pieces, size = self._pieces, self._size + len(end)
        self._pieces, self._size = [], 0
        if size <= MAX_RECORD_BYTES:
            return b"".join([*pieces, end])
        start = b"".join(pieces[:64])
        if not start.startswith(RESPONSE_PREFIX):
            return _TOO_LARGE
        failure = b'{"id":"%b","type":"response","success":false,"error":"%b"}'
        return failure % (response_id(start), b"pi's response is over the size limit.")

    def _unattended(self, line: bytes) -> None:
        if line.startswith(RESPONSE_PREFIX):
            self.answer(line)
        elif line.startswith(_INTERFACE) and (event := peek(line)).is_dialog:
            self.on_dialog(self, event, line)
        else:
            self.early.append(line)

    def _end(self) -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        self._transport.close()
        for future, _ in self._pending.values():
            if not future.done():
                future.set_exception(PiGone(self.cause()))
                future.exception()  # nobody has to be waiting for it
        self._pending.clear()


def _decline(pi: Pi, event: Event, _: bytes) -> None:
    pi.write(cancellation(event.id))


def response_id(line: bytes) -> bytes:
    start = len(b'{"id":"')
    return line[start : line.index(b'"', start)]
