"""`pibus pair` and `pibus devices`."""

import asyncio
import io
import os
from datetime import datetime

import click
import msgspec
import segno

from pibus import bus_client
from pibus.errors import Failure
from pibus.inert_text import inert
from pibus_proto.api import pairing_api as api
from pibus_proto.api.methods import Empty, Method, Reply, Request
from pibus_runtime.service.settings import load

_ONLY_HERE = (
    "pibus listens on this machine only, so another device needs a tunnel to use this link. "
    "Behind a proxy or Tailscale, set PIBUS_URL to the address that devices use."
)


@click.command()
def pair() -> None:
    """Print a link and a QR code that sign one device in, once, within ten minutes."""
    pairing = _ask(api.PAIR, Empty())
    drawing = io.StringIO()
    segno.make_qr(pairing.link_at(), error="l").terminal(drawing, compact=True, border=2)
    lines = ["To pair a device, scan or open this. It works once, within ten minutes."]
    lines += [f"  {pairing.link_at(url)}" for url in pairing.remote or [pairing.local]]
    lines += [drawing.getvalue(), f"Or type the code {pairing.code} into the sign-in page."]
    click.echo("\n".join(lines if pairing.remote else [*lines, _ONLY_HERE]))


@click.group(invoke_without_command=True, subcommand_metavar="[revoke ID]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def devices(ctx: click.Context, as_json: bool) -> None:
    """List the devices that are signed in, last used first."""
    if ctx.invoked_subcommand:
        return
    found = _ask(api.DEVICES, Empty())
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    for device in found.devices:
        used = datetime.fromtimestamp(device.used_at / 1000)
        name = " ".join(inert(device.name).split())
        click.echo(f"{device.id}  last used {used:%Y-%m-%d %H:%M}  {name}")
    if not found.devices:
        click.echo("No device is signed in.", err=True)


@devices.command()
@click.argument("device", metavar="ID")
def revoke(device: str) -> None:
    """End one device's sign-in."""
    _ask(api.REVOKE, api.DeviceQuery(device))
    click.echo("The device is signed out.")


def _ask(method: Method[Request, Reply], request: Request) -> Reply:
    async def call() -> Reply:
        async with bus_client.connected(settings) as bus:
            return await bus.call(method, api.ANY_GATEWAY, request)

    settings = bus_client.with_bus(load(os.environ))
    if not settings.nats_url:
        raise Failure("pibus is not running. Start it first.")
    return asyncio.run(call())
