"""Liveness and readiness. They are public, so they say nothing else."""

import asyncio

from litestar import Router, get
from litestar.di import NamedDependency

from pibus_gateway.context import Gateway
from pibus_gateway.routes.replies import Done
from pibus_proto.api.methods import READY, Empty
from pibus_proto.errors import Refusal
from pibus_runtime.service.members import Role

_SECONDS = 1.0


@get("/healthz")
async def healthz() -> Done:
    """The gateway is alive."""
    return Done()


@get("/readyz")
async def readyz(gateway: NamedDependency[Gateway]) -> Done:
    """A prompt and a listing would be served."""
    await asyncio.gather(_require(gateway, "runner"), _require(gateway, "indexer"))
    return Done()


async def _require(gateway: Gateway, role: Role) -> None:
    members = gateway.sites.members(role)
    asked = [gateway.bus.call(READY, member.id, Empty(), _SECONDS) for member in members]
    if Empty() not in await asyncio.gather(*asked, return_exceptions=True):
        raise Refusal("unavailable", f"No {role} is ready.")


router = Router("/", route_handlers=[healthz, readyz], security=[{}])
