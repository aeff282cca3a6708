"""pi's output, anchored to its file: events and entries in one order."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.saved import Saved
from pibus_proto.wire import Message
from pibus_runner.pi import responses, weave
from pibus_runner.pi.bridging import PiLocation
from pibus_runner.pi.connection import RESPONSE_PREFIX, Connection, response_id

_QUERY = b'"type":"response","command":"get_'


class _Entries(Message):
    entries: list[msgspec.Raw]


class AnchoredStream:
    """Reads pi's lines, and calls back once for each event and each entry in the file."""

    def __init__(
        self,
        pi: Connection,
        at: PiLocation,
        on_event: Callable[[bytes], None],
        on_entry: Callable[[Saved], None],
        on_broken: Callable[[str], None],
    ) -> None:
        self._pi = pi
        self._file = Path(at.file)
        self._since = at.leaf
        self._on_event = on_event
        self._on_entry = on_entry
        self._on_broken = on_broken
        self._held: list[bytes] | None = None
        self._asked = b""
        self._unwritten: list[Saved] = []
        self._attached = True

    @property
    def is_started(self) -> bool:
        return self._pi.reader == self._receive

    def start(self) -> None:
        self._pi.attach(self._receive)

    def insert(self, lines: list[bytes], entries: list[Saved]) -> None:
        """Call back what pi did before this stream's start."""
        self._held, self._unwritten = lines, entries
        self._release_written()

    def detach(self) -> None:
        """Leave pi's further lines, the held ones included, to its next reader."""
        self._attached = False
        self._pi.detach()

    def finish(self) -> None:
        """pi has ended: release what is held."""
        if self._held is not None:
            self._release([])

    async def catch_up(self) -> None:
        """Wait until every entry that pi has written by now has been called back."""
        # pi refuses this command, and like any response but a query's, that is anchored.
        await self._pi.ask(responses.command("pibus_anchor"))

    def _receive(self, line: bytes) -> None:
        is_response = line.startswith(RESPONSE_PREFIX)
        if self._held is not None:
            if is_response and response_id(line) == self._asked:
                self._pi.answer(line)
            else:
                self._held.append(line)
        elif line.find(_QUERY, 0, 100) < 0 if is_response else line.startswith(weave.WRITES):
            self._held = [line]
            id_ = self._pi.new_id()
            self._asked = id_.encode()
            since = {"since": self._since} if self._since else {}
            self._pi.ask(responses.command("get_entries", **since), self._anchor, id_)
        else:
            self._pass_on(line)

    def _anchor(self, response: bytes) -> None:
        try:
            listed = responses.data_of(response, _Entries).entries
            self._unwritten += map(Saved.parse, listed)
        except (Refusal, msgspec.DecodeError) as error:
            self._release([])
            if self._attached:  # else an extension has moved pi to another file
                self._on_broken(f"pi's new entries could not be read: {error}")
            return
        self._release_written()

    def _release_written(self) -> None:
        entries: list[Saved] = []
        if self._unwritten:
            self._since = self._unwritten[-1].id
            # pi keeps a new session in memory until its first user message.
            if self._file.exists():
                entries, self._unwritten = self._unwritten, []
        self._release(entries)

    def _release(self, entries: list[Saved]) -> None:
        held, self._held = self._held or [], None
        for item in weave.weave(held, entries):
            if not isinstance(item, Saved):
                self._pass_on(item)
            elif self._attached:
                self._on_entry(item)

    def _pass_on(self, line: bytes) -> None:
        if not self._attached:
            self._pi.reader(line)
        elif line.startswith(RESPONSE_PREFIX):
            self._pi.answer(line)
        else:
            self._on_event(line)
