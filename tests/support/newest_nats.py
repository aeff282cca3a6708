"""The newest nats-server there is, fetched once. Run as a module, it prints the folder."""

import os
import subprocess
import sys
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
        from_debian("nats-server", folder, *only, "Acquire::Retries=5")


def newest_nats():
    return PROGRAMS.own("nats-server-newest", _install) / "bin/nats-server"


if __name__ == "__main__":
    # pibus passes over a server that it cannot use, and the tests would then run on another.
    program = newest_nats()
    os.environ["PATH"] = str(program.parent)
    assert PROGRAMS.nats_server() == program, f"pibus cannot use {program}"
    subprocess.run([program, "--version"], stdout=sys.stderr, check=True)
    print(program.parent)
