"""The text of an entry that a search looks at."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from pibus_indexer.format.entries import Entry, EntryMessage, blocks, text_of
from pibus_indexer.format.prompts import take_apart
from pibus_proto.api.index_api import HitKind

Passage = tuple[HitKind, str]

ON_REQUEST: frozenset[HitKind] = frozenset({"output", "thinking"})
_ARGUMENTS: dict[str, HitKind] = {
    "command": "command",
    "pattern": "command",
    "query": "command",
    "path": "path",
    "file_path": "path",
    "url": "path",
}
"""Other arguments, such as the content of a written file, count as tool output."""


def passages(entry: Entry) -> list[Passage]:
    found: list[Passage]
    if entry.type == "message" and entry.message:
        found = list(_of_message(entry.message))
    elif entry.type == "session_info":
        found = [("title", entry.name)]
    elif entry.type in ("compaction", "branch_summary"):
        found = [("summary", entry.summary)]
    elif entry.type == "custom_message" and entry.display:
        found = [("answer", text_of(entry.content))]
    else:
        return []
    return [(kind, text) for kind, text in found if text and isinstance(text, str)]


def _of_message(said: EntryMessage) -> Iterator[Passage]:
    if said.role == "assistant":
        content = blocks(said.content)
        yield from (("answer", block.text) for block in content)
        yield "answer", said.error_message
        for block in content:
            yield "thinking", block.thinking
            if isinstance(block.arguments, dict):
                for name, value in block.arguments.items():
                    yield _ARGUMENTS.get(name, "output"), "\n".join(_strings(value))
    elif said.role == "bashExecution":
        yield "command", said.command
        yield "output", said.output
    elif said.role == "user":
        prompt = take_apart(text_of(said.content))
        yield "prompt", "\n".join(chain([prompt.typed], *prompt.files))
        yield "output", prompt.skill  # or every session that used a skill would match its words
    elif said.role != "system" and said.display:
        yield "output" if said.role == "toolResult" else "answer", text_of(said.content)


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            waiting.extend(reversed(value.values() if isinstance(value, dict) else value))
