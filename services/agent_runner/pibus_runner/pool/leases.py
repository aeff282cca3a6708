"""Which runner owns a session. A lease expires unless its holder renews it."""

from pibus_proto.wire import Message
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus


class Lease(Message):
    runner: str
    site: str
    file: str


def leases(bus: Bus) -> Bucket[Lease]:
    """By session key."""
    return Bucket(bus, "pibus_leases_v1", Lease, bus.settings.pibus_lease_ms / 1000)
