"""The `pibus` command. Without a subcommand, it runs everything."""

from pkgutil import resolve_name
from typing import Any

import click

from pibus import options
from pibus.errors import Failure
from pibus_proto.errors import Refusal
from pibus_runtime.service import process_log
from pibus_runtime.service.settings import SettingError

COMMANDS = {
    "compactor": "pibus.commands.services:compactor",
    "devices": "pibus.commands.devices:devices",
    "diagnostics": "pibus.commands.diagnostics:diagnostics",
    "doctor": "pibus.commands.doctor:doctor",
    "gateway": "pibus.commands.services:gateway",
    "indexer": "pibus.commands.services:indexer",
    "install": "pibus.commands.programs:install",
    "join": "pibus.commands.join:join",
    "link": "pibus.commands.link:link",
    "nats-url": "pibus.commands.watch:nats_url",
    "pair": "pibus.commands.devices:pair",
    "pi": "pibus.commands.programs:pi",
    "restart": "pibus.commands.restart:restart",
    "run": "pibus.commands.run:run",
    "runner": "pibus.commands.services:runner",
    "search": "pibus.commands.sessions:search",
    "service": "pibus.commands.systemd:service",
    "sessions": "pibus.commands.sessions:sessions",
    "status": "pibus.commands.status:status",
    "tail": "pibus.commands.watch:tail",
    "token": "pibus.commands.token:token",
}
"""Each is a click command, imported only when it is used."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object[:80]!a} is not {error.encoding} text."
            ) from None
        except (Failure, Refusal, SettingError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_LazyGroup, invoke_without_command=True, subcommand_metavar="[COMMAND]")
@options.host
@options.port
@options.tls_cert
@options.tls_key
@options.cwd
@options.no_install
@click.version_option(package_name="pibus", message="pibus %(version)s")
@click.help_option("-h", "--help")
@click.pass_context
def main(ctx: click.Context) -> None:
    """The pi coding agent in any browser.

    Without a command, runs everything in the foreground and prints the address to open.
    """
    process_log.configure("cli", "error")
    if ctx.invoked_subcommand is None:
        from pibus.commands.start import start

        start()
