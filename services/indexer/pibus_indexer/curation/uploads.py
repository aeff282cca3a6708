"""Erasing the files that were uploaded for a session."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MENTION = re.compile(rb"/uploads\.v1/([0-9a-f]{16})/")


def erase(uploads: Path, session: Path, others: Iterable[Path]) -> None:
    """Those that the session names, and none of the others. A fork shares its parent's."""
    names = {name for name in _named_in(session) if (uploads / name).exists()}
    for other in others:
        if names and other != session:
            names -= _named_in(other)
    for name in names:
        shutil.rmtree(uploads / name)


def _named_in(session: Path) -> set[str]:
    with suppress(FileNotFoundError), session.open("rb") as lines:
        return {name.decode() for line in lines for name in _MENTION.findall(line)}
    return set()
