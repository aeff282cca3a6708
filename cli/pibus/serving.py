"""Whether a prompt and a listing would be served, found out by trying what each needs."""

import asyncio
import secrets

from pibus import bus_client
from pibus.errors import Failure
from pibus.home import SupervisorState
from pibus_proto.api import index_api
from pibus_proto.api.methods import READY, Empty
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.streams import existing_streams
from pibus_runtime.service.members import members
from pibus_runtime.service.settings import load

_SECONDS = 3.0


def fault(run: SupervisorState) -> str | None:
    """Why not, if not."""

    async def connect_and_check() -> None:
        async with bus_client.connected(load(run.bus)) as bus:
            await _check(bus, run.site)

    if waiting := [service.name for service in run.services if not service.ready]:
        return f"Not ready: {', '.join(waiting)}."
    try:
        asyncio.run(connect_and_check())
    except Failure as failure:
        return str(failure)
    return None


async def _check(bus: Bus, site: str) -> None:
    await asyncio.gather(*(_try_storing(bus, *each) for each in (await _subjects(bus)).items()))
    listed = (await members(bus).items()).values()
    runners = [member.id for member in listed if (member.role, member.site) == ("runner", site)]
    asked = (bus.call(READY, runner, Empty(), _SECONDS) for runner in runners)
    if Empty() not in (answers := await asyncio.gather(*asked, return_exceptions=True)):
        causes = (answer.message for answer in answers if isinstance(answer, Refusal))
        raise Failure(f"A prompt would not be served. {next(causes, 'No runner is on the bus.')}")
    try:
        await bus.call(index_api.LIST, site, index_api.ListQuery(limit=1))
    except Refusal as refusal:
        raise Failure(f"A listing would not be served. {refusal.message}") from None


async def _subjects(bus: Bus) -> dict[str, str]:
    """For each stream, one that nobody reads. The log's last is that of snapshots."""
    name = f"probe-{secrets.token_hex(6)}"
    configs = [stream.config for stream in await existing_streams(bus)]
    return {each.name or "": each.subjects[-1][:-1] + name for each in configs if each.subjects}


async def _try_storing(bus: Bus, stream: str, subject: str) -> None:
    store = bus.nats.jetstream(timeout=_SECONDS)
    try:
        await store.publish(subject, b"")
        await store.get_last_msg(stream, subject)
        await store.purge_stream(stream, subject=subject)
    except BUS_ERRORS as error:
        raise Failure(f"The bus cannot store in {stream}: {error or 'no answer'}.") from None
