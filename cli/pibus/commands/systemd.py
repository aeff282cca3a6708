"""`pibus service`: pibus as a systemd user unit."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import click
import platformdirs

from pibus import options
from pibus.errors import Failure
from pibus.home import Home
from pibus.install.programs import Programs
from pibus_runtime.private_files import write_private
from pibus_runtime.service.settings import VARIABLES, Settings, load

UNIT = "pibus.service"

_ALSO_KEPT = ("PATH", "LANG", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
_AFTER_DRAIN_SECONDS = 20  # the supervisor then stops its processes in three steps


@click.group()
def service() -> None:
    """Run pibus as a systemd user service."""


@service.command()
@options.host
@options.port
@options.tls_cert
@options.tls_key
@options.cwd
@options.site
@click.option("--join", is_flag=True, help="Run `pibus join`. Needs NATS_URL.")
def install(join: bool) -> None:
    """Start pibus now and at each login, with this shell's PATH and pibus settings."""
    settings, files = load(os.environ), _UnitFiles()
    if join and not settings.nats_url:
        raise Failure("--join needs NATS_URL.")
    _systemctl("show-environment")
    if (run := Home(settings).running()) and not files.unit.exists():
        raise Failure(f"pibus is running {run.whereabouts}. Stop it first.")
    Programs(settings).pi()  # so that a download or its failure is seen here

    kept = {name: os.environ.get(name, "") for name in sorted({*VARIABLES, *_ALSO_KEPT})}
    kept["PIBUS_HOME"] = str(settings.home)
    text = _unit(settings, files, join)
    for folder in (files.unit.parent, files.captured.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Not in the unit, whose variables systemd shows to others: they may hold credentials.
    write_private(files.captured, os.fsencode(_environment_file(kept)))
    write_private(files.unit, os.fsencode(text))
    for step in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
        _systemctl(*step)
    click.echo(f"Installed {files.unit}, and started it.")
    if not join:
        click.echo("`pibus token` prints the link that signs a browser in.")
    click.echo(f"Put further variables, such as API keys, in {files.extra}.")
    click.echo("To keep it running while you are logged out: loginctl enable-linger")


@service.command()
def uninstall() -> None:
    """Stop the service and remove it. Sessions and the home stay."""
    files = _UnitFiles()
    if not files.unit.exists():
        raise Failure(f"The service is not installed: there is no {files.unit}.")
    _systemctl("disable", "--now", UNIT)
    files.unit.unlink()
    files.captured.unlink(missing_ok=True)
    _systemctl("daemon-reload")
    click.echo(f"Removed {files.unit}.")


@service.command()
def status() -> None:
    """Show the service's state and its latest log. Exits with 0 only if it runs."""
    if not _UnitFiles().unit.exists():
        raise Failure("The service is not installed. Run `pibus service install`.")
    raise SystemExit(subprocess.call([*_systemctl_command(), "--no-pager", "status", UNIT]))


class _UnitFiles:
    def __init__(self) -> None:
        config = platformdirs.user_config_path()
        self.unit = config / "systemd/user" / UNIT
        self.captured = config / "pibus/service.env"
        self.extra = config / "pibus/extra.env"


def _unit(settings: Settings, files: _UnitFiles, join: bool) -> str:
    command = f"{_word(sys.executable)} -P -m pibus{' join' * join}"
    return f"""\
[Unit]
Description=pibus, the pi coding agent in any browser

[Service]
ExecStart={command}
ExecReload=/bin/kill -USR1 $MAINPID
WorkingDirectory={_path(Path.cwd())}/
EnvironmentFile={_path(files.captured)}
EnvironmentFile=-{_path(files.extra)}
Restart=on-failure
RestartSec=5
# Only the supervisor is asked to stop: it lets runs settle, and ends the rest in order.
KillMode=mixed
TimeoutStopSec={settings.pibus_drain_timeout_ms // 1000 + _AFTER_DRAIN_SECONDS}
# A tool that the kernel kills for its memory must not take pibus with it.
OOMPolicy=continue
# Standard output has the sign-in link.
StandardOutput=null
StandardError=journal

[Install]
WantedBy=default.target
"""


def _path(path: Path | str) -> str:
    if re.search(r"[\r\n]", str(path)):
        raise Failure(f"systemd cannot name {str(path)!r}, which has a line break.")
    return str(path).replace("%", "%%")


def _word(path: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", _path(path)))


def _environment_file(variables: Mapping[str, str]) -> str:
    escaped = {name: re.sub(r'["\\$`]', r"\\\g<0>", text) for name, text in variables.items()}
    return "".join(f'{name}="{text}"\n' for name, text in escaped.items() if text)


def _systemctl_command() -> list[str]:
    if (program := shutil.which("systemctl")) is None:
        raise Failure("This machine has no systemd. Run `pibus` under its own service manager.")
    return [program, "--user"]


def _systemctl(*arguments: str) -> None:
    command = [*_systemctl_command(), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failure(f"`systemctl --user {' '.join(arguments)}` failed: {done.stderr.strip()}")
