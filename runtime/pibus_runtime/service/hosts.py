"""The names and addresses of this machine."""

import socket

import psutil


def own_addresses() -> list[str]:
    """Every interface's IP addresses, IPv4 first."""
    found = [address for some in psutil.net_if_addrs().values() for address in some]
    return [
        address.address.partition("%")[0]
        for family in (socket.AF_INET, socket.AF_INET6)
        for address in found
        if address.family == family
    ]


def own_names() -> list[str]:
    name = socket.gethostname().lower()
    short = name.partition(".")[0]
    return ["localhost", name, short, f"{short}.local"]
