"""Starting pi on a session file."""

import asyncio
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from shutil import copyfile
from typing import Any
from uuid import uuid4

from pibus_proto.errors import Refusal
from pibus_runner.pi import bridging
from pibus_runner.pi.config_fingerprint import Fingerprint, fingerprint
from pibus_runner.pi.connection import PiGone
from pibus_runner.pi.process import OwnedPi, Pi, stopped_on_error
from pibus_runner.pi.warnings import Warnings
from pibus_runner.pi_config import trust
from pibus_runtime.site.store import SessionStore

_START_SECONDS = 120.0  # pi may install a project's packages first


async def loaded(pi: Pi, command: str, **fields: str) -> dict[str, Any]:
    """Send a command that pi answers once its extensions have started."""
    try:
        async with asyncio.timeout(_START_SECONDS):
            return await pi.connection.request(command, dict[str, Any], **fields)
    except (TimeoutError, PiGone) as error:
        if isinstance(error, PiGone) and pi.code:
            raise Refusal("internal", error.message) from None
        what = "ended before it had started" if pi.code == 0 else "did not start in two minutes"
        why = pi.warnings.given[-1:] or ["An extension or a package may be waiting for something."]
        raise Refusal("internal", f"pi {what}. {why[0]}") from None


class Launcher:
    def __init__(self, argv: list[str], store: SessionStore) -> None:
        self._argv = argv
        self._store = store

    def new_file(self, cwd: Path) -> Path:
        """A path for a new session, named as pi names them."""
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S-%f")[:-3]
        return self._store.folder_for(cwd) / f"{stamp}Z_{uuid4()}.jsonl"

    def fingerprint(self, cwd: Path) -> Fingerprint:
        """Of all that a pi started now would read, the program included."""
        return fingerprint(cwd, self._argv)

    async def start(
        self, cwd: Path, file: Path, how: str = "--session", warnings: Warnings | None = None
    ) -> Pi:
        """Return a pi that answers. With `how="--fork"` it serves a copy of the file."""
        folder = self._store.folder_for(cwd)
        options = ["--mode", "rpc", "-e", str(bridging.EXTENSION), "--session-dir", str(folder)]
        options += trust.pi_options(cwd)
        pi = OwnedPi.start([*self._argv, *options, how, str(file)], cwd, warnings)
        async with stopped_on_error(pi):
            await loaded(pi, "get_state")
        return pi

    async def export(self, file: Path) -> bytes:
        """pi's HTML export. It is made from a copy, because pi may write to a file it loads."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            await asyncio.to_thread(copyfile, file, folder / "in.jsonl")
            pi = OwnedPi.start([*self._argv, "--export", "in.jsonl", "out.html"], folder)
            async with stopped_on_error(pi):
                await pi.connection.closed.wait()
            if pi.code:
                raise Refusal("conflict", pi.connection.cause)
            return await asyncio.to_thread((folder / "out.html").read_bytes)
