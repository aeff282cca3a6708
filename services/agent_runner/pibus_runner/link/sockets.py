"""Where terminals find a runner. `bridge/link/socket.ts` looks there."""

import os
import socket
from hashlib import sha256
from pathlib import Path

from pibus_runtime.site.store import agent_folder


def socket_path(runner: str) -> Path:
    """Not under TMPDIR, which differs between a service and a shell and can be too long."""
    folder = Path(f"/tmp/pibus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(0, "it is not this user's alone", str(folder))
    prefix = sha256(os.fsencode(agent_folder().resolve())).hexdigest()[:16]
    for other in folder.glob("*.sock"):
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(other))
            except ConnectionRefusedError:
                other.unlink(missing_ok=True)  # its runner was killed
            except OSError:
                continue
    return folder / f"{prefix}.{runner}.sock"
