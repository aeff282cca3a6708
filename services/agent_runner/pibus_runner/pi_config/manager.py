"""pi as the manager of its own configuration: its commands, and a pi with bridge/manager in it."""

import asyncio
import os
import re
import shlex
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from pibus_proto.api import packages_api as api
from pibus_proto.errors import Refusal
from pibus_runner.pi import bridging
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.environment import NO_EDITORS, for_agent
from pibus_runner.pi.launcher import loaded
from pibus_runner.pi.process import OwnedPi, stopped_on_error
from pibus_runner.pi_config import trust
from pibus_runner.pi_config.jobs import Work
from pibus_runner.pi_config.pi_files import JsonFile, locked
from pibus_runtime.site.store import agent_folder

_EXTENSION = bridging.EXTENSION.parent / "manager" / "index.ts"
_OUTPUT_BYTES = 2**20
_SHOWN_CHARACTERS = 20_000
_PROGRESS_SECONDS = 0.1
_STYLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Manager:
    def __init__(self, pi: list[str]) -> None:
        self._pi = pi
        self._changing = asyncio.Lock()
        """Two runs of npm in one folder would undo each other's work."""

    async def resources(self, cwd: Path) -> api.Resources:
        async with self._started(cwd, "--no-extensions") as pi:
            return await pi.call("resources", api.Resources)

    async def switch(self, cwd: Path, request: api.ResourceSwitch) -> None:
        async with self._started(cwd, "--no-extensions") as pi:
            await pi.call("switch", object, request)

    async def change_package(self, cwd: Path, change: api.PackageChange, work: Work) -> None:
        def show(output: str) -> None:
            work.job.output = output[-_SHOWN_CHARACTERS:]

        source = change.source.strip()
        if not source or source.startswith("-") or "\0" in source:
            raise Refusal("bad_request", "Name a package, as in npm:NAME, a git address or a path.")
        local = _local(cwd, change.scope)
        words = ["--extension", source] if change.action == "update" else [source, *local]
        async with self._changing:
            await self._must_run(cwd, [change.action, *words, _trust_option(cwd)], show)

    async def mcp_servers(self, cwd: Path) -> api.McpServers:
        """pi connects to each server to find its state."""
        _, output = await self._run(cwd, ["mcp", "list", "--json"])
        try:
            start, end = output.index('{\n  "servers"'), output.rindex("\n}") + 2
            return msgspec.json.decode(output[start:end], type=api.McpServers)
        except ValueError:
            return api.McpServers([], [f"pi did not list its MCP servers. {_last_line(output)}"])

    async def change_mcp(self, cwd: Path, change: api.McpChange) -> None:
        local = _local(cwd, change.scope)
        path = (cwd / ".pi" if local else agent_folder()) / "mcp.json"
        if change.action == "remove":
            await self._must_run(cwd, ["mcp", "remove", change.name, *local])
        elif change.action == "add":
            if change.name in _servers(JsonFile(path)):  # pi would replace it, secrets and all
                cause = f"There is a server named {change.name} already."
                raise Refusal("conflict", cause, "name_taken", change.name)
            await self._must_run(cwd, ["mcp", "add", change.name, *local, *_words(change.target)])
        else:
            await asyncio.to_thread(_switch_server, path, change.name, change.action == "enable")

    async def sign_in(self, cwd: Path, provider: str, work: Work) -> None:
        async with self._started(cwd) as pi:
            await pi.call("sign_in", object, provider)
            work.answer = lambda answer: pi.call("sign_in_answer", object, answer)
            while (now := await pi.call("sign_in_progress", api.Job)).state == "running":
                work.job.steps, work.job.question = now.steps, now.question
                await asyncio.sleep(_PROGRESS_SECONDS)
        if now.state == "failed":
            raise Refusal("conflict", now.error or "The sign-in failed.")

    @asynccontextmanager
    async def _started(self, cwd: Path, *options: str) -> AsyncIterator[Connection]:
        argv = [*self._pi, "--mode", "rpc", "--no-session", "-e", str(_EXTENSION), *options]
        pi = OwnedPi.start([*argv, *trust.pi_options(cwd)], cwd)
        async with stopped_on_error(pi):
            await loaded(pi, "get_state")
            yield pi.connection
        await pi.stop()

    async def _must_run(
        self, cwd: Path, words: list[str], show: Callable[[str], None] = lambda _: None
    ) -> None:
        code, output = await self._run(cwd, words, show)
        if code:
            raise Refusal("conflict", _last_line(output) or f"pi exited with code {code}.")

    async def _run(
        self, cwd: Path, words: list[str], show: Callable[[str], None] = lambda _: None
    ) -> tuple[int, str]:
        env = for_agent(os.environ) | NO_EDITORS | {"GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1"}
        # If pibus has brought its own Node, npm is beside that.
        env["PATH"] = f"{env.get('PATH', os.defpath)}{os.pathsep}{Path(self._pi[0]).parent}"
        process = await asyncio.create_subprocess_exec(
            *self._pi,
            *words,
            cwd=cwd,
            env=env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        assert process.stdout
        printed, text = b"", ""
        try:
            while more := await process.stdout.read(_OUTPUT_BYTES):
                printed = (printed + more)[-_OUTPUT_BYTES:]
                show(text := _STYLE.sub("", printed.decode(errors="replace")))
            return await process.wait(), text
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)


def _local(cwd: Path, scope: api.Scope) -> list[str]:
    if scope == "project" and not trust.state(cwd).trusted:
        raise Refusal("forbidden", f"Trust the project {cwd} first.", "untrusted", cwd)
    return ["--local"] if scope == "project" else []


def _trust_option(cwd: Path) -> str:
    return "--approve" if trust.state(cwd).trusted else "--no-approve"


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:1000]


def _words(target: str) -> list[str]:
    """The words that tell `pi mcp add` how a server is reached."""
    if re.match("https?://", target := target.strip()):
        return ["--url", target]
    try:
        words = shlex.split(target.replace("\0", ""))
    except ValueError as error:
        raise Refusal("bad_request", f"The command cannot be read: {error}.") from None
    if not words:
        raise Refusal("bad_request", "Give the server's URL or its command.", "empty")
    return ["--", *words]


def _servers(file: JsonFile) -> dict[str, object]:
    if not isinstance(servers := file.data.get("mcpServers", {}), dict):
        raise file.invalid('"mcpServers" is not an object')
    return servers


def _switch_server(path: Path, name: str, enabled: bool) -> None:
    """pi has no command for this outside its terminal interface."""
    with locked(path):
        file = JsonFile(path)
        if not isinstance(server := _servers(file).get(name), dict):
            raise Refusal("not_found", f"{path} has no server named {name}.")
        server["enabled"] = enabled
        file.save()
