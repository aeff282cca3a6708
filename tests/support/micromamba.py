"""Large programs from conda-forge, for the make targets that are not part of `.ci/run`."""

import shutil
import subprocess
from pathlib import Path

_MISSING = """This needs micromamba on PATH, to fetch {spec} from conda-forge. To get it:
  macOS:  brew install micromamba
  Linux:  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"""


def create(spec: str, folder: Path, *options: str):
    """Make the empty `folder` an environment with the newest version that fits `spec`."""
    if not shutil.which("micromamba"):
        raise SystemExit(_MISSING.format(spec=spec))
    folder.rmdir()  # micromamba refuses a folder that it has not made
    options = ["--override-channels", "--channel", "conda-forge", *options]
    command = ["micromamba", "create", "--quiet", "--yes", "--prefix", folder, *options, spec]
    subprocess.run(command, check=True)
