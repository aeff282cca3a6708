"""What `pibus doctor` checks. Each check says what it found, or raises with how to mend it."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec
from nats.js.errors import Error as JetStreamError

from pibus import bus_client, serving
from pibus.commands.start import default_project
from pibus.errors import Failure
from pibus.home import Home
from pibus.install.programs import Programs
from pibus.supervise.ports import gateway_port
from pibus_proto.errors import Refusal
from pibus_runner.pi import responses
from pibus_runner.pi.launcher import Launcher
from pibus_runtime.bus.client import NO_JETSTREAM
from pibus_runtime.service.members import members
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.store import SessionStore, agent_folder

_LEAST_FREE_BYTES = 200 * 2**20


class Checks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._programs = Programs(settings, only_look=True)
        self._run = Home(settings).running() if settings.home.is_dir() else None

    def all(self) -> dict[str, Callable[[], str]]:
        return {
            "pi": lambda: shlex.join(self._programs.pi()),
            "Node": self._node,
            "models": self._models,
            "NATS": self._nats,
            "home": lambda: _usable(self._settings.home, "PIBUS_HOME"),
            "sessions": lambda: _usable(SessionStore(self._settings).root, "PI_SESSIONS_DIR"),
            "project": lambda: str(default_project(self._settings)),
            "port": self._port,
            "services": self._services,
        }

    def _node(self) -> str:
        try:
            *node, _ = self._programs.pi()
        except Failure:
            return str(self._programs.node())
        return node[0] if node else "this pi brings its own"

    def _models(self) -> str:
        try:
            launcher = Launcher(self._programs.pi(), SessionStore(self._settings))
        except Failure:
            raise Failure("They cannot be listed without pi. Mend that first.") from None

        async def count() -> int:
            with tempfile.TemporaryDirectory() as name:
                pi = await launcher.start(Path(name), Path(name, "unwritten.jsonl"))
                try:
                    reply = await pi.connection.ask(responses.command("get_available_models"))
                finally:
                    await pi.stop()
            # That there is no model is said below, with better advice than pi's.
            if warnings := [text for text in pi.warnings.given if "No models" not in text]:
                raise Refusal("conflict", f"pi warns: {' '.join(warnings)}")
            return len(responses.data_of(reply, dict[str, list[msgspec.Raw]])["models"])

        try:
            found = asyncio.run(count())
        except Refusal as refusal:
            advice = f"Run `pibus pi`, and check the settings and extensions in {agent_folder()}."
            raise Failure(f"{refusal.message} {advice}") from None
        if not found:
            raise Failure(
                "pi has no model. Add an API key on the page's Models screen, or run `pibus pi` "
                "and type /login."
            )
        return f"{found} available"

    def _nats(self) -> str:
        settings = bus_client.with_bus(self._settings)
        if not settings.nats_url:
            return str(self._programs.nats_server())

        async def ask() -> str:
            async with bus_client.connected(settings) as bus:
                try:
                    await bus.nats.jetstream().account_info()
                except JetStreamError:
                    raise Failure(NO_JETSTREAM) from None
                roles = sorted(member.role for member in (await members(bus).items()).values())
                version = bus.nats.connected_server_version
                known = f"{version.major}.{version.minor}.{version.patch}"
                return f"server {known}, with {', '.join(roles) or 'no service'} on it"

        try:
            return asyncio.run(ask())
        except Failure as failure:
            if not self._settings.nats_url:
                raise Failure(f"{failure} The log of pibus has more; restart it.") from None
            raise Failure(f"{failure} Check NATS_URL, NATS_CREDS and NATS_CA.") from None

    def _port(self) -> str:
        if self._run:
            return f"pibus is running {self._run.whereabouts}"
        port = gateway_port(self._settings.host, self._settings.port)
        return f"{port} on {self._settings.host} is free"

    def _services(self) -> str:
        if self._run is None:
            return "not running"
        if fault := serving.fault(self._run):
            raise Failure(f"{fault} The log of pibus has the reason.")
        return "all ready: a prompt and a listing would be served"


def _usable(folder: Path, setting: str) -> str:
    """One that does not exist yet is judged by where it will be made."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Failure(f"{nearest} is not a folder that you can write to. Set {setting} to one.")
    if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE_BYTES:
        raise Failure(f"Only {free // 2**20} MiB are free at {folder}. Free some space.")
    return str(folder)
