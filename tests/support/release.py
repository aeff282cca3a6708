"""Release 0.1.0, taken from the repository's history and run on today's libraries."""

import subprocess
from pathlib import Path

_COMMIT = "d52d12a"
_ROOT = Path(__file__).parents[2]
_WEB = "services/gateway/web"
# The one library that only the release uses. All that it did was to write process logs.
_STRUCTLOG = """
import logging

class _Log:
    def __getattr__(self, level):
        return lambda text, **fields: getattr(logging, level)("%s %s", text, fields)

get_logger = _Log
"""
_PROCESS_LOG = "def configure(service, level): pass\n"


def unpack(folder):
    """Return the environment in which `pibus` is the release. `folder` is kept between runs."""
    if not (done := folder / "built").exists():
        archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        (folder / "runtime/structlog.py").write_text(_STRUCTLOG)
        (folder / "runtime/pibus_runtime/process_log.py").write_text(_PROCESS_LOG)
        modules = folder / _WEB / "node_modules"
        modules.unlink(missing_ok=True)
        modules.symlink_to(_ROOT / _WEB / "node_modules")
        build = ["node_modules/.bin/vite", "build", "--minify", "false"]
        subprocess.run(build, cwd=folder / _WEB, check=True)
        done.touch()
    packages = [
        *(folder / name for name in ("cli", "proto", "runtime")),
        *folder.glob("services/*"),
    ]
    return {"PYTHONPATH": ":".join(map(str, packages))}
