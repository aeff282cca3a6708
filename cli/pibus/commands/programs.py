"""Commands about the programs that pibus runs."""

import os
import shlex
import signal

import click

from pibus.install.programs import Programs
from pibus_runner.link import install as link
from pibus_runtime.service.settings import load


@click.command()
@click.option("--node", is_flag=True, help="Fetch only Node, and print its path.")
def install(node: bool) -> None:
    """Fetch any missing program now, and show which are used."""
    programs = Programs(load(os.environ))
    if node:
        click.echo(programs.node())
        return
    click.echo(f"nats-server: {programs.nats_server()}")
    click.echo(f"pi: {shlex.join(programs.pi())}")


class _Verbatim(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command(cls=_Verbatim)
def pi(arguments: list[str]) -> None:
    """Run pibus's pi in this terminal, linked to the bus."""
    command = Programs(load(os.environ)).pi()
    if not link.status().installed and not link.PI_COMMANDS.intersection(arguments[:1]):
        command += ["-e", str(link.LOADER)]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(command[0], [*command, *arguments])
