"""Whether the files that pi reads when it starts have changed since."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pibus_runtime.site.store import agent_folder

_CONTEXT_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md")
# Directly in a folder of pi's: what it writes itself, or what changes only along with a setting.
_NOT_READ = {"sessions", "bin", "tmp", "cache", "logs", "npm", "git"}
_NEVER_READ = {"node_modules", ".git"}
_LISTS_OF_PATHS = ("extensions", "skills", "prompts", "packages")
_RESOURCE_FOLDERS = ("extensions", "skills", "prompts")
_RESOURCE_FILES = ("mcp.json", "npm/package-lock.json")
_SOURCES = (".md", ".ts", ".js", ".mjs", ".cjs", "/package.json")
_DEPTH = 8

Fingerprint = frozenset[tuple[str, int, int]]


def fingerprint(cwd: Path, programs: Iterable[str] = ()) -> Fingerprint:
    paths = [*map(os.path.realpath, programs)]
    for folder in (agent_folder(), cwd / ".pi"):
        paths += _walk(folder, _DEPTH, _NOT_READ | _NEVER_READ)
        for named in _named_in_settings(folder):
            paths += _walk(named, _DEPTH) if named.is_dir() else [str(named)]
    for folder in {cwd, *cwd.parents, Path.home()}:
        paths += [str(folder / name) for name in _CONTEXT_FILES]
        paths += _walk(folder / ".agents" / "skills", _DEPTH)
    return _stamps(paths)


def resources(cwd: Path) -> Fingerprint:
    """Only skills, templates, extensions and MCP settings, for which an idle agent is replaced.

    A running pi and its extensions write other files of pi's folder all the time.
    """
    paths, listed = list[str](), set[tuple[str, int, int]]()
    for folder in (agent_folder(), cwd / ".pi"):
        paths += [str(folder / name) for name in _RESOURCE_FILES]
        lists = _lists_in_settings(folder)
        listed.add((json.dumps([str(folder), lists]), 0, 0))
        for root in [*(folder / name for name in _RESOURCE_FOLDERS), *_named_in_settings(folder)]:
            paths += _sources_in(root)
    for folder in {cwd, *cwd.parents, Path.home()}:
        paths += _sources_in(folder / ".agents" / "skills")
    return _stamps(paths) | listed


def has_packages(cwd: Path) -> bool:
    return "packages" in _lists_in_settings(cwd / ".pi")


def _sources_in(root: Path) -> list[str]:
    return [path for path in (str(root), *_walk(root, _DEPTH)) if path.endswith(_SOURCES)]


def _stamps(paths: Iterable[str]) -> Fingerprint:
    found = set()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each would triple the time)
        except (OSError, ValueError):
            continue
        if status.st_size > len("{}"):  # pi's first start creates its credentials file, empty
            found.add((path, status.st_ctime_ns, status.st_size))
    return frozenset(found)


def _named_in_settings(folder: Path) -> list[Path]:
    """Extensions, skills and the like that lie elsewhere. What is no path is simply not found."""
    with suppress(ValueError, TypeError):
        listed = [each for names in _lists_in_settings(folder).values() for each in names]
        names = [each.get("source", "") if isinstance(each, dict) else each for each in listed]
        return [folder / os.path.expanduser(name) for name in names]  # noqa: PTH111 (never fails)
    return []


def _lists_in_settings(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, AttributeError):  # pi reports such a file itself
        settings = json.loads((folder / "settings.json").read_bytes())
        return {name: value for name in _LISTS_OF_PATHS if (value := settings.get(name))}
    return {}


def _walk(folder: Path | str, depth: int, skipped: set[str] = _NEVER_READ) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if not entry.is_dir():
            if not entry.name.endswith((".jsonl", ".log", ".lock", "models-store.json")):
                yield entry.path
        elif depth and entry.name not in skipped:
            yield from _walk(entry.path, depth - 1)
