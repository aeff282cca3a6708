"""The tools that tests check deployments with. Run as a module, it fetches the missing ones."""

import os
import shutil
import subprocess
import sys
from functools import partial

from pibus.install.installers import from_conda_forge
from tests.support.newest_nats import newest_nats
from tests.support.programs import PROGRAMS

_FROM_DEBIAN = {"nginx": "nginx-light", "openssl": "openssl", "systemd-analyze": "systemd"}
_FROM_CONDA_FORGE = {"docker-compose": "docker-compose >=2", "kubectl": "kubernetes-client"}


def apt_install(package):
    """Only as root: nobody should be asked for a password by `make test`."""
    if os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing {package} with apt-get ...", flush=True)
        environ = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for step in (["update"], ["install", "--no-install-recommends", package]):
            subprocess.run(["apt-get", "-qq", *step], env=environ, check=False)


def tool(name):
    """The path of a tool. One from conda-forge is pibus's own copy, fetched once."""
    if spec := _FROM_CONDA_FORGE.get(name):
        return str(PROGRAMS.own(name, partial(from_conda_forge, spec)) / "bin" / name)
    found = _on_this_machine(name)
    assert found, f"This test needs {name}. On Debian: sudo apt-get install {_FROM_DEBIAN[name]}"
    return found


def _on_this_machine(name):
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


if __name__ == "__main__":
    for name, package in _FROM_DEBIAN.items():
        if not _on_this_machine(name):
            apt_install(package)
        if not _on_this_machine(name):
            print(f"Some tests need {name}: sudo apt-get install {package}", file=sys.stderr)
    for name in _FROM_CONDA_FORGE:
        tool(name)
    newest_nats()
