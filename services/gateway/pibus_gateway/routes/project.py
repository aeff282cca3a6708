"""A project's files, changes and trust, and the folders of a site. A runner serves them all."""

from typing import Annotated, Any

from litestar import Request, Response, Router, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody, QueryParameter

from pibus_gateway.context import Gateway
from pibus_gateway.routes.parameters import MaybeText, Short, Text
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import workspace_api as api
from pibus_proto.api.site_api import FolderQuery


@get("/project/changes")
async def changes(
    gateway: NamedDependency[Gateway], cwd: Text = "", site: MaybeText = None
) -> Response[api.Changes]:
    """The files that differ from the last commit."""
    return await ask_runner(gateway, api.CHANGES, api.ProjectPath(cwd), site, cwd)


@get("/project/diff")
async def diff(
    gateway: NamedDependency[Gateway], path: Text, cwd: Text = "", site: MaybeText = None
) -> Response[api.Patch]:
    """How one file differs from the last commit."""
    return await ask_runner(gateway, api.PATCH, api.ProjectPath(cwd, path), site, cwd)


@get("/project/folder")
async def folder(
    gateway: NamedDependency[Gateway], path: Text = "", cwd: Text = "", site: MaybeText = None
) -> Response[api.FolderListing]:
    """What is in one of the project's folders."""
    return await ask_runner(gateway, api.LIST_FOLDER, api.ProjectPath(cwd, path), site, cwd)


@get("/project/file")
async def file(
    gateway: NamedDependency[Gateway], path: Text, cwd: Text = "", site: MaybeText = None
) -> Response[api.FileContent]:
    """One of the project's files."""
    return await ask_runner(gateway, api.READ_FILE, api.ProjectPath(cwd, path), site, cwd)


@get("/project/find")
async def find(
    gateway: NamedDependency[Gateway],
    q: Text = "",
    limit: Annotated[int, QueryParameter(ge=1, le=1000)] = 50,
    cwd: Text = "",
    site: MaybeText = None,
) -> Response[api.FileMatches]:
    """The project's files and folders whose path matches, without those that git ignores."""
    return await ask_runner(gateway, api.FIND_FILES, api.FileSearch(cwd, q, limit), site, cwd)


@get("/project/trust")
async def trust(
    gateway: NamedDependency[Gateway], cwd: Text = "", site: MaybeText = None
) -> Response[api.Trust]:
    """What pi loads only from a trusted project, and whether this one is."""
    return await ask_runner(gateway, api.TRUST, FolderQuery(cwd), site, cwd)


@post("/project/trust", status_code=200)
async def decide_trust(
    gateway: NamedDependency[Gateway], data: JSONBody[api.TrustDecision]
) -> Response[api.Trust]:
    """Save the decision in pi's trust.json, and restart the project's agents once they are idle."""
    return await ask_runner(gateway, api.DECIDE_TRUST, data, data.site, data.cwd)


@get("/folders")
async def folders(
    gateway: NamedDependency[Gateway], path: Text = "~", site: MaybeText = None
) -> Response[api.FolderListing]:
    """The folders in any folder of a site."""
    return await ask_runner(gateway, api.SUBFOLDERS, FolderQuery(path), site, path)


@post("/folders", status_code=200)
async def make_folder(
    gateway: NamedDependency[Gateway], data: JSONBody[api.NewFolder]
) -> Response[api.SavedPath]:
    """Make a folder for a new project."""
    return await ask_runner(gateway, api.MAKE_FOLDER, data, data.site, data.parent)


@post("/uploads", status_code=200, request_max_body_size=api.UPLOAD_BYTES)
async def upload(
    request: Request[Any, Any, Any],
    gateway: NamedDependency[Gateway],
    name: Short,
    cwd: Text = "",
    site: MaybeText = None,
) -> Response[api.SavedPath]:
    """Save the request's body as a file that the agents of the project's site can read."""
    return await ask_runner(gateway, api.UPLOAD, api.Upload(name, await request.body()), site, cwd)


router = Router(
    "/api",
    route_handlers=[
        *(changes, diff, folder, file, find, trust, decide_trust),
        *(folders, make_folder, upload),
    ],
)
