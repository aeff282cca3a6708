"""Which services are on the bus. Each repeats its announcement, and so expires when it dies."""

import asyncio
from collections.abc import Callable
from typing import Literal

from nats.js.errors import APIError

from pibus_proto import subjects
from pibus_proto.wire import Message, encode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, NO_JETSTREAM, Bus, lacks_jetstream
from pibus_runtime.bus.streams import MEMBERS_BUCKET
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

Role = Literal["gateway", "runner", "indexer", "compactor"]


class Member(Message):
    id: str
    role: Role
    site: str | None
    host: str
    pid: int


def members(bus: Bus) -> Bucket[Member]:
    return Bucket(bus, MEMBERS_BUCKET, Member, bus.settings.pibus_lease_ms / 1000)


async def stay_listed(bus: Bus, member: Member, report: Callable[[str | None], None]) -> None:
    """Keep `member` in the bucket until cancelled, and tell gateways each time it appears.

    `report` is told after each attempt why the server refused it, or None.
    """
    bucket = members(bus)
    reconnected = asyncio.Event()
    bus.on_reconnect.add(reconnected.set)
    listed = warned = False
    while True:
        try:
            if not listed:
                await bucket.provision()
            await bucket.put(member.id, member)
            if not listed:
                await bus.publish(subjects.MEMBERS, encode(member))
            listed = True
            report(None)
        except BUS_ERRORS as error:
            if lacks_jetstream(error) and not warned:
                warned = True
                log.warning(NO_JETSTREAM)
            if isinstance(error, APIError):
                report(error.description or NO_JETSTREAM)
            log.debug("not listed", error=repr(error))
            listed = False
        if await wait_for(reconnected, bus.settings.pibus_lease_ms / 3000 if listed else 0.2):
            reconnected.clear()
            listed = False
