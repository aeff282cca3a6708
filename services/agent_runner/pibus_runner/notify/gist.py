"""A session in a few words: what its run did, what it asks, or what it is doing. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pibus_proto.api.devices_api import FileChanges, RunReport
from pibus_proto.api.workspace_api import FileSteps
from pibus_proto.log.fold import FoldedLog
from pibus_proto.log.saved import Saved
from pibus_proto.notices import Step

_CHARACTERS = 280
"""With a title and two paths, it has to fit into the 4 KB of a push."""
_MESSAGE = re.compile(r'"message": ?"([^"\\]+)"')
"""pi passes a provider's error on as JSON."""
_MARKUP = re.compile(r"^#+ |^```.*|`([^`\n]+)`|(?<![\w*])\*\*(\w[^*\n]*)\*\*", re.MULTILINE)


def shortened(text: object) -> str:
    words = " ".join(str(text)[: 20 * _CHARACTERS].split())
    return words if len(words) <= _CHARACTERS else f"{words[: _CHARACTERS - 1]}…"


def last_words(run: Sequence[Saved]) -> str:
    """The start of the run's last answer, or its error."""
    for entry in reversed(run):
        if entry.head.role == "assistant":
            if entry.head.stop_reason == "error":
                error = str(_field(entry.message, "errorMessage") or "")
                return shortened(found[1] if (found := _MESSAGE.search(error)) else error)
            if said := entry.text().strip():
                return shortened(_MARKUP.sub(r"\1\2", said[: 20 * _CHARACTERS]))
    return ""


def report_of(run: Sequence[Saved], ended: int | None, recorded: FileSteps | None) -> RunReport:
    """`ended` is None for a run that was cut off nobody knows when."""
    costs = [_field(entry.message, "usage", "cost", "total") for entry in run if entry.head.role]
    times = [entry.head.timestamp for entry in run if isinstance(entry.head.timestamp, int)]
    ms = max((ended or times[-1]) - times[0], 0) if times else 0
    changes = _by_snapshots(run, recorded) if recorded and not recorded.off else _by_calls(run)
    return RunReport(sum(c for c in costs if isinstance(c, int | float)), ms, changes)


def _by_snapshots(run: Sequence[Saved], recorded: FileSteps) -> FileChanges:
    ids = {entry.id for entry in run}
    turns = [step for step in recorded.steps if step.entry in ids]
    unnamed = sum(turn.files - len(turn.paths) for turn in turns)
    files = len({path for turn in turns for path in turn.paths}) + unnamed
    return FileChanges(files, sum(t.added for t in turns), sum(t.removed for t in turns))


def _by_calls(run: Sequence[Saved]) -> FileChanges:
    """Without snapshots, the edit and write calls that succeeded are all that is known."""
    files, added, removed = set[str](), 0, 0
    for name, given in _successful_calls(run):
        if name not in ("edit", "write"):
            continue
        files.add(str(given.get("path")))
        edits = given.get("edits", [given]) if name == "edit" else [given]
        for edit in edits if isinstance(edits, list) else ():
            old = Counter(str(edit.get("oldText", "")).splitlines())
            new = Counter(str(edit.get("newText", edit.get("content", ""))).splitlines())
            added, removed = added + (new - old).total(), removed + (old - new).total()
    return FileChanges(len(files), added, removed)


def question_in(folded: FoldedLog) -> str:
    for slot in folded.group("dialog")[:1]:
        parts = (_field(slot.line, "title"), _field(slot.line, "message"))
        return shortened(" ".join(str(part) for part in parts if part))
    return ""


def step_of(folded: FoldedLog) -> Step | None:
    for group, start, end in (
        ("tool", "tool_execution_start", "tool_execution_end"),
        ("shell", "", "end"),
    ):
        for slot in folded.group(group):
            if slot.key[2] == start and (group, slot.key[1], end) not in folded.slots:
                call = msgspec.json.decode(slot.line)
                given = call["args"] if isinstance(call.get("args"), dict) else call
                about = given.get("command") or given.get("pattern") or given.get("path") or ""
                return Step("tool", shortened(f"{call.get('toolName', 'bash')} {about}"))
    if not folded.running:
        return None
    if any(_field(slot.line, "type") == "auto_retry_start" for slot in folded.group("run")):
        return Step("retrying")
    match [slot.key[2] for slot in folded.group("block")][-1:]:
        case ["thinking_start"]:
            return Step("thinking")
        case [] | ["start"]:
            return Step("asking_model")
    return Step("writing")


def _successful_calls(run: Sequence[Saved]) -> Iterator[tuple[object, dict[str, Any]]]:
    results = [entry.head for entry in run if entry.head.role == "toolResult"]
    done = {str(head.tool_call_id) for head in results if not head.is_error}
    for entry in run:
        for block in entry.blocks() if entry.head.role == "assistant" else ():
            if str(block.get("id")) in done and isinstance(block.get("arguments"), dict):
                yield block.get("name"), block["arguments"]


def _field(record: bytes | msgspec.Raw, *path: str) -> Any:
    found = msgspec.json.decode(record)
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found
