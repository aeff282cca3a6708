"""Where browsers reach a gateway with these settings."""

from ipaddress import ip_address

from pibus_proto.api.pairing_api import Addresses
from pibus_runtime.service import hosts
from pibus_runtime.service.settings import Settings
from pibus_runtime.service.tls import Certificate

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def addresses(settings: Settings) -> Addresses:
    def url(host: str) -> str:
        scheme = "https" if settings.pibus_tls_cert else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{settings.port}"

    here = local_host(settings)
    names = Certificate(settings).names() if settings.pibus_tls_cert else []
    outside = [name for name in names if not _is_loopback(name)] or _lan(settings.host)
    remote = [] if _is_loopback(settings.host) else [url(host) for host in outside]
    local = url(names[0] if names and here not in names else here)
    return Addresses(local, [settings.pibus_url.rstrip("/")] if settings.pibus_url else remote)


def local_host(settings: Settings) -> str:
    return _EVERYWHERE.get(settings.host, settings.host)


def is_exposed(settings: Settings) -> bool:
    """Whether what the gateway sends can cross a network unencrypted."""
    return not (settings.pibus_tls_cert or _is_loopback(settings.host))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _lan(host: str) -> list[str]:
    if host not in _EVERYWHERE:
        return [host]
    found = [ip_address(own) for own in hosts.own_addresses()]
    version = ip_address(host).version
    usable = [a for a in found if a.version == version and not (a.is_loopback or a.is_link_local)]
    # Highest first: 192.168 is the usual home network, and 172.17 is Docker's.
    return [str(address) for address in sorted(usable, key=int, reverse=True)]
