"""Reads a session file line by line, in as many steps as it grows.

However the bytes are divided, the result is that of reading them at once.
"""

from collections.abc import Iterable

import msgspec

from pibus_indexer.format.entries import (
    Entry,
    EntryMessage,
    all_milliseconds,
    charge_of,
    clean,
    fields,
    milliseconds,
    model_of,
    parse,
    preview,
    strict,
    text_of,
)
from pibus_indexer.format.payments import Payments
from pibus_indexer.format.prompts import take_apart
from pibus_indexer.format.subagents import repeats_subagents
from pibus_indexer.format.tree import NONE, Kind, Tree
from pibus_proto.api.history_api import SkippedLine
from pibus_proto.api.index_api import NAME_CHARACTERS
from pibus_proto.wire import encode, mend, with_field

TITLE_CHARACTERS = 120
NOTES_KEPT = 100

# Why an entry cannot be passed on as it is.
_ODD_TEXT = 1
_NO_ID = 2
_OLD_FIELDS = 4

_NOTHING = Entry()
_ASSISTANT, _MESSAGE, _OTHER = Kind.ASSISTANT, Kind.MESSAGE, Kind.OTHER  # an enum is slow to ask
_ROLES = {"user": Kind.USER, "assistant": Kind.ASSISTANT, "system": Kind.SYSTEM}
_TYPES = {
    "custom_message": Kind.MESSAGE,
    "model_change": Kind.MODEL,
    "thinking_level_change": Kind.THINKING,
    "compaction": Kind.COMPACTION,
    "branch_summary": Kind.BRANCH_SUMMARY,
    "label": Kind.LABEL,
    "session_info": Kind.NAME,
    "context_edit": Kind.CONTEXT_EDIT,
}


class Header(msgspec.Struct, array_like=True, frozen=True, gc=False):
    start: int
    size: int
    version: int
    id: str
    timestamp: str
    cwd: str
    parent: str

    def time_of(self, entry: Entry) -> int:
        return milliseconds(entry.timestamp) or milliseconds(self.timestamp)


class Summary(msgspec.Struct, array_like=True, gc=False):
    """What is known of a file that has been read up to `position`."""

    position: int = 0
    newlines: int = 0
    header: Header | None = None
    foreign: bool = False
    """The first JSON object is no header, so this is not a session."""
    open_line: bool = False
    """The last line read had no newline yet. Unless one comes next, the file must be read anew."""
    torn: bool = False
    """What follows `position` is no entry, but may become one."""
    after_gap: bool = False
    skipped: tuple[SkippedLine, ...] = ()
    skipped_count: int = 0
    name: str = ""
    name_entry: int = NONE
    first_user: str = ""
    first_own: str = ""
    """As `first_user`, but for a fork that of the first prompt which it did not copy."""
    message_count: int = 0
    model: tuple[str, str] | None = None
    tokens: float = 0
    cost: float = 0
    last_message_at: int = 0
    born: int = 0
    earliest: int = 0
    latest: int = 0
    """The header's time, and the span of that and every entry's."""

    def notes(self) -> list[SkippedLine]:
        torn = SkippedLine(self.newlines + 1, "The last line is incomplete.")
        return [*self.skipped, torn] if self.torn else list(self.skipped)


def made_up_id(number: int) -> str:
    """The id of an entry that has none, as in version 1. No id of pi's has this form."""
    return f"n-{number}"


