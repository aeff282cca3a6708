"""What a parent's file repeats of its subagents' own files."""

import re

from pibus_indexer.format.entries import Entry

_CHILD_FILE = re.compile(rb'"sessionFile": ?"[^"]*/\d{4}-\d\d-\d\dT[^"/]*/[^"]*\.jsonl"')


def repeats_subagents(entry: Entry, line: bytes) -> bool:
    """Whether this is a tool's result that names files in the folder of a session's subagents.

    Its usage is the sum of theirs, and they are counted themselves, by model.
    """
    return bool(entry.message and entry.message.role == "toolResult" and _CHILD_FILE.search(line))
