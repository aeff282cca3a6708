"""pi's `sessionDir`: the folder that a pi in a terminal uses in place of its usual one."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pibus_runtime.site.checkouts import trust_order


def agent_folder(environ: Mapping[str, str] = os.environ) -> Path:
    """Where pi keeps its settings and credentials."""
    return Path(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def session_dir(project: Path | None = None) -> str:
    """As it is written, so maybe relative to the project, or empty.

    A project's own setting counts once the project is trusted: it decides which files are served.
    """
    choices = [os.environ.get("PI_CODING_AGENT_SESSION_DIR")]
    users = _read(agent_folder() / "settings.json")
    if project and (own := _read(project / ".pi/settings.json").get("sessionDir")):
        decisions = _read(agent_folder() / "trust.json")
        nearest = (decisions.get(str(folder)) for folder in trust_order(project))
        default = users.get("defaultProjectTrust") == "always"
        if next((each for each in nearest if isinstance(each, bool)), default):
            choices.append(own)
    choices.append(users.get("sessionDir"))
    return next((each for each in choices if each and isinstance(each, str)), "")


def _read(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}  # pi, too, goes on with its defaults, and reports the file itself.
    return values if isinstance(values, dict) else {}
