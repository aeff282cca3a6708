"""Flags that several commands share. A flag sets its variable, so one reader checks both."""

import os
from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., None]


def _setting(flag: str, variable: str, text: str, **more: Any) -> Callable[[_Command], _Command]:
    def export(_: click.Context, __: click.Parameter, value: str | bool | None) -> None:
        if value:
            os.environ[variable] = "1" if value is True else value

    return click.option(flag, callback=export, expose_value=False, help=text, **more)


host = _setting("--host", "HOST", "Where to listen.  [default: 127.0.0.1]", metavar="H")
port = _setting("--port", "PORT", "The port to listen on.  [default: 3000]", metavar="P")
tls_cert = _setting("--tls-cert", "PIBUS_TLS_CERT", "Serve https with this.", metavar="FILE")
tls_key = _setting("--tls-key", "PIBUS_TLS_KEY", "The certificate's key.", metavar="FILE")
cwd = _setting("--cwd", "PIBUS_CWD", "The default project.  [default: this folder]", metavar="DIR")
site = _setting("--site", "PIBUS_SITE", "This machine's name in the page.", metavar="NAME")
no_install = _setting(
    "--no-install", "PIBUS_NO_INSTALL", "Fail instead of installing a program.", is_flag=True
)
