"""The addresses that are printed once pibus is ready. They never go into the log stream."""

import io
from ipaddress import ip_address
from urllib.parse import urlencode

import segno

from pibus_runtime.service import hosts
from pibus_runtime.service.settings import Settings

JOINED = """
This machine has joined, and its projects are in the page.
Whoever can sign in there, or reach the bus, can run commands here as you.
"""

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def address(settings: Settings, host: str | None = None) -> str:
    """Where a browser reaches the gateway: on this machine, unless `host` is given."""
    host = host or _EVERYWHERE.get(settings.host, settings.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def sign_in_link(url: str, token: str) -> str:
    """A browser sends no fragment, so no proxy can log the token."""
    return f"{url}/#{urlencode({'token': token})}"


def welcome(settings: Settings, token: str) -> str:
    lines = ["", f"pibus is ready. Open {sign_in_link(address(settings), token)}"]
    if links := [sign_in_link(address(settings, host), token) for host in _lan(settings.host)]:
        lines += ["", "From another device (plain HTTP, so only on a network that you trust):"]
        lines += [f"  {link}" for link in links]
        lines.append(_qr_code(links[0]))
    return "\n".join([*lines, ""])


def _lan(host: str) -> list[str]:
    if host not in _EVERYWHERE:
        return []
    found = [ip_address(own) for own in hosts.own_addresses()]
    usable = [a for a in found if not (a.is_loopback or a.is_link_local)]
    # Highest first: 192.168 is the usual home network, and 172.17 is Docker's.
    return [
        str(a)
        for a in sorted(
            (a for a in usable if a.version == ip_address(host).version), key=int, reverse=True
        )
    ]


def _qr_code(link: str) -> str:
    drawing = io.StringIO()
    segno.make_qr(link, error="l").terminal(drawing, compact=True, border=2)
    return drawing.getvalue()
