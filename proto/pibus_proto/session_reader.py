"""Reads a session file line by line, in as many steps as it grows.

However the bytes are divided, the result is that of reading them at once.
"""

from collections.abc import Iterable

import msgspec

from pibus_proto.index_api import SkippedLine
from pibus_proto.session_format import (
    Entry,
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
from pibus_proto.session_tree import NONE, Kind, Tree
from pibus_proto.wire import encode, mend, with_field

TITLE_CHARACTERS = 120
NOTES_KEPT = 100

# Why an entry cannot be passed on as it is.
_ODD_TEXT = 1
_NO_ID = 2
_OLD_FIELDS = 4

_ROLES = {"user": Kind.USER, "assistant": Kind.ASSISTANT, "system": Kind.SYSTEM}
_TYPES = {
    "custom_message": Kind.MESSAGE,
    "model_change": Kind.MODEL,
    "thinking_level_change": Kind.THINKING,
    "compaction": Kind.COMPACTION,
    "branch_summary": Kind.BRANCH_SUMMARY,
    "label": Kind.LABEL,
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
    message_count: int = 0
    model: tuple[str, str] | None = None
    tokens: float = 0
    cost: float = 0
    last_message_at: int = 0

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

    def feed(self, lines: Iterable[bytes]) -> None:
        """Take the lines at `position`. Only the file's last may lack its newline."""
        summary = self.summary
        summary.torn = False
        last_message = last_model = None
        for line in lines:
            if summary.foreign:
                return
            whole = line[-1] == 0x0A
            flaws = 0
            try:
                entry: Entry | None = strict.decode(line)
            except (ValueError, RecursionError):
                entry, flaws = self._parse_odd(line, whole), _ODD_TEXT
                if entry is None and not whole:
                    break
            if entry is None:
                pass
            elif summary.header is None:
                self._begin(entry, len(line))
            elif entry.type == "message" and (said := entry.message):
                kind = _ROLES.get(said.role, Kind.MESSAGE)
                summary.message_count += 1
                last_message = entry
                if said.role == "assistant":
                    last_model = entry
                elif said.role == "user" and not summary.first_user:
                    summary.first_user = preview(text_of(said.content), TITLE_CHARACTERS)
                elif said.role == "hookMessage" and summary.header.version < 3:
                    flaws |= _OLD_FIELDS
                self._add(entry, len(line), kind, flaws, summary.header.version)
            elif entry.type == "session":
                self._note("The line is a second header.")
            elif not entry.type and not entry.id:
                self._note("The line is JSON, but not an entry.")
            else:
                if entry.type == "model_change":
                    last_model = entry
                elif entry.type == "session_info":
                    summary.name, summary.name_entry = preview(entry.name, 500), len(self.tree)
                elif entry.type == "compaction" and summary.header.version < 2:
                    flaws |= _OLD_FIELDS
                kind = _TYPES.get(entry.type, Kind.OTHER)
                self._add(entry, len(line), kind, flaws, summary.header.version)
            summary.position += len(line)
            summary.newlines += whole
            summary.open_line = not whole
        if last_message:
            summary.last_message_at = milliseconds(last_message.timestamp)
        if last_model:
            summary.model = model_of(last_model)

    def skip(self, size: int, whole: bool, reason: str) -> None:
        """Pass over a line without looking at it."""
        self.summary.torn = not whole
        if whole:
            self._note(reason)
            self.summary.position += size
            self.summary.newlines += 1

    def _parse_odd(self, line: bytes, whole: bool) -> Entry | None:
        if not clean(line).strip():
            return None
        try:
            return parse(line)
        except msgspec.DecodeError as error:
            if whole:
                self._note(f"The line is not an entry: {error}.")
            self.summary.torn = not whole
            return None

    def _begin(self, entry: Entry, size: int) -> None:
        if entry.type != "session":
            self.summary.foreign = True
            return
        parent = entry.parent_session or entry.branched_from
        self.summary.header = Header(
            self.summary.position, size, entry.version, entry.id, entry.timestamp, entry.cwd, parent
        )

    def _add(self, entry: Entry, size: int, kind: Kind, flaws: int, version: int) -> None:
        summary, tree = self.summary, self.tree
        name, parent = entry.id, entry.parent_id
        if version < 2 or not name:
            name, parent = made_up_id(len(tree)), tree.id(len(tree) - 1)
            flaws |= _NO_ID
        if summary.after_gap:
            summary.after_gap = False
            if parent and len(tree) and tree.find(parent) == NONE:
                self._bridge(parent)
        tree.add(name, parent, summary.position, size, kind, flaws)
        if charge := charge_of(entry):
            summary.tokens += charge.input + charge.output + charge.cache_read + charge.cache_write
            summary.cost += charge.cost.total if charge.cost else 0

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
