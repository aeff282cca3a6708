"""Where routes get their replies: mostly from another service, and passed on unread."""

from typing import Any

from litestar import MediaType, Response

from pibus_gateway.context import Gateway
from pibus_proto.api.methods import Method, Reply, Request
from pibus_proto.wire import Message
from pibus_runtime.site.indexers import Indexers

RUNNER_SECONDS = 60.0


class Done(Message):
    ok: bool = True


def passed_on(body: bytes, headers: dict[str, str] | None = None) -> Response[Any]:
    """JSON that another service wrote. The handler's annotation says of which type."""
    return Response(body, media_type=MediaType.JSON, headers=headers)


async def indexers(gateway: Gateway, site: str | None, file: str | None = None) -> Indexers:
    """Those of the site that was asked for or has the file, or else all."""
    if file:
        return Indexers(gateway.bus, [await gateway.sites.of_file(file, site)])
    sites = [await gateway.sites.pick(site)] if site else await gateway.sites.all()
    return Indexers(gateway.bus, sites)


async def ask_runner(
    gateway: Gateway,
    method: Method[Request, Reply],
    query: Request,
    site: str | None,
    cwd: str = "",
    seconds: float = RUNNER_SECONDS,
) -> Response[Reply]:
    """Ask a runner of the site that was named, or that has the folder."""
    target = await gateway.sites.of_folder(cwd, site)
    return passed_on(await gateway.bus.call(method.undecoded, target, query, seconds))