class Reader:
    def __init__(self, summary: Summary, tree: Tree) -> None:
        self.summary = summary
        self.tree = tree
        self.payments = Payments()

    def feed(self, lines: Iterable[bytes]) -> None:
        """Take the lines at `position`. Only the file's last may lack its newline."""
        self.summary.torn = False
        entries: list[Entry] = []
        usual: list[bytes] = []
        for line in lines:
            try:
                entry = strict.decode(line)
            except (ValueError, RecursionError):
                entry = _NOTHING
            if entry.type and entry.type != "session" and self.summary.header:
                entries.append(entry)
                usual.append(line)
            elif not self.summary.foreign:
                self._add(entries, usual, 0)
                entries, usual = [], []
                self._take_unusual(line)
        self._add(entries, usual, 0)

    def skip(self, size: int, whole: bool, reason: str) -> None:
        """Pass over a line without looking at it."""
        self.summary.torn = not whole
        if whole:
            self._note(reason)
            self.summary.position += size
            self.summary.newlines += 1

    def _take_unusual(self, line: bytes) -> None:
        whole = line.endswith(b"\n")
        if not clean(line).strip():
            if whole:
                self._pass([line])
            return
        try:
            entry = parse(line)
        except msgspec.DecodeError as error:
            self.skip(len(line), whole, f"The line is not an entry: {error}.")
            return
        if self.summary.header is None:
            self._begin(entry, len(line.rstrip()))
        elif entry.type == "session":
            self._note("The line is a second header.")
        elif not entry.type and not entry.id:
            self._note("The line is JSON, but not an entry.")
        else:
            self._add([entry], [line], _ODD_TEXT)
            return
        self._pass([line])

    def _pass(self, lines: list[bytes]) -> None:
        summary = self.summary
        summary.position += sum(map(len, lines))
        summary.open_line = not lines[-1].endswith(b"\n")
        summary.newlines += len(lines) - summary.open_line

    def _begin(self, entry: Entry, size: int) -> None:
        if entry.type != "session":
            self.summary.foreign = True
            return
        at = milliseconds(entry.timestamp)
        self.summary.born = self.summary.earliest = self.summary.latest = at
        parent = entry.parent_session or entry.branched_from
        self.summary.header = Header(
            self.summary.position, size, entry.version, entry.id, entry.timestamp, entry.cwd, parent
        )

    def _add(self, entries: list[Entry], lines: list[bytes], flaw: int) -> None:
        """Many at once, column by column: a call for each would double the time of a scan."""
        summary, tree, first = self.summary, self.tree, len(self.tree)
        if not entries or not summary.header:
            return
        version = summary.header.version
        names, parents = [e.id for e in entries], [e.parent_id for e in entries]
        flaws = bytearray([flaw]) * len(entries)
        if version < 3 or not all(names):
            for at, entry in enumerate(entries):
                if version < 2 or not entry.id:
                    names[at] = made_up_id(first + at)
                    parents[at] = names[at - 1] if at else tree.id(first - 1)
                    flaws[at] |= _NO_ID
                flaws[at] |= _OLD_FIELDS * _has_old_fields(entry, version)
        if summary.after_gap and parents[0] and first and tree.find(parents[0]) == NONE:
            self._bridge(parents[0])
        summary.after_gap = False
        kinds = bytes(
            [
                _ROLES.get(e.message.role, _MESSAGE)
                if e.type == "message" and e.message
                else _TYPES.get(e.type, _OTHER)
                for e in entries
            ]
        )
        tree.extend(names, parents, summary.position, list(map(len, lines)), kinds, flaws)
        self._sum_up(entries, lines, kinds, first)
        self._pass(lines)

    def _sum_up(self, entries: list[Entry], lines: list[bytes], kinds: bytes, first: int) -> None:
        summary = self.summary
        messages = [entry for entry in entries if entry.type == "message"]
        summary.message_count += len(messages)
        if messages:
            summary.last_message_at = milliseconds(messages[-1].timestamp)
        if (at := max(kinds.rfind(Kind.ASSISTANT), kinds.rfind(Kind.MODEL))) >= 0:
            summary.model = model_of(entries[at])
        if (at := kinds.rfind(Kind.NAME)) >= 0:
            summary.name = preview(entries[at].name, NAME_CHARACTERS)
            summary.name_entry = first + at
        for entry in messages:
            if summary.first_own:
                break
            if entry.message and entry.message.role == "user":
                self._take_title(entry.message, entry.timestamp)
        times = all_milliseconds([entry.timestamp for entry in entries])
        if 0 in times:
            times = [at or summary.born for at in times]
        summary.earliest = min(summary.earliest, min(times))
        summary.latest = max(summary.latest, max(times))
        paid, tokens, cost = [], summary.tokens, summary.cost
        for entry, line, kind, at in zip(entries, lines, kinds, times, strict=True):
            if charge := charge_of(entry):
                if kind == _ASSISTANT or not repeats_subagents(entry, line):
                    paid.append((entry, charge, at))
                tokens += charge.input + charge.output + charge.cache_read + charge.cache_write
                cost += charge.cost.total if charge.cost else 0
        summary.tokens, summary.cost = tokens, cost
        self.payments.add(paid)

    def _take_title(self, prompt: EntryMessage, timestamp: str) -> None:
        summary, header = self.summary, self.summary.header
        assert header
        is_own = not header.parent or milliseconds(timestamp) > milliseconds(header.timestamp)
        if is_own or not summary.first_user:
            title = preview(take_apart(text_of(prompt.content)).title, TITLE_CHARACTERS)
            summary.first_user = summary.first_user or title
            summary.first_own = title if is_own else ""

    def _bridge(self, lost: str) -> None:
        """pi's branch would begin here. A reader is better served by all that is left."""
        self.tree.adopt(lost)
        if self.summary.skipped_count <= NOTES_KEPT:
            *others, last = self.summary.skipped
            self.summary.skipped = (*others, SkippedLine(last.line, last.reason, True))

    def _note(self, reason: str) -> None:
        summary = self.summary
        summary.after_gap = True
        summary.skipped_count += 1
        if summary.skipped_count <= NOTES_KEPT:
            summary.skipped += (SkippedLine(summary.newlines + 1, reason),)


def repair(line: bytes, tree: Tree, number: int) -> bytes:
    """An entry as pi has it after loading the file. It still needs `clean`."""
    line, flaws = line.strip(), tree.flaws[number]
    if flaws & _ODD_TEXT:
        line = mend(clean(line)).strip()
    if flaws & _OLD_FIELDS:
        line = _migrate(clean(line))
    if flaws & _NO_ID:
        line = with_field(line, "id", tree.id(number))
        line = with_field(line, "parentId", tree.id(number - 1) or None)
    return line


def _has_old_fields(entry: Entry, version: int) -> bool:
    if entry.type == "message":
        return version < 3 and entry.message is not None and entry.message.role == "hookMessage"
    return version < 2 and entry.type == "compaction"


def _migrate(line: bytes) -> bytes:
    entry, values = parse(line), fields.decode(line)
    if entry.type == "message":
        said = fields.decode(values["message"]) | {"role": "custom"}
        return encode(values | {"message": said})
    # Version 1 counts lines from the header.
    if (index := entry.first_kept_entry_index) is not None:
        del values["firstKeptEntryIndex"]
        if index > 0:
            return encode(values | {"firstKeptEntryId": made_up_id(index - 1)})
    return encode(values)
