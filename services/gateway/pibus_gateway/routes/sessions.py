"""Lists, search and usage over the sessions of every site."""

from datetime import date
from typing import Annotated

from litestar import Response, get
from litestar.params import FromQuery, QueryParameter

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import Limit, MaybeText, Text
from pibus_gateway.routes.replies import indexers, passed_on
from pibus_proto.api import index_api as api


@get("/api/projects")
async def projects(gateway: TheGateway, site: MaybeText = None) -> Response[api.ProjectList]:
    """The folders that have sessions, last updated first."""
    if not site:
        return passed_on(await gateway.last_projects.everywhere())
    return passed_on(await (await indexers(gateway, site)).projects())


@get("/api/sessions")
async def sessions(
    gateway: TheGateway,
    cwd: Text = "",
    everywhere: Annotated[bool, QueryParameter(name="all")] = False,
    limit: Limit = None,
    cursor: MaybeText = None,
    archived: FromQuery[api.Archived] = "exclude",
    pinned: FromQuery[bool | None] = None,
    site: MaybeText = None,
    subagents_of: Annotated[str | None, QueryParameter(name="subagentsOf")] = None,
) -> Response[api.SessionList]:
    """The sessions of one project or of all, last updated first."""
    if not cwd and not everywhere:
        site = await gateway.sites.pick(site)  # each site has a default project of its own
    query = api.ListQuery(
        None if everywhere else cwd, limit, cursor, archived, pinned, subagents_of
    )
    return passed_on(await (await indexers(gateway, site)).sessions(query))


@get("/api/search")
async def search(
    gateway: TheGateway,
    q: Annotated[str, QueryParameter(max_length=api.QUERY_CHARACTERS)],
    cwd: MaybeText = None,
    file: MaybeText = None,
    tools: FromQuery[bool] = False,
    words: FromQuery[bool] = False,
    limit: Annotated[int, QueryParameter(ge=1, le=api.MOST_HITS)] = 50,
    cursor: MaybeText = None,
    site: MaybeText = None,
) -> Response[api.Hits]:
    """The entries that hold a text, newest first."""
    query = api.SearchQuery(q, cwd or None, file or None, tools, words, limit, cursor)
    return passed_on(await (await indexers(gateway, site, file)).search(query))


@get("/api/usage")
async def usage(
    gateway: TheGateway,
    cwd: MaybeText = None,
    file: MaybeText = None,
    since: FromQuery[date | None] = None,
    until: FromQuery[date | None] = None,
    tz: Annotated[str, QueryParameter(max_length=64)] = "UTC",
    site: MaybeText = None,
) -> Response[api.Usage]:
    """Tokens and cost by day, model and project."""
    days = (day.isoformat() if day else None for day in (since, until))
    query = api.UsageQuery(cwd or None, file or None, next(days), next(days), tz)
    return passed_on(await (await indexers(gateway, site, file)).usage(query))
