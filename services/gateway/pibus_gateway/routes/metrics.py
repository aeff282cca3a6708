"""The metrics of every service on the bus, also of those that have no port."""

from litestar import Response, get

from pibus_gateway.context import TheGateway
from pibus_proto.api.methods import Empty
from pibus_proto.api.metrics_api import METRICS
from pibus_runtime.service import metrics

_SECONDS = 2.0


@get("/metrics", media_type="text/plain")
async def all_metrics(gateway: TheGateway) -> Response[bytes]:
    """Prometheus metrics of every service that answers."""
    own = gateway.service
    others = {member.id: member for member in gateway.sites.members() if member.id != own.id}
    answers = await gateway.bus.call_each(METRICS, list(others), Empty(), _SECONDS)
    found = [({"role": own.role, "process": own.id}, metrics.read())] + [
        ({"role": others[id_].role, "process": id_, "site": others[id_].site or ""}, readings)
        for id_, readings in answers.items()
    ]
    return Response(metrics.render(found), headers={"content-type": metrics.CONTENT_TYPE})
