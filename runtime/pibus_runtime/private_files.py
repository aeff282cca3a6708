"""Files that hold secrets, or that another process may read at any moment."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, data: bytes, sync: bool = False) -> None:
    """Replace the file in one step. Only its owner can read it."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
