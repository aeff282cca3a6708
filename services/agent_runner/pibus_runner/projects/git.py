"""git, for looking only: it runs no program that a repository names, and takes no lock.

A repository's own configuration can name a file system monitor, hooks, filters, a remote to fetch
missing objects from, and diff drivers. The first four are turned off here. Callers keep drivers
and submodules, which have configurations of their own, out with `DIFF` and `NO_SUBMODULES`.
"""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pibus_proto.errors import Refusal
from pibus_runner.pi.environment import for_agent

NO_SUBMODULES = "--ignore-submodules=dirty"
_DIFF_OPTIONS = ("--no-ext-diff", "--no-textconv", NO_SUBMODULES, "-M", "--relative")
# Plumbing, because `git diff` refreshes the index under its lock whatever it is told.
DIFF = ("diff-index", *_DIFF_OPTIONS)
DIFF_UNSTAGED = ("diff-files", *_DIFF_OPTIONS)

_SECONDS = 20.0
_OUTPUT_BYTES = 32 * 2**20
_FIXED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}
_OFF = {"core.fsmonitor": "", "core.hooksPath": os.devnull}


@dataclass
class Output:
    code: int
    data: bytes
    error: str
    truncated: bool

    @property
    def fields(self) -> list[str]:
        """The whole fields of an output with `-z`."""
        return self.data.decode(errors="replace").split("\0")[:-1]

    @property
    def line(self) -> str:
        return self.data.decode(errors="replace").strip()

    @property
    def paths(self) -> list[bytes]:
        """The same as they are on disk, where a name need not be UTF-8."""
        return self.data.split(b"\0")[:-1]


class Git:
    def __init__(
        self, project: Path, variables: Mapping[str, str] | None = None, seconds: float = _SECONDS
    ) -> None:
        self.prefix = ""
        """The project's path within its repository."""
        self._project = project
        self._variables = dict(variables or {})
        self._seconds = seconds
        self._overrides = dict(_OFF)

    @classmethod
    async def open(cls, project: Path) -> "Git | None":
        """None if the project is not in a work tree."""
        git = cls(project)
        place = await git.attempt("rev-parse", "--is-inside-work-tree", "--show-prefix")
        if place.code and "not a git repository" not in place.error:
            raise Refusal("conflict", f"git failed: {place.error}", "git_failed", place.error)
        is_inside, _, prefix = place.data.decode(errors="replace").partition("\n")
        if is_inside != "true":
            return None
        git.prefix = prefix.removesuffix("\n")
        settings = await git.run("config", "-z", "--name-only", "--list")
        if settings.truncated:
            raise Refusal("too_large", "The repository's configuration is too large.")
        names = map(os.fsdecode, settings.data.split(b"\0"))
        git._overrides |= {name: "" for name in names if name.startswith("filter.")}
        return git

    async def run(self, *arguments: str, limit: int = _OUTPUT_BYTES, given: bytes = b"") -> Output:
        output = await self.attempt(*arguments, limit=limit, given=given)
        if output.code and not output.truncated:
            raise Refusal("conflict", f"git failed: {output.error}", "git_failed", output.error)
        return output

    async def attempt(
        self, *arguments: str, limit: int = _OUTPUT_BYTES, given: bytes = b""
    ) -> Output:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *("git", "-C", str(self._project), *arguments),
                env=self._environment(),
                stdin=pipe if given else asyncio.subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
            )
        except FileNotFoundError:
            raise Refusal("conflict", "git is not installed.", "no_git") from None
        assert process.stdout
        assert process.stderr
        if process.stdin and not process.stdin.is_closing():
            process.stdin.write(given)
            process.stdin.close()
        complaints = asyncio.create_task(process.stderr.read())
        try:
            async with asyncio.timeout(self._seconds):
                try:
                    return Output(0, await process.stdout.readexactly(limit), "", True)
                except asyncio.IncompleteReadError as end:
                    error = (await complaints)[-1000:].decode(errors="replace").strip()
                    return Output(await process.wait(), end.partial, error, False)
        except TimeoutError:
            raise Refusal(
                "conflict", f"git did not finish in {self._seconds:.0f} seconds.", "git_slow"
            ) from None
        finally:
            complaints.cancel()
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.stdout.read()  # a pipe with unread data would stay open

    def _environment(self) -> dict[str, str]:
        # Not with `-c`, which cannot spell a filter that has `=` in its name.
        overrides = {"GIT_CONFIG_COUNT": str(len(self._overrides))}
        for index, (name, value) in enumerate(self._overrides.items()):
            overrides |= {f"GIT_CONFIG_KEY_{index}": name, f"GIT_CONFIG_VALUE_{index}": value}
        return _inherited() | _FIXED | overrides | self._variables


@cache
def _inherited() -> dict[str, str]:
    return {k: v for k, v in for_agent(os.environ).items() if not k.startswith("GIT_")}
