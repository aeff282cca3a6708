"""The sites on the bus, their folders and their providers."""

from typing import Any

from litestar import Response, delete, get, post
from litestar.params import FromQuery, JSONBody
from msgspec.structs import asdict

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText, Short
from pibus_gateway.routes.replies import Done, ask_runner
from pibus_gateway.routing.sites import SiteInfo
from pibus_proto.api import site_api, workspace_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FolderQuery, SiteConfig
from pibus_proto.errors import Cause, Code, Refusal
from pibus_proto.wire import Message
from pibus_runtime.bus.client import RESTART_SECONDS
from pibus_runtime.service.process_log import log

_LOGGED_CHARACTERS = 1000


class SiteList(Message):
    sites: list[SiteInfo]


class FolderCheck(Message, omit_defaults=True):
    ok: bool
    path: str | None = None
    site: str | None = None
    error: str | None = None
    code: Code | None = None
    cause: Cause | None = None
    about: str | None = None


class BrowserError(Message):
    message: Any = ""
    source: Any = ""
    lineno: Any = None


@get("/api/sites")
async def sites(gateway: TheGateway) -> SiteList:
    """The sites that are online or were lately."""
    return SiteList(await gateway.sites.known())


@get("/api/config")
async def config(gateway: TheGateway, site: FromQuery[str | None] = None) -> SiteConfig:
    """A site's home folder and default project."""
    return await gateway.bus.call(
        site_api.CONFIG, await gateway.sites.pick(site), Empty(), patience=RESTART_SECONDS
    )


@get("/api/validate-dir")
async def validate_dir(
    gateway: TheGateway, path: FromQuery[str] = "", site: FromQuery[str | None] = None
) -> FolderCheck:
    """Whether a folder exists, and its resolved path."""
    try:
        target = await gateway.sites.of_folder(path, site)
        folder = await gateway.bus.call(
            site_api.CHECK_FOLDER, target, FolderQuery(path), patience=RESTART_SECONDS
        )
    except Refusal as refusal:
        if refusal.code == "unavailable":
            raise
        return FolderCheck(False, **asdict(refusal.body))
    return FolderCheck(True, folder.path, target)


@post("/api/log-error", status_code=200)
async def log_error(data: JSONBody[BrowserError]) -> Done:
    """Write a browser's error to the gateway's log."""
    # As `repr`, so that line breaks and terminal escapes stay text.
    log.warning("browser error", report=repr(data)[:_LOGGED_CHARACTERS])
    return Done()


@delete("/api/providers", status_code=200)
async def remove_provider(
    gateway: TheGateway, provider: Short, site: MaybeText = None
) -> Response[Empty]:
    """Take a provider's credential and endpoint out of pi's files."""
    return await ask_runner(
        gateway, workspace_api.REMOVE_PROVIDER, workspace_api.ProviderName(provider), site
    )
