"""pi's session store on this disk: where it is, and which paths belong to it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pibus_proto import subjects
from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_runtime.service.settings import SettingError, Settings
from pibus_runtime.site.identity import site_id
from pibus_runtime.site.session_dir import agent_folder as agent_folder
from pibus_runtime.site.session_dir import session_dir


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
    """Session files lie in `root`, in a folder directly inside it, or in an outside folder.

    Those of a session's subagents lie at any depth in the folder that has the name of its file.
    """

    def __init__(self, settings: Settings) -> None:
        self._follows_pi = not settings.pi_sessions_dir
        chosen = session_dir()
        if not chosen.startswith(("/", "~")):
            chosen = ""  # to pi it means a folder in each project, which is no one store
        self.root = resolve(settings.pi_sessions_dir or chosen or str(agent_folder() / "sessions"))
        self.default_cwd = resolve(settings.pibus_cwd or ".")
        self.own = self.root / ".pibus"
        """What pibus keeps beside the sessions: the site's id, locks and the trash."""
        self.uploads = self.own / "uploads.v1"
        self.snapshots = self.own / "snapshots.v1"
        self._noted_folders = self.own / "folders.v1"
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.own.mkdir(mode=0o700, exist_ok=True)
            self.site = settings.pibus_site or site_id(self.own, settings.home)
        except OSError as error:
            raise SettingError(f"PI_SESSIONS_DIR: {self.root} cannot be used: {error}") from None

    def session_file(self, file: str) -> Path:
        """Resolve a client's path, which need not exist, and refuse one outside the store."""
        path = resolve(file)
        if not (self._is_sessions_folder(path.parent) or self.parent_of(str(path))):
            raise Refusal("forbidden", "That file is outside the session store.", "outside_store")
        if path.suffix != ".jsonl":
            raise Refusal("bad_request", "A session file's name ends in .jsonl.")
        return path

    def parent_of(self, path: str) -> str | None:
        """The session whose subagents' folder has this resolved path in it, or is it."""
        folder = path.rpartition("/")[0]
        if path.endswith(".jsonl") and folder.rpartition("/")[0] == str(self.root):
            return None  # as for nearly all files, and so without a look at the disk
        for each in (Path(path), *Path(path).parents):
            parent = f"{each}.jsonl"
            if os.path.isfile(parent) and self._is_sessions_folder(each.parent):  # noqa: PTH113
                return parent
        return None

    def _is_sessions_folder(self, folder: Path) -> bool:
        is_inside = self.root in (folder, folder.parent) and folder != self.own
        return is_inside or str(folder) in self.outside_folders()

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
        """Where terminal pi looks for this project's sessions. From now on it is in the store."""
        if not (self._follows_pi and (chosen := session_dir(cwd))):
            name = re.sub(r"[/\\:]", "-", str(cwd).removeprefix("/"))
            return resolve(str(self.root / f"--{name}--"))
        folder = resolve(chosen if chosen.startswith("~") else str(cwd / chosen))
        if self.root not in (folder, folder.parent):
            note, path = self._noted_folders / subjects.token(str(folder)), os.fsencode(folder)
            if not note.exists() or note.read_bytes() != path:
                note.parent.mkdir(exist_ok=True)
                note.write_bytes(path)
        return folder

    def outside_folders(self) -> set[str]:
        """Those that a project's folder in the root is a link to, or that `sessionDir` names."""
        found: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self.root) as entries:
            links = (e for e in entries if e.is_symlink() and re.fullmatch("--.*--", e.name))
            found.update(os.path.realpath(link) for link in links)
        for note in self._noted_folders.glob("*"):
            if subjects.token(folder := os.fsdecode(note.read_bytes())) == note.name:  # else torn
                found.add(folder)
        return found - {str(self.own), str(self.root)}

    def key(self, file: Path) -> str:
        return subjects.session_key(self.site, str(file))

    def ref(self, file: Path, cwd: Path) -> SessionRef:
        return SessionRef(self.site, self.key(file), str(file), str(cwd))
