"""The programs that pibus runs: the user's own where it finds them, else its own copies."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from pibus.errors import Failure
from pibus.install import installers
from pibus_runtime.bus import server_versions
from pibus_runtime.private_files import write_private
from pibus_runtime.service.settings import Settings

Version = tuple[int, ...]

OLDEST_PI = (0, 87, 0)
OLDEST_NODE = (22, 19, 0)

_PI_FOLDERS = ("~/.npm-global/bin", "/usr/local/bin", "/usr/bin")
_NATS_FOLDERS = ("/usr/sbin",)  # where Debian puts it, off most users' PATH
_VERSION = re.compile(r"^(?:nats-server: )?v?(\d+)\.(\d+)\.(\d+)\S*$", re.MULTILINE)
_VERSION_SECONDS = 60


class Programs:
    def __init__(self, settings: Settings, only_look: bool = False) -> None:
        cache = settings.pibus_cache or platformdirs.user_cache_dir("pibus")
        self.cache = Path(cache).expanduser().absolute()
        self._pi_bin = settings.pi_bin
        self._forbidden = settings.pibus_no_install
        self._only_look = only_look

    def nats_server(self) -> Path:
        for found in _find("nats-server", *os.get_exec_path(), *_NATS_FOLDERS):
            version = self._version([str(found)], server_versions.OLDEST)
            if not server_versions.objection_to(version):
                return found
        return self.own("nats-server", installers.nats_server) / "bin/nats-server"

    def pi(self) -> list[str]:
        """The command that starts pi. It names Node, which so need not be on the agent's PATH."""
        if self._pi_bin:
            named = shutil.which(Path(self._pi_bin).expanduser())
            if named is None:
                raise Failure(f"PI_BIN={self._pi_bin!r} is not a program that can be run.")
            command = self._users_pi(Path(named).absolute())
            if command is None:
                raise Failure(f"PI_BIN={self._pi_bin!r} is not pi: `--version` gave no version.")
            return command
        for found in _find("pi", *_PI_FOLDERS, *os.get_exec_path()):
            # Debian has a `pi` that prints digits.
            if command := self._users_pi(found):
                return command
        node = self.node()
        npm = next(_find("npm", str(node.parent), *os.get_exec_path()), None)

        def install(folder: Path) -> None:
            if npm is None:
                raise Failure(f"There is no npm beside {node} or on PATH.")
            installers.pi(folder, node, npm)

        folder = self.own(f"pi-{installers.PI_VERSION}", install)
        return [str(node), str((folder / "node_modules/.bin/pi").resolve())]

    def _users_pi(self, program: Path) -> list[str] | None:
        with program.open("rb") as file:
            needs_node = re.fullmatch(rb"#!\s*\S*env\s+node\s*", file.readline(100))
        command = [str(program)]
        if needs_node:
            # Not resolved: an upgrade points the link at another folder and removes the old one.
            command = [str(self.node(str(program.parent))), str(program)]
        version = self._version(command, OLDEST_PI)
        if version and version < OLDEST_PI:
            raise Failure(
                f"{program} is pi {_dotted(version)}, and pibus needs {_dotted(OLDEST_PI)} or "
                f"newer. Run `npm install -g {installers.PI_PACKAGE}`, or set PI_BIN to a newer pi."
            )
        return command if version else None

    def node(self, *first: str) -> Path:
        """A Node that can run pi, looked for in the folders `first` before PATH."""
        for found in _find("node", *first, *os.get_exec_path()):
            if self._version([str(found)], OLDEST_NODE) >= OLDEST_NODE:
                return found
        return self.own("node-24", installers.node) / "bin/node"

    def _version(self, command: list[str], oldest: Version) -> Version:
        """Empty if the program gives none.

        Asking pi takes half a second, so a good answer is kept until the file changes. One that
        is too old is asked for again: a version manager's shim stays the same through an upgrade.
        """
        file = Path(command[-1]).resolve()
        stat = file.stat()
        identity = repr((command, file, stat.st_size, stat.st_ctime_ns))
        memo = self.cache / "versions.v1" / hashlib.sha256(identity.encode()).hexdigest()[:32]
        with suppress(FileNotFoundError):
            if version := _parse(memo.read_text()):
                return version
        try:
            output = subprocess.check_output(
                [*command, "--version"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                timeout=_VERSION_SECONDS,
            )
        except (OSError, subprocess.SubprocessError):
            return ()
        version = _parse(output.decode(errors="replace"))
        if version >= oldest:
            with suppress(OSError):  # a read-only cache costs only time
                memo.parent.mkdir(parents=True, exist_ok=True)
                write_private(memo, _dotted(version).encode())
        return version

    def own(self, name: str, install: Callable[[Path], None]) -> Path:
        """The folder of pibus's copy. One without the stamp is from an install cut short."""
        folder = self.cache / name
        stamp = folder / ".installed.v1"
        if stamp.exists():
            return folder
        if self._forbidden or self._only_look:
            why = ", and --no-install forbids fetching it" * self._forbidden
            raise Failure(
                f"pibus needs {name} and found none{why}. "
                "Install it yourself, or run `pibus install`."
            )
        self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.cache / f"{name}.lock").open("w") as lock:
            print(f"Installing {name} into {folder} (once) ...", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not stamp.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    install(folder)
                except Failure as failure:
                    raise Failure(f"{name} could not be installed. {failure}") from None
                stamp.touch()
        return folder


def _find(name: str, *folders: str) -> Iterator[Path]:
    """Relative folders are left out: they would run a program from the user's project."""
    seen = set()
    for folder in folders:
        path = Path(folder, name).expanduser()
        if path.is_absolute() and shutil.which(path) and path.resolve() not in seen:
            seen.add(path.resolve())
            yield path


def _parse(text: str) -> Version:
    match = _VERSION.search(text)
    return tuple(map(int, match.groups())) if match else ()


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
