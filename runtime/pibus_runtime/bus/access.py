"""What it takes to be let in by an outside NATS server: addresses, credentials and TLS."""

import re
import ssl
from pathlib import Path
from typing import Any

from nats.aio.client import RawCredentials

from pibus_runtime.service.settings import SettingError, Settings

_ADDRESS = re.compile(r"((nats|tls)://)?([^@/?#\s]+@)?([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?/?")
_CREDENTIALS = re.compile(
    r"BEGIN NATS USER JWT.*\s+([\w.-]+)\s(?s:.*)BEGIN USER NKEY SEED.*\s+(SU[A-Z2-7]{56})\b"
)


def connection_options(settings: Settings) -> dict[str, Any]:
    """For nats-py's `connect`. No error repeats an address: it may hold a password."""
    if not all(map(_ADDRESS.fullmatch, settings.nats_url)):
        raise SettingError(
            "NATS_URL is not a list of addresses such as nats://TOKEN@HOST:4222 or tls://HOST. "
            "A token or password in it cannot have a space or any of , / ? # @"
        )
    options: dict[str, Any] = {"servers": list(settings.nats_url)}
    if settings.nats_creds:
        options["user_credentials"] = _credentials(Path(settings.nats_creds).expanduser())
    if settings.nats_ca or settings.nats_cert or settings.nats_key:
        options["tls"] = _tls(settings)
    return options


def _credentials(path: Path) -> RawCredentials:
    # nats-py's own reader never returns from a file without a JWT, and misreads CRLF.
    try:
        found = _CREDENTIALS.search(path.read_text("utf-8", "replace"))
    except OSError as error:
        raise SettingError(f"NATS_CREDS: {path} cannot be read: {error.strerror}") from None
    if found is None:
        raise SettingError(f"NATS_CREDS: {path} does not hold a user's JWT and seed")
    return RawCredentials(f"BEGIN NATS USER JWT\n{found[1]}\nBEGIN USER NKEY SEED\n{found[2]}\n")


def _tls(settings: Settings) -> ssl.SSLContext:
    named = (settings.nats_ca, settings.nats_cert, settings.nats_key)
    authority, certificate, key = (Path(name).expanduser() if name else None for name in named)
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise SettingError(f"NATS_CA: {authority} cannot be used: {error.strerror}") from None
    if certificate is not None:
        try:
            context.load_cert_chain(certificate, key, password="")  # never ask the terminal
        except OSError as error:
            raise SettingError(f"NATS_CERT and NATS_KEY cannot be used: {error.strerror}") from None
    elif key is not None:
        raise SettingError("NATS_KEY is set without NATS_CERT")
    return context
