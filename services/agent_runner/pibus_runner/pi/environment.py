"""The environment that an agent inherits: the user's, without anything of pibus."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from pibus_runtime.service.settings import VARIABLES

TAG = "PI_PROCESS_MARK"
"""Random for each pi and, by the bridge, for each run: its tools can be found after a crash."""
RUNNER = "PI_RUNNER_PID"
"""The bridge takes it out of the environment, and ends its pi if no runner follows this one."""

_HINT = "There is no editor here. Give the text in the command, as with git commit -m."
_NO_EDITOR = f"sh -c 'echo {_HINT} >&2; exit 1'"
NO_EDITORS = dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), _NO_EDITOR)
"""An agent's commands have no terminal, so an editor would wait for ever."""

# `make run` would turn every make that the agent runs into a sub-make of its own.
_MAKE = {"MAKEFLAGS", "MAKELEVEL", "MFLAGS", "MAKEOVERRIDES", "MAKE_TERMOUT", "MAKE_TERMERR"}


def for_agent(environ: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in environ.items()
        if name not in VARIABLES and name not in _MAKE and not name.startswith("PIBUS_")
    }
    if sys.prefix != sys.base_prefix:
        ours = Path(sys.prefix).resolve()
        folders = kept.get("PATH", os.defpath).split(os.pathsep)
        kept["PATH"] = os.pathsep.join(f for f in folders if Path(f).resolve() != ours / "bin")
        if Path(kept.get("VIRTUAL_ENV", "/")).resolve() == ours:
            del kept["VIRTUAL_ENV"]
            kept.pop("VIRTUAL_ENV_PROMPT", None)
    return kept
