"""Where terminals find a runner. `bridge/link/socket.ts` looks there."""

import os
import socket
from hashlib import sha256
from pathlib import Path

from pibus_runner.socket_folder import socket_folder
from pibus_runtime.site.store import agent_folder


def socket_path(runner: str) -> Path:
    folder = socket_folder()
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
