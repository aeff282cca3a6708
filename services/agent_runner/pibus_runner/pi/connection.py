"""A connection to pi: requests with their responses, and a stream of records.

It knows nothing of processes. Whoever has pi's output feeds it to `receive`.
"""

import asyncio
import re
import secrets
from collections.abc import Callable
from itertools import count, islice
from typing import Any, Protocol, TypeVar

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.events import Event, peek
from pibus_proto.records import Notice
from pibus_proto.wire import MAX_RECORD_BYTES, Message, decode, encode, with_field
from pibus_runner.pi import bridging, responses
from pibus_runtime.service.process_log import log

T = TypeVar("T")

RESPONSE_PREFIX = b'{"id":"pibus-'
"""pi puts a response's id first, so responses are told from events without parsing."""

_INTERFACE = b'{"type":"extension_ui_request"'
_RECORD_START = re.compile(rb'\{"type":"|' + re.escape(RESPONSE_PREFIX))
_STARTS_TRIED = 16
_UNREADABLE = encode(Notice("warning", "unreadable", "pi wrote an event that could not be read."))
_TOO_LARGE = encode(
    Notice("warning", "too_large", f"An event over {MAX_RECORD_BYTES // 2**20} MiB was left out.")
)

Reader = Callable[[bytes], None]


class PiGone(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", cause)


class Transport(Protocol):
    def write(self, data: bytes) -> None: ...

    def pause(self, paused: bool) -> None:
        """Stop reading, which stops pi once its buffer is full."""


class _Typed(Message, gc=False):
    type: str


class _Reply(Message):
    id: str
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None


_typed = msgspec.json.Decoder(_Typed)


class Connection:
    def __init__(self, transport: Transport) -> None:
        self.closed = asyncio.Event()
        self.cause = ""
        """Why it was closed, as a sentence."""
        self.pause = transport.pause
        self.unread: list[bytes] = []
        """The events that came while there was no reader."""
        self.on_dialog: Callable[[Connection, Event, bytes], None] = _decline
        """Takes the dialogs that come while there is no reader, since pi waits for them."""
        self.reader: Reader = self._keep_unread
        self._transport = transport
        self._ids = (f"pibus-{secrets.token_hex(2)}{n}" for n in count())
        self._pieces: list[bytes] = []
        self._size = 0
        self._pending: dict[bytes, tuple[asyncio.Future[bytes], Reader | None]] = {}
        self._replies: dict[str, _Reply] = {}

    def new_id(self) -> str:
        return next(self._ids)

    def write(self, line: bytes) -> None:
        self._transport.write(line + b"\n")

    def ask(self, body: bytes, then: Reader | None = None, id_: str = "") -> asyncio.Future[bytes]:
        """Send a command. `then` sees the response before any event that follows it."""
        if self.closed.is_set():
            raise PiGone(self.cause)
        id_ = id_ or self.new_id()
        self.write(with_field(body, "id", id_))  # of two ids, pi takes the last
        return self.expect(id_, then)

    def expect(self, id_: str, then: Reader | None) -> asyncio.Future[bytes]:
        """Await the response to a command, which may also have come to pi in another way."""
        response = asyncio.get_running_loop().create_future()
        self._pending[id_.encode()] = response, then
        return response

    async def request(self, type_: str, result: type[T], **fields: Any) -> T:
        """Send a command and return its data. A failure is raised as a refusal."""
        return responses.data_of(await self.ask(responses.command(type_, **fields)), result)

    async def call(self, name: str, result: type[T], args: Any = None) -> T:
        """Run an operation of the bridge. Its error is raised as a refusal."""
        id_ = self.new_id()
        await self.ask(_call(id_, name, args))
        reply = self._replies.pop(id_, None) or _Reply(id_, error="The bridge did not reply.")
        if reply.error is not None:
            raise Refusal("conflict", reply.error)
        return msgspec.json.decode(reply.result, type=result)

    def tell_bridge(self, name: str, args: Any = None) -> None:
        """Run an operation whose outcome does not matter."""
        self.write(with_field(_call("", name, args), "id", self.new_id()))

    def attach(self, reader: Reader) -> None:
        """The reader gets every line, and passes each response to `answer` in its turn."""
        unread, self.unread, self.reader = self.unread, [], reader
        for line in unread:
            self.reader(line)

    def detach(self) -> None:
        """Keep all further events for the next reader."""
        self.reader = self._keep_unread
        self.on_dialog = lambda _, __, line: self.unread.append(line)
        self.pause(False)

    def answer(self, line: bytes) -> None:
        """Pass a response line, without its id, to whoever asked."""
        id_ = response_id(line)
        if (asker := self._pending.pop(id_, None)) is None:
            return
        future, then = asker
        response = b"{" + line[len(b'{"id":"",') + len(id_) :]
        try:
            if then is not None:
                then(response)
        except Exception as error:
            _fail(future, error)
        if not future.done():
            future.set_result(response)

    def receive(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        if lines and self._pieces:
            lines[0] = self._finish(lines[0])
        if rest:
            self._size += len(rest)
            if self._size <= MAX_RECORD_BYTES:
                self._pieces.append(rest)
        for line in filter(None, map(record_in, lines)):
            try:
                self._route(line)
            except Exception:
                log.exception("a line of pi's was not handled")  # and those after it still are

    def close(self, cause: str) -> None:
        if not self.closed.is_set():
            self.cause = cause
            self.closed.set()
            while self._pending:
                _fail(self._pending.popitem()[1][0], PiGone(cause))

    def _route(self, line: bytes) -> None:
        report = bridging.report_in(line) if line.startswith(_INTERFACE) else None
        if report and report.event == "reply":
            reply = msgspec.json.decode(report.data, type=_Reply)
            self._replies[reply.id] = reply
        else:
            self.reader(line)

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

    def _keep_unread(self, line: bytes) -> None:
        if line.startswith(RESPONSE_PREFIX):
            self.answer(line)
        elif line.startswith(_INTERFACE) and (event := peek(line)).is_dialog:
            self.on_dialog(self, event, line)
        else:
            self.unread.append(line)


def record_in(line: bytes) -> bytes | None:
    """pi's record at the end of a line. What pi starts can write to pi's output before it."""
    if _is_record(line):
        return line
    found = None
    for start in islice(_RECORD_START.finditer(line), _STARTS_TRIED):
        if _is_record(rest := line[start.start() :]):
            return rest
        found = _UNREADABLE
    return found


def response_id(line: bytes) -> bytes:
    start = len(b'{"id":"')
    return line[start : line.index(b'"', start)]


def _is_record(line: bytes) -> bool:
    try:
        decode(_typed, line)
    except msgspec.DecodeError:
        return False
    return line.startswith(b"{") and line.endswith(b"}")


def _call(id_: str, name: str, args: object) -> bytes:
    call = encode({"id": id_, "name": name, "args": args}).decode()
    return responses.command("prompt", message=f"/{bridging.NAME} {call}")


def _decline(connection: Connection, event: Event, _: bytes) -> None:
    connection.write(responses.cancellation(event.id))


def _fail(future: asyncio.Future[bytes], error: Exception) -> None:
    if not future.done():
        future.set_exception(error)
        future.exception()  # nobody has to be waiting for it
