"""Ports for the servers of a test."""

import os

from pibus.supervise import ports

_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))


def free_port():
    """One that neither another worker nor a pibus draws, even while its server is down."""
    return ports.free_port(among=range(10_100 + _WORKER, 20_000, _WORKERS))
