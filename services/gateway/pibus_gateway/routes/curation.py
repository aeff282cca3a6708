"""Renaming, pinning, archiving, deleting and restoring sessions."""

import msgspec
from litestar import Response, delete, get, post
from litestar.params import JSONBody

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.parameters import MaybeText, Text
from pibus_gateway.routes.replies import indexers, passed_on
from pibus_proto import records
from pibus_proto.api import curation_api as api
from pibus_proto.api import index_api, runner_api
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode
from pibus_runtime.log.store import Log
from pibus_runtime.site.indexers import ask

_STOP_SECONDS = 60.0


@post("/api/session/rename", status_code=200)
async def rename(gateway: TheGateway, data: JSONBody[api.Rename]) -> Response[index_api.SessionRow]:
    """Have pi give a saved session a name."""
    if not data.name.strip():
        raise Refusal("bad_request", "The name is empty.", "empty")
    session = await gateway.sites.locate(data.file, data.site)
    query = FileQuery(session.file)
    await ask(gateway.bus, index_api.ROW, session.site, query)  # refuses one that is not saved yet
    command = encode({"type": "set_session_name", "name": data.name})
    outcome = await gateway.commands.run(session, command)
    response = msgspec.json.decode(outcome.response, type=records.Response)
    if not response.success:
        raise Refusal("conflict", f"pi did not rename the session: {response.error}")
    return passed_on(await ask(gateway.bus, index_api.ROW, session.site, query))


@post("/api/session/mark", status_code=200)
async def mark(
    gateway: TheGateway, data: JSONBody[api.MarkRequest]
) -> Response[index_api.SessionRow]:
    """Pin or archive a session, or undo that."""
    site = await gateway.sites.of_file(data.file, data.site)
    return passed_on(await ask(gateway.bus, api.MARK, site, data))


@delete("/api/session", status_code=200)
async def discard(
    gateway: TheGateway, file: Text, site: MaybeText = None
) -> Response[api.TrashItem]:
    """Stop a session's agent, erase its log and move its file to the trash."""
    session = await gateway.sites.locate(file, site)
    query = FileQuery(session.file)
    # Nothing is stopped unless the indexer is there to do the rest.
    await ask(gateway.bus, index_api.ROW, session.site, query)
    folded = await Log(gateway.bus).read(session)
    await gateway.drafts.take_back(session.site, session.file, folded.prompts())
    stop = runner_api.StopRequest(session.file, purge=True)
    await gateway.bus.call(runner_api.STOP, session.site, stop, _STOP_SECONDS)
    return passed_on(await ask(gateway.bus, api.DISCARD, session.site, query, repeatable=False))


@get("/api/trash")
async def trash(gateway: TheGateway, site: MaybeText = None) -> Response[api.TrashList]:
    """The deleted sessions, last deleted first."""
    return passed_on(await (await indexers(gateway, site)).trash())


@post("/api/trash/restore", status_code=200)
async def restore(
    gateway: TheGateway, data: JSONBody[api.TrashRequest]
) -> Response[index_api.SessionRow]:
    """Put a deleted session back in its folder."""
    site = await _holder(gateway, data)
    return passed_on(await ask(gateway.bus, api.RESTORE, site, data, repeatable=False))


@delete("/api/trash")
async def erase(gateway: TheGateway, id: Text, site: MaybeText = None) -> None:  # noqa: A002
    """Remove a deleted session for good."""
    request = api.TrashRequest(id, site)
    site = await _holder(gateway, request)
    await ask(gateway.bus, api.ERASE, site, request, repeatable=False)


async def _holder(gateway: Gateway, request: api.TrashRequest) -> str:
    """The site whose trash has the item. If none has, any site will say so."""
    if not request.site and len(await gateway.sites.all()) > 1:
        listed = await (await indexers(gateway, None)).trash()
        for item in msgspec.json.decode(listed, type=api.TrashList).items:
            if item.id == request.id:
                return item.session.site
    return await gateway.sites.pick(request.site)
