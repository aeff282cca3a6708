"""Whether the files that pi reads when it starts have changed since."""

import os
from collections.abc import Iterator
from pathlib import Path

from pibus_runtime.site.store import agent_folder

_CONTEXT_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md")
# What pi itself writes, or what is too large to walk and changes only along with a setting.
_IGNORED = {"sessions", "node_modules", ".git", "bin", "tmp", "cache", "logs", "npm", "git"}
_DEPTH = 4

Fingerprint = frozenset[tuple[str, int, int]]


def fingerprint(cwd: Path, program: str) -> Fingerprint:
    paths = [os.path.realpath(program), *_walk(agent_folder(), _DEPTH), *_walk(cwd / ".pi", _DEPTH)]
    for folder in {cwd, *cwd.parents, Path.home()}:
        paths += [str(folder / name) for name in _CONTEXT_FILES]
        paths += _walk(folder / ".agents" / "skills", _DEPTH)
    found = set()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each would triple the time)
        except OSError:
            continue
        if status.st_size > len("{}"):  # pi's first start creates its credentials file, empty
            found.add((path, status.st_mtime_ns, status.st_size))
    return frozenset(found)


def _walk(folder: Path | str, depth: int) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if not entry.is_dir():
            if not entry.name.endswith((".jsonl", ".log", ".lock", "models-store.json")):
                yield entry.path
        elif depth and entry.name not in _IGNORED:
            yield from _walk(entry.path, depth - 1)
