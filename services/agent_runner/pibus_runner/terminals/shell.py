"""Which shell a terminal runs, and in what environment."""

import os
import pwd
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pibus_runner.link import install as link
from pibus_runner.pi.environment import for_agent
from pibus_runtime.private_files import write_private

_OF_ANOTHER_TERMINAL = (
    *("COLUMNS", "LINES", "TERM_PROGRAM", "TERM_SESSION_ID", "TERMCAP", "TMUX", "STY"),
    *("KITTY_", "ITERM_", "WEZTERM_", "GHOSTTY_", "VSCODE_", "VTE_", "WT_SESSION"),
)


def users_shell(environ: Mapping[str, str]) -> str:
    named = [environ.get("SHELL", "")]
    with suppress(KeyError):  # a container's user may have no entry
        named.append(pwd.getpwuid(os.getuid()).pw_shell)
    usable = (name for name in (*named, "bash") if Path(name).name not in ("nologin", "false"))
    return next(filter(None, map(shutil.which, usable)), "/bin/sh")


def for_terminal(environ: Mapping[str, str], programs: Path) -> dict[str, str]:
    kept = {k: v for k, v in for_agent(environ).items() if not k.startswith(_OF_ANOTHER_TERMINAL)}
    if not any(map(kept.get, ("LC_ALL", "LC_CTYPE", "LANG"))):
        kept["LANG"] = "C.UTF-8"
    path = f"{programs}{os.pathsep}{kept.get('PATH', os.defpath)}"
    return kept | {"PATH": path, "TERM": "xterm-256color", "COLORTERM": "truecolor"}


def provide_pi(programs: Path, pi: list[str]) -> None:
    """Make `pi` in a terminal what `pibus pi` is elsewhere."""
    command, installed = shlex.join(pi), shlex.quote(link.status().folder)
    script = f"""#!/bin/sh
case "$1" in {"|".join(sorted(link.PI_COMMANDS))}) exec {command} "$@" ;; esac
[ -d {installed} ] || set -- -e {shlex.quote(str(link.LOADER))} "$@"
exec {command} "$@"
"""
    programs.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(programs / "pi", os.fsencode(script))
    (programs / "pi").chmod(0o700)
