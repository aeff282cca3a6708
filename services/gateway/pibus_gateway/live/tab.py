"""One socket's place in a session, and getting it back in step when it is not."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable

from pibus_gateway.live.catch_up import Departure, Reading, Replay, SessionReader
from pibus_proto.api.runner_api import shell_id
from pibus_proto.errors import Refusal
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog
from pibus_proto.log.replay import replay
from pibus_proto.records import BackfillEnd, BackfillStart, Record, RunnerStatus
from pibus_proto.wire import encode
from pibus_runtime.log.store import Batch
from pibus_runtime.retry import retry
from pibus_runtime.service.web import Wire, frames

PROMPT_RECORD = b'{"type":"remote_user_prompt"'

_SHELL_RECORDS = (b'{"type":"bash_execution_update"', b'{"type":"shell')
_SHELL_IDS_KEPT = 20
_BACKLOG_BYTES = 4 * 2**20
_FRAME_RECORDS = 500
_RETRY_SECONDS = 0.2


class Client:
    """A socket, whichever session it follows."""

    def __init__(self, wire: Wire, lines: bool) -> None:
        self.id = secrets.token_hex(6)
        self.wire = wire
        self.lines = lines
        self.own_prompt = b'%b,"sender":"%b"' % (PROMPT_RECORD, self.id.encode())
        self.shell_ids: dict[bytes, bytes] = {}
        """For its latest shell commands: their id in the log, and the one that it gave them."""

    def send(self, *records: bytes) -> None:
        payloads = [self._as_own(record) for record in records]
        if self.lines:
            starts = range(0, len(payloads), _FRAME_RECORDS)
            payloads = [b"\n".join(payloads[i : i + _FRAME_RECORDS]) for i in starts]
        self.wire.write(frames(payloads))

    def name_shell(self, command: str, own_id: str) -> None:
        """As pi does, repeat the command's own id in its output."""
        latest = list(self.shell_ids.items())[1 - _SHELL_IDS_KEPT :]
        self.shell_ids = dict(latest) | {encode(shell_id(command)): encode(own_id)}

    def tell(self, record: Record) -> None:
        self.send(encode(record))

    def _as_own(self, record: bytes) -> bytes:
        if record.startswith(self.own_prompt):
            return b'{"type":"message_accepted"' + record[len(PROMPT_RECORD) :]
        if record.startswith(_SHELL_RECORDS):
            for logged, own in self.shell_ids.items():
                record = record.replace(logged, own)
        return record


class Tab:
    """A client in a session. It is in step exactly when `backlog` is None.

    A tab in step is sent each batch that begins at its cursor. Otherwise batches wait in the
    backlog while it catches up, and are dropped if they pile up: the fold makes up for them.
    """

    def __init__(
        self, client: Client, reader: SessionReader, caught_up: Callable[[Reading | None], None]
    ) -> None:
        """`caught_up` has the feed hand over what it holds, and tells it what was read."""
        self.client = client
        self.cursor = Cursor()
        self.backlog: deque[Batch] | None = deque()
        self._reader = reader
        self._caught_up = caught_up
        self._backlog_bytes = 0
        self._stale = False
        self._trouble: str | None = None
        self._task: asyncio.Task[None] | None = None

    async def open(self, after: str | None, left: Departure | None) -> None:
        if after is None:
            found = await self._reader.for_new_tab(left)
        else:
            try:
                cursor = Cursor.parse(after)
            except ValueError:
                cursor = None
            found = await self._reader.since(cursor)
        self._apply(found, bracket=True)
        self._task = asyncio.create_task(self._get_in_step())

    def close(self) -> None:
        if self._task is not None:
            self._task.cancel()

    async def in_step(self) -> None:
        if self.backlog is not None and self._task is not None:
            await asyncio.wait([self._task], timeout=1)

    def hold(self, batches: list[Batch]) -> None:
        backlog = self._leave_step()
        backlog += batches
        self._backlog_bytes += sum(len(batch.lines) for batch in batches)
        if self._backlog_bytes > _BACKLOG_BYTES and self.client.wire.is_full:
            self.refresh()

    def refresh(self) -> None:
        """Something has happened that no batch tells."""
        self._leave_step().clear()
        self._backlog_bytes, self._stale = 0, True

    def report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self.client.tell(RunnerStatus(trouble is None, trouble))

    def _leave_step(self) -> deque[Batch]:
        if self.backlog is None:
            self.backlog = deque()
            self._task = asyncio.create_task(self._get_in_step())
        return self.backlog

    async def _get_in_step(self) -> None:
        def failed(_: Refusal) -> None:
            self._stale = True

        await retry(self._work_off_backlog, Refusal, pause=_RETRY_SECONDS, failed=failed)

    async def _work_off_backlog(self) -> None:
        while self.backlog is not None and self.client.wire.is_open:
            await self.client.wire.drained()
            if self._stale:
                self._stale = False
                self._apply(await self._reader.since(self.cursor))
            elif self.backlog:
                await self._continue_with(self.backlog.popleft())
            else:
                self._caught_up(None)
                if not self.backlog:
                    self.backlog, self._backlog_bytes = None, 0

    async def _continue_with(self, batch: Batch) -> None:
        after, cursor = batch.after, self.cursor
        if batch.last.epoch == cursor.epoch and batch.last.position <= cursor.position:
            return
        same_place = (after.epoch, after.position) == (cursor.epoch, cursor.position)
        # A new pi starts from the file, which may have grown since the log last announced it.
        entries = await self._reader.between(cursor.leaf, after.leaf) if same_place else None
        if entries is None:
            self.refresh()
            return
        nothing_else = FoldedLog()
        nothing_else.epoch = cursor.epoch
        self.client.send(*replay(nothing_else, cursor, entries)[0], *batch.lines.split(b"\n"))
        self.cursor = batch.last

    def _apply(self, found: Replay, bracket: bool = False) -> None:
        records, self.cursor = found.records, found.cursor
        if bracket or found.reset:
            session, streaming = self._reader.session, found.reading.folded.running
            start = BackfillStart(
                count=len(records),
                reset=found.reset,
                site=session.site,
                key=session.key,
                file=session.file,
                cwd=session.cwd,
                leaf_id=found.cursor.leaf or None,
            )
            end = BackfillEnd(streaming, "streaming" if streaming else "idle", str(found.cursor))
            records = [encode(start), *records, encode(end)]
        self.client.send(*records)
        self._caught_up(found.reading)
