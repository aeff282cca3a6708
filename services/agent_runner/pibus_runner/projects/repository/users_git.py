"""git as the user has configured it, with hooks, filters and signing: only in a trusted project.

Nobody could answer a question, so a program gets no terminal, no input and no display to ask on.
"""

import asyncio
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pibus_proto.api.repository_api import STEP_SECONDS, Ran
from pibus_proto.errors import Refusal
from pibus_runner.pi.environment import for_agent
from pibus_runner.pi_config import trust

_OUTPUT_BYTES = 64 * 2**10
_CLEAN_UP_SECONDS = 2.0
_UNSET = {"DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}
_NO_QUESTIONS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": ":",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


def is_trusted(folder: Path) -> bool:
    """pi takes a project without resources of its own as trusted, but git's hooks are none."""
    state = trust.state(folder)
    return state.trusted and state.decided


class UsersGit:
    def __init__(self, folder: Path) -> None:
        if not is_trusted(folder):
            cause = "This can run the project's hooks and commands, so trust the project first."
            raise Refusal("forbidden", cause, "untrusted")
        self._folder = folder

    async def attempt(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> Ran:
        variables = {"GIT_INDEX_FILE": str(index)} if index else {}
        return await unattended(["git", *arguments], self._folder, variables, given)

    async def run(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> None:
        if not (ran := await self.attempt(*arguments, given=given, index=index)).ok:
            raise Refusal("conflict", f"git failed: {ran.output}", "git_failed", ran.output)


async def unattended(
    argv: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    given: bytes = b"",
    seconds: float = STEP_SECONDS,
) -> Ran:
    inherited = {k: v for k, v in for_agent(os.environ).items() if k not in _UNSET}
    # Files, since a pipe would stay open for as long as a daemon that a hook has started.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as printed:
        source.write(given)
        source.seek(0)
        process = await asyncio.create_subprocess_exec(
            *argv,
            cwd=folder,
            env=inherited | _NO_QUESTIONS | dict(variables),
            stdin=source,
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        )
        note = ""
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            note = f"\nIt was stopped after {seconds:g} seconds."
        finally:
            if process.returncode is None:
                await _end(process)
        printed.seek(max(printed.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
        output = printed.read(_OUTPUT_BYTES).decode(errors="replace").rstrip() + note
    return Ran(process.returncode == 0, output.strip("\n"))


async def _end(process: asyncio.subprocess.Process) -> None:
    """git removes its lock files if it is asked first."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, number)
            await asyncio.wait_for(process.wait(), _CLEAN_UP_SECONDS)
