"""Ending what a dead pi or a dead runner left running.

pi starts each tool in a session of its own, so no process group or parent leads to them. The tag
in their environment does.
"""

import asyncio
import signal
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import psutil

from pibus_runner.pi.environment import TAG

_GRACE_SECONDS = 1.0
_LIMIT_SECONDS = 5.0
_POLL_SECONDS = 0.02


async def end_tagged(tags: Collection[str]) -> None:
    """Terminate, then kill, the processes with one of these tags and what they have started."""
    if tags:
        await _end(lambda process: tag_of(process) in tags, tags)


async def end_trees(tags: Mapping[int, str]) -> None:
    """The same for single processes, each of which is known by its pid and its tag."""
    if tags:
        await _end(lambda p: p.pid in tags and tag_of(p) == tags[p.pid], tags.values())


async def _end(is_chosen: Callable[[psutil.Process], bool], tags: Collection[str]) -> None:
    asked: set[psutil.Process] = set()

    def find() -> set[psutil.Process]:
        found: set[psutil.Process] = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):  # gone meanwhile, or another user's
                is_ours = process in asked or is_chosen(process)
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    below = process.children(recursive=True)
                    found |= {process, *(p for p in below if tag_of(p) in (None, *tags))}
        return found

    loop = asyncio.get_running_loop()
    started = loop.time()
    while loop.time() < started + _LIMIT_SECONDS:
        found = await asyncio.to_thread(find)
        if not found:
            return
        late = loop.time() > started + _GRACE_SECONDS
        for process in found if late else found - asked:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGKILL if late else signal.SIGTERM)
        asked |= found
        await asyncio.sleep(_POLL_SECONDS)


def tag_of(process: psutil.Process) -> str | None:
    with suppress(psutil.Error):
        return process.environ().get(TAG)
    return None
