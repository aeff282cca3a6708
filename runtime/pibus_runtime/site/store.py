"""pi's session store on this disk: where it is, and which paths belong to it."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pibus_proto import subjects
from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_runtime.service.settings import SettingError, Settings
from pibus_runtime.site.identity import site_id


def agent_folder(environ: Mapping[str, str] = os.environ) -> Path:
    """Where pi keeps its settings and credentials."""
    return Path(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def resolve(path: str) -> Path:
    """The one spelling of a path that a user typed: `~` expanded, links followed."""
    try:
        return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (keeps `~nobody`)
    except ValueError as error:
        raise Refusal("bad_request", f"That is not a path: {error}.") from None


def written_since(file: str, at: int) -> bool:
    """`at` is in milliseconds."""
    try:
        return Path(file).stat().st_mtime * 1000 > at
    except FileNotFoundError:
        return False


class SessionStore:
    """Session files lie in `root` or in a folder directly inside it."""

    def __init__(self, settings: Settings) -> None:
        chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR") or _configured_folder()
        if not chosen.startswith(("/", "~")):
            chosen = ""  # to pi it means a folder in each project, which is no one store
        # Given a folder of its own, pi keeps every project's files directly in it.
        self._flat = bool(chosen) and not settings.pi_sessions_dir
        self.root = resolve(settings.pi_sessions_dir or chosen or str(agent_folder() / "sessions"))
        self.default_cwd = resolve(settings.pibus_cwd or ".")
        self.own = self.root / ".pibus"
        """What pibus keeps beside the sessions: the site's id, locks and the trash."""
        self.uploads = self.own / "uploads.v1"
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.own.mkdir(mode=0o700, exist_ok=True)
            self.site = settings.pibus_site or site_id(self.own, settings.home)
        except OSError as error:
            raise SettingError(f"PI_SESSIONS_DIR: {self.root} cannot be used: {error}") from None

    def session_file(self, file: str) -> Path:
        """Resolve a client's path, which need not exist, and refuse one outside the store."""
        path = resolve(file)
        if self.root not in (path.parent, path.parent.parent) or path.parent == self.own:
            raise Refusal("forbidden", "That file is outside the session store.", "outside_store")
        if path.suffix != ".jsonl":
            raise Refusal("bad_request", "A session file's name ends in .jsonl.")
        return path

    def project(self, cwd: str) -> Path:
        """Resolve a project's folder, which need not exist. Empty means the default project."""
        return resolve(cwd) if cwd else self.default_cwd

    def existing_project(self, cwd: str) -> Path:
        path = self.project(cwd)
        if not os.path.isdir(path):  # noqa: PTH112 (false, not an error, for a name too long)
            problem = "is not a folder" if os.path.lexists(path) else "does not exist"
            raise Refusal("not_found", f"{path} {problem}.", "no_folder", path)
        return path

    def folder_for(self, cwd: Path) -> Path:
        """Where terminal pi looks for this project's sessions."""
        if self._flat:
            return self.root
        return self.root / "--{}--".format(re.sub(r"[/\\:]", "-", str(cwd).removeprefix("/")))

    def key(self, file: Path) -> str:
        return subjects.session_key(self.site, str(file))

    def ref(self, file: Path, cwd: Path) -> SessionRef:
        return SessionRef(self.site, self.key(file), str(file), str(cwd))


def _configured_folder() -> str:
    try:
        folder = json.loads((agent_folder() / "settings.json").read_bytes()).get("sessionDir")
    except (OSError, ValueError, AttributeError):
        return ""  # pi, too, goes on with its defaults, and reports the file itself.
    return folder if isinstance(folder, str) else ""
