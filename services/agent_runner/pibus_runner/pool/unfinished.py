"""What awaits the user, kept beside the sessions until the user has dealt with it.

The log is trimmed, and can be lost. So while a session has a run under way or cut off, or messages
that are not delivered, a file has a copy of its folded log.
"""

import asyncio
from pathlib import Path

import msgspec

from pibus_proto.log.fold import INBOX, FoldedLog, Snapshot
from pibus_proto.wire import Message, encode
from pibus_runtime.private_files import write_private
from pibus_runtime.service.process_log import log


class _Saved(Message):
    file: str
    snapshot: Snapshot


class Unfinished:
    """The file of one session, which only its owner writes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = asyncio.Lock()
        self._seen = self._saved = self._inbox = -1
        """Positions in the log: at the last look, of the copy, and of the copy's inbox."""

    def read(self) -> tuple[str, FoldedLog] | None:
        """The session's file, and the copy."""
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
        except (FileNotFoundError, msgspec.DecodeError):
            return None  # then the log is all there is
        return saved.file, FoldedLog.restore(saved.snapshot)

    async def follow(self, file: str, folded: FoldedLog, is_last: bool = False) -> None:
        """Called regularly. A log that is growing has recent snapshots of its own."""
        async with self._turn:
            is_quiet, self._seen = folded.position == self._seen, folded.position
            slots = [*folded.group("inbox"), folded.slots.get(INBOX)]
            inbox = max((slot.position for slot in slots if slot), default=0)
            waits = len(slots) > 1 and inbox != self._inbox
            if not folded.is_unfinished:
                self.remove()
            elif folded.position != self._saved and (is_quiet or waits or is_last):
                position, data = folded.position, encode(_Saved(file, folded.snapshot()))
                try:
                    self._path.parent.mkdir(mode=0o700, exist_ok=True)
                    await asyncio.to_thread(write_private, self._path, data, sync=True)
                    self._saved, self._inbox = position, inbox
                except OSError as error:
                    log.debug("unfinished work is only in the log", error=repr(error))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
