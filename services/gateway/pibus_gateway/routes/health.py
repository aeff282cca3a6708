"""Liveness and readiness. They are public, so they say nothing else."""

import asyncio

from litestar import get

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.replies import Done
from pibus_proto.api.methods import READY, Empty
from pibus_proto.errors import Refusal
from pibus_runtime.service.members import Role

_SECONDS = 1.0


@get("/healthz", security=[{}])
async def healthz() -> Done:
    """The gateway is alive."""
    return Done()


@get("/readyz", security=[{}])
async def readyz(gateway: TheGateway) -> Done:
    """A prompt and a listing would be served."""
    await asyncio.gather(_require(gateway, "runner"), _require(gateway, "indexer"))
    return Done()


async def _require(gateway: Gateway, role: Role) -> None:
    if not await gateway.bus.call_each(READY, gateway.sites.ids(role), Empty(), _SECONDS):
        raise Refusal("unavailable", f"No {role} is ready.")
