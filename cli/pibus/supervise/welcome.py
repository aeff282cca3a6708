"""What is printed once pibus is ready. It never goes into the log stream."""

from urllib.parse import urlencode

from pibus_runtime.service.addresses import is_exposed
from pibus_runtime.service.settings import Settings

JOINED = """
This machine has joined, and its projects are in the page.
Whoever can sign in there, or reach the bus, can run commands here as you.
"""

_EXPOSED = """
This is plain http beyond this machine. Whoever can watch the network can read your sessions,
take over a sign-in and run commands as you. Phones get no notifications and no offline start.
Use --tls-cert and --tls-key, Tailscale or a tunnel: see docs/devices.md.
"""


def sign_in_link(url: str, token: str) -> str:
    """A browser sends no fragment, so no proxy can log the token."""
    return f"{url}/#{urlencode({'token': token})}"


def welcome(settings: Settings, url: str, token: str) -> str:
    return f"\npibus is ready. Open {sign_in_link(url, token)}\n" + _EXPOSED * is_exposed(settings)
