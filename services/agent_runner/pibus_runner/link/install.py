"""The link in pi's folder, where every interactive pi loads it.

It is a copy, so that it works wherever pibus is installed next. Each runner brings it up to date.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pibus_proto.api.link_api import LinkStatus
from pibus_proto.errors import Refusal
from pibus_runner.pi.bridging import EXTENSION
from pibus_runner.pi.environment import for_agent
from pibus_runtime.site.store import agent_folder

LOADER = Path(__file__).with_name("loader.ts")
PI_COMMANDS = {"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"}
"""As pi's first argument these start no session, and take no extension."""

_THIS_PIBUS = (sys.executable, "-P", "-m", "pibus")
_NOTE = "installed.v1"
"""Has a line for each folder above that was made for the link."""


def _folder() -> Path:
    return agent_folder() / "extensions" / "pibus-link"


def status() -> LinkStatus:
    installed, path = (_folder() / _NOTE).exists(), for_agent(os.environ).get("PATH")
    command = ["pibus", "pi"] if shutil.which("pibus", path=path) else [*_THIS_PIBUS, "pi"]
    is_plain = installed and shutil.which("pi", path=path)
    return LinkStatus(installed, str(_folder()), ["pi"] if is_plain else command)


def install() -> LinkStatus:
    folder = _folder()
    if status().installed:
        made = (folder / _NOTE).read_bytes()
    elif os.path.lexists(folder):
        raise Refusal("conflict", f"{folder} is there already, and is not pibus's link.")
    else:
        made = b"\n" * sum(not parent.exists() for parent in folder.parents)
    wanted = _files() | {Path(_NOTE): made}
    present = [path for path in folder.rglob("*") if path.is_file()]
    if {path.relative_to(folder): path.read_bytes() for path in present} != wanted:
        _replace(folder, wanted)
    return status()


def uninstall() -> LinkStatus:
    folder = _folder()
    if status().installed:
        made = (folder / _NOTE).read_bytes().count(b"\n")
        shutil.rmtree(folder)
        with suppress(OSError):  # it has other things by now
            for parent in folder.parents[:made]:
                parent.rmdir()
    return status()


def refresh() -> None:
    if status().installed:
        install()


def _files() -> dict[Path, bytes]:
    bridge = EXTENSION.parent
    loader = LOADER.read_bytes().replace(b"../pi/bridge/", b"./bridge/")
    sources = {Path("bridge", p.relative_to(bridge)): p.read_bytes() for p in bridge.rglob("*.ts")}
    return sources | {Path("index.ts"): loader}


def _replace(folder: Path, files: dict[Path, bytes]) -> None:
    """A pi that starts meanwhile finds the whole of one version, or none."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        new = Path(scratch, "new")
        for name, content in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        with suppress(FileNotFoundError):
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
