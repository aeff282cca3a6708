"""Asking indexers: one site's reply is passed on unread, and those of several are merged."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, get_args

from pibus_proto.api import curation_api
from pibus_proto.api import index_api as api
from pibus_proto.api.methods import Empty, Method, Reply, Request
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode
from pibus_runtime.bus.client import RESTART_SECONDS, Bus

_SECONDS = 60.0
"""A query first reads what is new in its file, which may be hundreds of megabytes."""


async def ask(
    bus: Bus, method: Method[Request, Any], site: str, request: Request, repeatable: bool = True
) -> bytes:
    """Outlast a restart of the indexer, by asking the next one."""
    return await bus.call(
        method.undecoded, site, request, _SECONDS, patience=RESTART_SECONDS, repeatable=repeatable
    )


class Indexers:
    """Each method returns JSON of its request's reply type."""

    def __init__(self, bus: Bus, sites: Sequence[str]) -> None:
        self._bus = bus
        self._sites = sites

    async def sessions(self, query: api.ListQuery) -> bytes:
        def merge(lists: list[api.SessionList]) -> api.SessionList:
            rows = [row for each in lists for row in each.sessions]
            rows, following = _page(rows, api.list_position, [e.next for e in lists], query.limit)
            total = sum(each.total for each in lists)
            return api.SessionList(lists[0].cwd, total, following, _scan(lists), rows)

        return await self._ask_all(api.LIST, query, merge)

    async def projects(self) -> bytes:
        def merge(lists: list[api.ProjectList]) -> api.ProjectList:
            found = [project for each in lists for project in each.projects]
            return api.ProjectList(_scan(lists), sorted(found, key=lambda p: -p.updated_at))

        return await self._ask_all(api.PROJECTS, Empty(), merge)

    async def search(self, query: api.SearchQuery) -> bytes:
        def merge(pages: list[api.Hits]) -> api.Hits:
            hits = [hit for page in pages for hit in page.hits]
            hits, following = _page(
                hits, lambda h: h.position, [p.next for p in pages], query.limit
            )
            return api.Hits(following, _scan(pages), hits)

        return await self._ask_all(api.SEARCH, query, merge)

    async def usage(self, query: api.UsageQuery) -> bytes:
        def merge(parts: list[api.Usage]) -> api.Usage:
            return api.Usage.of(_scan(parts), [row for part in parts for row in part.rows])

        return await self._ask_all(api.USAGE, query, merge)

    async def trash(self) -> bytes:
        def merge(lists: list[curation_api.TrashList]) -> curation_api.TrashList:
            items = [item for each in lists for item in each.items]
            return curation_api.TrashList(sorted(items, key=lambda item: -item.deleted_at))

        return await self._ask_all(curation_api.TRASH, Empty(), merge)

    async def _ask_all(
        self,
        method: Method[Request, Reply],
        request: Request,
        merge: Callable[[list[Reply]], Reply],
    ) -> bytes:
        if len(self._sites) == 1:
            return await ask(self._bus, method, self._sites[0], request)
        asked = [self._bus.call(method, site, request) for site in self._sites]
        replies: list[Reply] = []
        unreachable: list[str] = []
        answers = await asyncio.gather(*asked, return_exceptions=True)
        for site, answer in zip(self._sites, answers, strict=True):
            if isinstance(answer, Refusal) and answer.code == "unavailable":
                unreachable.append(site)
            elif isinstance(answer, BaseException):
                raise answer
            else:
                replies.append(answer)
        if not replies:
            raise Refusal("unavailable", "No indexer can be reached.")
        merged = merge(replies)
        if scan := getattr(merged, "scan", None):
            scan.unreachable = unreachable
        return encode(merged)


def _page(
    items: list[Reply], position: Callable[[Reply], str], ends: list[str | None], limit: int | None
) -> tuple[list[Reply], str | None]:
    """Join the sites' pages. Below where one of them stopped, the order is not yet known."""
    floor = max(filter(None, ends), default="")
    items = sorted((item for item in items if position(item) >= floor), key=position, reverse=True)
    if limit and len(items) > limit:
        return items[:limit], position(items[limit - 1])
    return items, floor or None


def _scan(replies: Sequence[api.SessionList | api.ProjectList | api.Hits | api.Usage]) -> api.Scan:
    """The stage of the site that is furthest behind."""
    scans = [reply.scan for reply in replies]
    stage = min((scan.stage for scan in scans), key=get_args(api.Stage).index)
    done = sum(scan.done if scan.stage == stage else scan.total for scan in scans)
    return api.Scan(stage, done, sum(scan.total for scan in scans))
