"""Where this user's Unix sockets are."""

import os
from pathlib import Path


def socket_folder() -> Path:
    """Not under TMPDIR, which differs between a service and a shell and can be too long."""
    folder = Path(f"/tmp/pibus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(0, "it is not this user's alone", str(folder))
    return folder
