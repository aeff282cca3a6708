"""Fetching programs into a folder of their own, without root."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pibus.errors import Failure

PI_PACKAGE = "@earendil-works/pi-coding-agent"
PI_VERSION = "1.11.0"

_NOT_OFFERED = 3
_BY_HAND = (
    "Run `brew install nats-server`."
    if sys.platform == "darwin"
    else "Install your system's nats-server package, or put the program on PATH from "
    "https://github.com/nats-io/nats-server/releases."
)


def node(folder: Path) -> None:
    from_conda_forge("nodejs 24.*", folder)


def nats_server(folder: Path) -> None:
    try:
        from_conda_forge("nats-server >=2.11", folder)
    except Failure as failure:
        if not (shutil.which("apt-get") and shutil.which("dpkg")):
            raise Failure(f"{failure} {_BY_HAND}") from None
        print(f"  {failure} Taking Debian's package.", file=sys.stderr)
        from_debian("nats-server", folder)


def pi(folder: Path, node: Path, npm: Path) -> None:
    # npm's first line looks for `node` on PATH.
    path = os.pathsep.join([str(node.parent), os.environ.get("PATH", os.defpath)])
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    package = f"{PI_PACKAGE}@{PI_VERSION}"
    install = [str(npm), "install", "--prefix", str(folder), "--ignore-scripts", "--save-exact"]
    _run([*install, *quiet, package], folder, PATH=path)


def from_conda_forge(spec: str, folder: Path) -> None:
    # In a process of its own, or the solver's memory would stay with the supervisor.
    command = [sys.executable, "-P", "-m", __name__, spec, str(folder)]
    code = subprocess.run(command, stdout=sys.stderr, check=False).returncode
    if code == _NOT_OFFERED:
        raise Failure(f"conda-forge offers no {spec} for this machine.")
    if code:
        raise Failure(f"The download of {spec} from conda-forge failed.")


def from_debian(package: str, folder: Path, *apt_options: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        options = [
            f"Dir::State::Lists={work}/lists",
            f"Dir::Cache={work}",
            "APT::Sandbox::User=root",
            *apt_options,
        ]
        apt = ["apt-get", "-qq", *(f"-o={option}" for option in options)]
        _run([*apt, "update"], work)
        _run([*apt, "download", package], work)
        _run(["dpkg", "-x", str(next(work.glob("*.deb"))), "unpacked"], work)
        (folder / "bin").mkdir(exist_ok=True)
        shutil.move(next(work.glob(f"unpacked/usr/*bin/{package}")), folder / "bin")


def _run(command: list[str], folder: Path, **environ: str) -> None:
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environ, stdout=sys.stderr, check=False
    )
    if done.returncode:
        raise Failure(f"{Path(command[0]).name} ended with code {done.returncode}.")


async def _solve_and_install(spec: str, folder: Path) -> int:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        try:
            records = await rattler.solve(
                ["conda-forge"],
                [spec],
                gateway=rattler.Gateway(cache_dir=Path(downloads)),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, folder, cache_dir=Path(downloads))
        except SolverError:
            return _NOT_OFFERED
        except (GatewayError, InstallerError) as error:
            print(f"  {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    import asyncio

    status = asyncio.run(_solve_and_install(sys.argv[1], Path(sys.argv[2])))
    sys.stderr.flush()
    os._exit(status)  # rattler's threads can crash an interpreter that shuts down under them
