"""What is in one session. Long answers pass through in pieces, unparsed."""

import asyncio
import gzip
from collections import deque
from collections.abc import AsyncIterator
from pathlib import PurePath
from typing import Annotated, Any, Literal
from urllib.parse import quote

import msgspec
from litestar import MediaType, Request, Response, get
from litestar.params import FromQuery, QueryParameter
from litestar.response import Stream

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.parameters import Limit, MaybeText, Text
from pibus_gateway.routes.replies import passed_on
from pibus_proto.api import history_api as api
from pibus_runtime.site.indexers import ask

_FOR_EVER = {"cache-control": "private, max-age=31536000, immutable"}
# A file can claim any type for an image, and some types can run script.
_IMAGE_TYPES = {f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")}
_BYTES = "application/octet-stream"
_SUFFIXES = {"jsonl": "jsonl", "markdown": "md"}

_PIECES_AHEAD = 3
"""So that the indexer, NATS and the gateway each have one to work on."""


@get("/api/session")
async def history(
    request: Request[Any, Any, Any],
    gateway: TheGateway,
    file: Text,
    limit: Limit = None,
    before: MaybeText = None,
    after: MaybeText = None,
    around: MaybeText = None,
    leaf: MaybeText = None,
    light: FromQuery[bool] = False,
    site: MaybeText = None,
) -> Response[api.History]:
    """A branch of a session, or a page of it, root first."""
    site = await gateway.sites.of_file(file, site)
    query = api.HistoryQuery(file, limit, before, after, around, leaf, light)
    first = await ask(gateway.bus, api.HISTORY, site, query)
    response = _pieces(gateway, site, first, MediaType.JSON)
    # A light page is what a phone waits for. Whole sessions would cost more time than they save.
    takes_gzip = "gzip" in request.headers.get("accept-encoding", "")
    if light and takes_gzip and not isinstance(response, Stream):
        response.content = await asyncio.to_thread(gzip.compress, response.content, 1)
        response.headers["content-encoding"] = "gzip"
    return response


@get("/api/session/export", media_type=_BYTES)
async def download(
    gateway: TheGateway,
    file: Text,
    format: Annotated[Literal["jsonl", "markdown"], QueryParameter()] = "jsonl",  # noqa: A002
    leaf: MaybeText = None,
    site: MaybeText = None,
) -> Response[bytes]:
    """The session's file as it is, or a branch as Markdown."""
    site = await gateway.sites.of_file(file, site)
    first = await ask(gateway.bus, api.EXPORT, site, api.ExportQuery(file, format, leaf))
    response = _pieces(gateway, site, first, _BYTES)
    name = quote(f"{PurePath(file).stem}.{_SUFFIXES[format]}", safe="")
    response.headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
    return response


@get("/api/session/entry")
async def whole_entry(
    gateway: TheGateway,
    file: Text,
    entry: Text,
    digest: MaybeText = None,
    site: MaybeText = None,
) -> Response[dict[str, Any]]:
    """One entry, with nothing left out."""
    site = await gateway.sites.of_file(file, site)
    body = await ask(gateway.bus, api.ENTRY, site, api.EntryQuery(file, entry, digest))
    return passed_on(body, _FOR_EVER if digest else None)


@get("/api/session/image", media_type="*/*")
async def image(
    gateway: TheGateway,
    file: Text,
    entry: Text,
    block: Annotated[int, QueryParameter(ge=0, le=1_000_000)],
    digest: MaybeText = None,
    site: MaybeText = None,
) -> Response[bytes]:
    """An image in an entry's content."""
    site = await gateway.sites.of_file(file, site)
    body = await ask(gateway.bus, api.PICTURE, site, api.EntryQuery(file, entry, digest, block))
    picture = msgspec.json.decode(body, type=api.Picture)
    kind = picture.mime_type if picture.mime_type in _IMAGE_TYPES else _BYTES
    return Response(picture.data, media_type=kind, headers=_FOR_EVER if digest else None)


@get("/api/session/tree")
async def tree(
    gateway: TheGateway,
    file: Text,
    brief: FromQuery[bool] = False,
    internal: FromQuery[bool] = True,
    site: MaybeText = None,
) -> Response[api.SessionTree]:
    """All branches of a session."""
    site = await gateway.sites.of_file(file, site)
    return passed_on(await ask(gateway.bus, api.TREE, site, api.TreeQuery(file, brief, internal)))


@get("/api/session/outline")
async def outline(
    gateway: TheGateway, file: Text, leaf: MaybeText = None, site: MaybeText = None
) -> Response[api.BranchOutline]:
    """The prompts and compactions of a branch."""
    site = await gateway.sites.of_file(file, site)
    return passed_on(await ask(gateway.bus, api.OUTLINE, site, api.OutlineQuery(file, leaf)))


def _pieces(gateway: Gateway, site: str, first: bytes, media_type: str) -> Response[Any]:
    line, _, body = first.partition(b"\n")
    if later := msgspec.json.decode(line, type=list[api.Piece]):
        return Stream(_stream(gateway, site, body, later), media_type=media_type)
    return Response(body, media_type=media_type)


async def _stream(
    gateway: Gateway, site: str, body: bytes, later: list[api.Piece]
) -> AsyncIterator[bytes]:
    """A refusal on the way breaks the connection, so no client takes a part for the whole."""
    asked: deque[asyncio.Task[bytes]] = deque()
    try:
        yield body
        for piece in later:
            asked.append(asyncio.create_task(ask(gateway.bus, api.MORE, site, piece)))
            if len(asked) > _PIECES_AHEAD:
                yield await asked.popleft()
        while asked:
            yield await asked.popleft()
    finally:
        for task in asked:
            task.cancel()
        await asyncio.gather(*asked, return_exceptions=True)
