"""One service on its own, against NATS_URL."""

import os

import click

from pibus import options
from pibus.install.programs import Programs
from pibus.supervise import service
from pibus.supervise.ports import gateway_port
from pibus_runtime.service.settings import SettingError, load


@click.command()
@options.host
@options.port
@options.tls_cert
@options.tls_key
def gateway() -> None:
    """Run only a gateway. Needs NATS_URL and AUTH_TOKEN."""
    settings = load(os.environ)
    if not settings.auth_token:
        raise SettingError("AUTH_TOKEN is not set, and a gateway started on its own needs it")
    gateway_port(settings.host, settings.port)
    service.run("gateway", settings, [])


@click.command()
@options.cwd
@options.no_install
def runner() -> None:
    """Run only an agent runner. Needs NATS_URL."""
    settings = load(os.environ)
    service.run("runner", settings, Programs(settings).pi() if settings.nats_url else [])


@click.command()
@options.cwd
def indexer() -> None:
    """Run only an indexer. Needs NATS_URL."""
    service.run("indexer", load(os.environ), [])


@click.command()
def compactor() -> None:
    """Run only a compactor. Needs NATS_URL."""
    service.run("compactor", load(os.environ), [])
