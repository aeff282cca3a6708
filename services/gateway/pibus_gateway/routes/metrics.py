"""The metrics of every service on the bus, also of those that have no port."""

import asyncio
from typing import get_args

from litestar import Response, Router, get
from litestar.di import NamedDependency

from pibus_gateway.context import Gateway
from pibus_proto.api.methods import Empty
from pibus_proto.api.metrics_api import METRICS, Readings
from pibus_runtime.service import metrics
from pibus_runtime.service.members import Role

_SECONDS = 2.0


@get("/metrics", media_type="text/plain")
async def all_metrics(gateway: NamedDependency[Gateway]) -> Response[bytes]:
    """Prometheus metrics of every service that answers."""
    own = gateway.service
    listed = [member for role in get_args(Role) for member in gateway.sites.members(role)]
    others = [member for member in listed if member.id != own.id]
    asked = [gateway.bus.call(METRICS, member.id, Empty(), _SECONDS) for member in others]
    answers = await asyncio.gather(*asked, return_exceptions=True)
    found = [({"role": own.role, "process": own.id}, metrics.read())] + [
        ({"role": member.role, "process": member.id, "site": member.site or ""}, answer)
        for member, answer in zip(others, answers, strict=True)
        if isinstance(answer, Readings)
    ]
    return Response(metrics.render(found), headers={"content-type": metrics.CONTENT_TYPE})


router = Router("/", route_handlers=[all_metrics])
