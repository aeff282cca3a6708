"""Writing the snapshots' own records, and edits to a project's files."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pibus_runner.projects.files import replace
from pibus_runner.projects.snapshots.edits import Edit, folders_above

T = TypeVar("T")


def read_record(file: Path, kind: type[T]) -> T | None:
    """None also for one that a power cut has damaged."""
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def write_record(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    replace(file, data, 0o600)


def carry_out(
    folder: Path, edits: list[Edit], blobs: Mapping[str, bytes], kept_folders: Container[bytes]
) -> None:
    """Folders that this leaves empty go too, except those that were there without a file."""
    for edit in edits:
        if edit.new is None:
            (folder / os.fsdecode(edit.path)).unlink(missing_ok=True)
    for edit in edits:
        if edit.new is not None:
            file = folder / os.fsdecode(edit.path)
            if file.is_dir() and not file.is_symlink():
                for emptied, _, _ in os.walk(file, topdown=False):
                    Path(emptied).rmdir()
            file.parent.mkdir(parents=True, exist_ok=True)
            replace(file, blobs[edit.new.blob], edit.new.mode)
    emptied_folders = {f for edit in edits if edit.new is None for f in folders_above(edit.path)}
    written = {edit.path for edit in edits if edit.new is not None}
    for path in sorted(emptied_folders, reverse=True):
        if path not in kept_folders and written.isdisjoint((path, *folders_above(path))):
            with suppress(OSError):  # it is not empty
                (folder / os.fsdecode(path)).rmdir()
