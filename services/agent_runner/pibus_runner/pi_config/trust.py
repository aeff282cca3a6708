"""Project trust, decided and stored as pi does it. A worktree has that of its checkout."""

import os
from contextlib import suppress
from pathlib import Path

from pibus_proto.api.workspace_api import Trust
from pibus_proto.errors import Refusal
from pibus_runner.pi_config.pi_files import JsonFile, locked
from pibus_runtime.site.checkouts import in_checkout, trust_order
from pibus_runtime.site.store import agent_folder

_PROTECTED = (
    "extensions",
    "settings.json",
    "mcp.json",
    "skills",
    "prompts",
    "themes",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
)


def state(project: Path) -> Trust:
    folders = [project, *project.parents]
    home = Path.home().resolve()  # whose skills are the user's own
    protected = [project / ".pi" / name for name in _PROTECTED]
    protected += [folder / ".agents" / "skills" for folder in folders if folder != home]
    present = filter(os.path.exists, protected)  # unlike Path's, false where it may not look
    resources = [os.path.relpath(path, project) for path in present]
    # Without the lock: a pi that starts gives up on it after a fifth of a second.
    decisions = JsonFile(agent_folder() / "trust.json").data
    for folder in map(str, trust_order(project)):
        if isinstance(decision := decisions.get(folder), bool):
            return Trust(str(project), resources, decision, True, folder)
    default = _default()
    trusted = default == "always" or not resources
    return Trust(str(project), resources, trusted, default in ("always", "never"), None)


def pi_options(project: Path) -> list[str]:
    """pi knows nothing of worktrees, so there it is told what has been decided."""
    with suppress(Refusal):  # pi reports a trust.json that cannot be read
        if in_checkout(project) != project and (now := state(project)).decided_for:
            return ["--approve" if now.trusted else "--no-approve"]
    return []


def decide(project: Path, trusted: bool) -> None:
    shared = in_checkout(project)
    with locked(path := agent_folder() / "trust.json"):
        file = JsonFile(path)
        # A terminal's pi can have saved one for the worktree itself.
        decided = {str(shared), *({str(project)} & file.data.keys())}
        file.data = dict(sorted((file.data | dict.fromkeys(decided, trusted)).items()))
        file.save()


def _default() -> object:
    try:
        return JsonFile(agent_folder() / "settings.json").data.get("defaultProjectTrust")
    except Refusal:
        return None  # pi, too, goes on with its defaults.
