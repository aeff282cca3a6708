"""Changing pi's own JSON files beside running pi processes."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pibus_proto.errors import Refusal
from pibus_runtime.private_files import write_private

_LOCK_WAIT_SECONDS = 5.0
_LOCK_STALE_SECONDS = 30.0  # the longest that pi allows a holder to stay silent
_BOM = "\ufeff"


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Hold pi's lock, which is a folder beside the file."""
    lock = Path(f"{file}.lock")
    lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with suppress(FileNotFoundError):  # its holder has just let go
                if lock.stat().st_mtime < time.time() - _LOCK_STALE_SECONDS:
                    lock.rmdir()
        if time.monotonic() > deadline:
            raise Refusal(
                "conflict", f"Another program holds the lock on {file}. Try again.", "locked", file
            )
        time.sleep(0.02)
    try:
        yield
    finally:
        lock.rmdir()


class JsonFile:
    """A file with one JSON object. One that cannot be read is refused, and so never replaced."""

    def __init__(self, path: Path, parse: Callable[[str], Any] = json.loads, blank: str = "{}"):
        self.path = path
        try:
            raw = path.read_bytes().decode() if path.exists() else ""
            self._start = _BOM if raw.startswith(_BOM) else ""
            self.text = text if (text := raw.removeprefix(_BOM)).strip() else blank
            data = parse(self.text)
        except (ValueError, RecursionError) as error:
            raise self.invalid(str(error)) from None
        if not isinstance(data, dict):
            raise self.invalid("it does not hold an object")
        self.data: dict[str, Any] = data

    def invalid(self, cause: str) -> Refusal:
        return Refusal(
            "conflict",
            f"{self.path} is not valid, and is left as it is: {cause}.",
            "invalid_file",
            f"{self.path}: {cause}",
        )

    def save(self) -> None:
        self.write(json.dumps(self.data, indent=2) + "\n")

    def write(self, text: str) -> None:
        """All or nothing. A link stays a link and a mode stays; a new file is private."""
        target = self.path.resolve()
        before = target.stat() if target.exists() else None
        if before and not os.access(target, os.W_OK):
            raise Refusal("forbidden", f"{target} is read-only.", "read_only", target)
        write_private(target, (self._start + text).encode(), sync=True, like=before)
