"""Giving pi's events the ids of the entries that pi writes for them.

Events carry no entry ids, and pi writes an entry right after it emits `message_end`. So after any
line that may come with an entry, output is held and pi is asked for its new entries. The response
has its place in the same output: it lists exactly the entries written for the lines before it.
The held lines are then released with each entry's record in place of pi's event.
"""

from collections import deque
from collections.abc import Iterator

import msgspec

from pibus_proto.log.events import peek
from pibus_proto.log.saved import STREAMED_ROLES, Saved, message_head

_MESSAGE_END = b'{"type":"message_end"'
_ENTRY_APPENDED = b'{"type":"entry_appended"'

WRITES = (
    _MESSAGE_END,
    _ENTRY_APPENDED,
    b'{"type":"agent_settled"',
    b'{"type":"compaction_end"',
    b'{"type":"session_info_changed"',
    b'{"type":"thinking_level_changed"',
)
"""How the events start that an entry may come with."""


def weave(held: list[bytes], entries: list[Saved]) -> Iterator[bytes | Saved]:
    """Merge the lines with the entries, each in its own order.

    An event whose entry is missing is left out: its record follows when the file has it.
    """
    waiting = deque(entries)
    for line in held:
        while waiting and waiting[0].head.role not in STREAMED_ROLES:
            yield waiting.popleft()
        if line.startswith(_ENTRY_APPENDED):
            continue
        head = _ended_message(line)
        if head is None:
            yield line
            continue
        found = next((i for i, entry in enumerate(waiting) if entry.head == head), -1)
        for _ in range(found + 1):
            yield waiting.popleft()
    yield from waiting


def _ended_message(line: bytes) -> object:
    if not line.startswith(_MESSAGE_END):
        return None
    try:
        head = message_head(peek(line).message)
    except msgspec.DecodeError:
        return None
    return head if head.role in STREAMED_ROLES else None
