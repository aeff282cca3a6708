"""Prints the folder of the newest nats-server there is, which it fetches once."""

import subprocess
from pathlib import Path

from pibus.errors import Failure
from pibus.install.installers import from_conda_forge, from_debian
from tests.support.programs import PROGRAMS


def _install(folder: Path):
    try:
        from_conda_forge("nats-server >=2.12", folder)
    except Failure:
        listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
        mirrors = subprocess.check_output(listing, text=True).split()
        mirror = next(address for address in mirrors if address.endswith("/debian/"))
        sources = folder / "unstable.list"
        sources.write_text(f"deb {mirror} unstable main\n")
        only = f"Dir::Etc::SourceList={sources}", "Dir::Etc::SourceParts=-"
        from_debian("nats-server", folder, *only)


if __name__ == "__main__":
    print(PROGRAMS.own("nats-server-newest", _install) / "bin")
