"""Reading a project's files without leaving it, and the few things that pibus puts on the disk."""

import os
import shutil
import stat
import threading
import time
from base64 import b64encode
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path

from pibus_proto.api.workspace_api import (
    FileContent,
    FolderEntry,
    FolderListing,
    SavedPath,
    SavedText,
)
from pibus_proto.errors import Refusal
from pibus_runner.projects import texts
from pibus_runtime.site.store import agent_folder, resolve

TEXT_BYTES = 2**20
TEMPORARY = ".pibus-writing"
_IMAGE_BYTES = 10 * 2**20
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_ENTRIES = 5000
_SORTED_ENTRIES = 100_000
_NAME_BYTES = 255
_UPLOAD_SECONDS = 30 * 86_400

_saving = threading.Lock()


def printable(name: str) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return os.fsencode(name).decode(errors="replace")


def inside(project: Path, path: str) -> Path:
    """Resolve a path of the project, links included, and refuse one that leads out of it."""
    found = resolve(str(project / path))
    if not found.is_relative_to(project):
        raise Refusal("forbidden", f"{path} leads out of the project.", "outside_project", path)
    # A project can be the home folder, and a saved key is never shown again.
    if found == resolve(str(agent_folder() / "auth.json")):
        raise Refusal("forbidden", "pi's credentials are not shown.", "credentials")
    return found


def read(project: Path, path: str) -> FileContent:
    found = inside(project, path)
    status = found.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal(
            "bad_request",
            f"{path or project} is not a regular file.",
            "not_a_file",
            path or project,
        )
    size, image = status.st_size, _IMAGES.get(found.suffix.lower())
    # It may have become a link or a pipe since it was checked.
    flags = os.O_NOFOLLOW | os.O_NONBLOCK
    with open(found, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
        if image and size <= _IMAGE_BYTES:
            data = b64encode(file.read(_IMAGE_BYTES)).decode()
            return FileContent("image", f"data:image/{image};base64,{data}", size, False)
        start = file.read(TEXT_BYTES)
    return content_of(start, size)


def content_of(start: bytes, size: int) -> FileContent:
    if size <= TEXT_BYTES and (text := texts.decode(start)):
        return FileContent("text", text.content, size, False, texts.version_of(start))
    if b"\0" in start:
        return FileContent("binary", "", size, False)
    return FileContent("text", start.decode("utf-8-sig", "replace"), size, size > TEXT_BYTES)


def save(project: Path, saved: SavedText) -> FileContent:
    found = inside(project, saved.path)
    if ".git" in found.relative_to(project).parts:
        raise Refusal("forbidden", "git's own files are not edited here.", "read_only", saved.path)
    with _saving:
        if not (version := read(project, saved.path).version):
            cause = f"{saved.path} is no text of at most {TEXT_BYTES // 2**20} MiB."
            raise Refusal("conflict", cause, "not_a_file", saved.path)
        if not os.access(found, os.W_OK):
            raise Refusal("forbidden", f"{saved.path} is read-only.", "read_only", saved.path)
        old = found.read_bytes()
        text = texts.decode(old)
        if text is None or texts.version_of(old) != (version if saved.force else saved.version):
            cause = f"{saved.path} has changed since it was opened, so it was not saved."
            raise Refusal("conflict", cause, "changed_since", saved.path)
        data, status = text.with_content(saved.content), found.stat()
        if len(data) > TEXT_BYTES:
            raise Refusal("too_large", f"A text of over {TEXT_BYTES // 2**20} MiB is not saved.")
        if status.st_nlink > 1 or status.st_uid != os.geteuid():
            found.write_bytes(data)  # a new file would lose its other names or its owner
        else:
            replace(found, data, status.st_mode)
    return content_of(data, len(data))


def replace(file: Path, data: bytes, mode: int) -> None:
    """A crash leaves the file whole, as it was or as it is to be."""
    temporary = file.with_name(TEMPORARY)
    temporary.unlink(missing_ok=True)
    try:
        if stat.S_ISLNK(mode):
            temporary.symlink_to(os.fsdecode(data))
        else:
            temporary.touch(0o600, exist_ok=False)
            temporary.write_bytes(data)
            temporary.chmod(stat.S_IMODE(mode))
        temporary.replace(file)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise


def listing(project: Path, path: str) -> FolderListing:
    return _listing(inside(project, path), only_folders=False)


def subfolders(folder: Path) -> FolderListing:
    return _listing(folder, only_folders=True)


def _listing(folder: Path, only_folders: bool) -> FolderListing:
    with os.scandir(folder) as scan:
        # Unlike the entry's own method, `isdir` does not fail on a loop of links.
        every = (FolderEntry(printable(e.name), os.path.isdir(e)) for e in scan)  # noqa: PTH112
        shown = (e for e in every if e.name != ".git" and (e.is_folder or not only_folders))
        entries = list(islice(shown, _SORTED_ENTRIES))
    entries.sort(key=lambda entry: (not entry.is_folder, entry.name.casefold()))
    return FolderListing(printable(str(folder)), entries[:_ENTRIES], len(entries) > _ENTRIES)


def _checked(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise Refusal(
            "bad_request",
            f"{name!r} cannot be the name of a file or folder.",
            "bad_file_name",
            name,
        )
    return name


def mkdir(parent: Path, name: str) -> SavedPath:
    folder = parent / _checked(name)
    folder.mkdir()
    return SavedPath(str(folder))


def keep(uploads: Path, name: str, data: bytes) -> SavedPath:
    """Save an attachment where the agent can read it and git does not see it."""
    # Other systems count a name's length in characters. Its end has the extension.
    name = _checked(name).encode()[-_NAME_BYTES:].decode(errors="ignore")
    file = uploads / blake2b(data, digest_size=8).hexdigest() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    file.parent.touch()
    for other in uploads.iterdir():
        with suppress(FileNotFoundError):  # another runner is pruning too
            if other.is_dir() and other.stat().st_mtime < time.time() - _UPLOAD_SECONDS:
                shutil.rmtree(other)
    return SavedPath(str(file))
