"""Files that hold secrets, or that another process may read at any moment."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def write_private(
    path: Path, data: bytes, sync: bool = False, like: os.stat_result | None = None
) -> None:
    """Replace the file in one step. Only its owner can read it, unless it is `like` another."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            if like:
                with suppress(PermissionError):  # only root can give a file away
                    os.fchown(handle, like.st_uid, like.st_gid)
                os.fchmod(handle, like.st_mode)
            if sync:
                file.flush()
                os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
