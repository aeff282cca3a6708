"""A session's file: whether it can be written, and what it has beyond the log.

The runner reads its end itself, because that is needed when the other services are gone too.
"""

import asyncio
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.saved import Saved
from pibus_proto.records import PiExit
from pibus_runtime.site.store import written_since

_FIRST_BYTES = 2**18
_MOST_BYTES = 2**28


def is_new(file: str) -> bool:
    """Whether pi has yet to write to it."""
    return not Path(file).exists() or not Path(file).stat().st_size


def begin(file: str) -> None:
    """pi writes to an empty file at once, and to a missing one only with its first message."""
    if not Path(file).exists():
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).touch()


def require_writable(file: str) -> None:
    """Refuse work whose result could not be saved."""
    place = next(path for path in (Path(file), *Path(file).parents) if path.exists())
    if not os.access(place, os.W_OK):
        raise Refusal("conflict", f"{place} is read-only.", "read_only", place)
    if not shutil.disk_usage(place).free:
        raise Refusal("conflict", f"The disk that holds {place} is full.", "disk_full", place)


async def entries_after(file: str, leaf: str) -> list[Saved] | None:
    """Those on the branch of the file's last entry. None if `leaf` is not on that branch."""
    return await asyncio.to_thread(_entries_after, Path(file), leaf)


async def has_prompt_after(file: str, end: PiExit) -> bool:
    if not written_since(file, end.at):
        return False
    heads = [entry.head for entry in await entries_after(file, end.leaf_id) or ()]
    times = [head.timestamp for head in heads if head.role == "user"]
    return any(isinstance(time, int | float) and time > end.at for time in times)


async def last_entry(file: str) -> str:
    """Its id, or none."""

    def read() -> str:
        for lines, _ in _ends(Path(file)):
            if branch := _branch(lines, None):
                return branch[0].id
        return ""

    return await asyncio.to_thread(read)


async def flush(file: str) -> None:
    """pi leaves that to the system, so a power loss would take a finished run with it."""

    def sync() -> None:
        with suppress(OSError), Path(file).open("rb") as opened:
            os.fsync(opened)

    await asyncio.to_thread(sync)


def _entries_after(path: Path, leaf: str) -> list[Saved] | None:
    for lines, is_whole in _ends(path):
        branch = _branch(lines, leaf)
        if branch and branch[0].id == leaf:
            return branch[1:]
        if is_whole or (branch and not branch[0].parent_id):
            return None if leaf else branch
    return None if path.exists() else []


def _ends(path: Path) -> Iterator[tuple[list[bytes], bool]]:
    """Ever more of the file's last lines, and whether they are all."""
    size, start = _FIRST_BYTES, 1
    with suppress(OSError), path.open("rb") as file:
        while start and size <= _MOST_BYTES:
            start = file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
            yield file.read().split(b"\n")[bool(start) :], not start
            size *= 4


def _branch(lines: list[bytes], leaf: str | None) -> list[Saved]:
    """From the last entry back to `leaf`, or as far as the lines go. Oldest first."""
    branch: list[Saved] = []
    for line in reversed(lines):
        try:
            entry = Saved.parse(line.strip())
        except msgspec.DecodeError:
            continue  # not an entry to pi either
        if entry.type != "session" and (not branch or entry.id == branch[-1].parent_id):
            branch.append(entry)
            if leaf in (entry.id, None):
                break
    return branch[::-1]
