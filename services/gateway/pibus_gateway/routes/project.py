"""A project's files, changes and trust, and the folders of a site. A runner serves them all."""

from typing import Annotated, Any

from litestar import Request, Response, get, post, put
from litestar.di import NamedDependency, Provide
from litestar.params import JSONBody, QueryParameter

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText, Short, Text
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import workspace_api as api
from pibus_proto.api.site_api import FolderQuery


async def _compared(
    cwd: Text = "",
    path: Text = "",
    scope_: Annotated[api.ChangeScope, QueryParameter(name="scope")] = "uncommitted",
    file: Text = "",
    entry: Short = "",
) -> api.ChangesQuery:
    return api.ChangesQuery(cwd, path, scope_, file, entry)


Compared = NamedDependency[api.ChangesQuery]
_COMPARING = {"compared": Provide(_compared)}


@get("/api/project/changes", dependencies=_COMPARING)
async def changes(
    gateway: TheGateway, compared: Compared, site: MaybeText = None
) -> Response[api.Changes]:
    """The files that differ: in a turn or a session, from the last commit or the branch's base."""
    return await ask_runner(gateway, api.CHANGES, compared, site, compared.cwd)


@get("/api/project/diff", dependencies=_COMPARING)
async def diff(
    gateway: TheGateway, compared: Compared, site: MaybeText = None
) -> Response[api.Patch]:
    """How one of those files differs."""
    return await ask_runner(gateway, api.PATCH, compared, site, compared.cwd)


@get("/api/project/steps")
async def steps(
    gateway: TheGateway, file: Text, cwd: Text = "", site: MaybeText = None
) -> Response[api.FileSteps]:
    """A session's turns that changed files, and its restores, oldest first."""
    return await ask_runner(gateway, api.FILE_STEPS, api.ChangesQuery(cwd, file=file), site, cwd)


@get("/api/project/folder")
async def folder(
    gateway: TheGateway, path: Text = "", cwd: Text = "", site: MaybeText = None
) -> Response[api.FolderListing]:
    """What is in one of the project's folders."""
    return await ask_runner(gateway, api.LIST_FOLDER, api.ProjectPath(cwd, path), site, cwd)


@get("/api/project/file", dependencies=_COMPARING)
async def file(
    gateway: TheGateway, compared: Compared, site: MaybeText = None
) -> Response[api.FileContent]:
    """One of the project's files, as it is or as a turn or a session left it."""
    return await ask_runner(gateway, api.READ_FILE, compared, site, compared.cwd)


@put("/api/project/file", request_max_body_size=8 * 2**20)
async def save_file(
    gateway: TheGateway, data: JSONBody[api.SavedText]
) -> Response[api.FileContent]:
    """Save a text in its file's encoding and line ends, unless the file has changed meanwhile."""
    return await ask_runner(gateway, api.SAVE_FILE, data, data.site, data.cwd)


@get("/api/project/find")
async def find(
    gateway: TheGateway,
    q: Text = "",
    limit: Annotated[int, QueryParameter(ge=1, le=1000)] = 50,
    cwd: Text = "",
    site: MaybeText = None,
) -> Response[api.FileMatches]:
    """The project's files and folders whose path matches, without those that git ignores."""
    return await ask_runner(gateway, api.FIND_FILES, api.FileSearch(cwd, q, limit), site, cwd)


@get("/api/project/trust")
async def trust(gateway: TheGateway, cwd: Text = "", site: MaybeText = None) -> Response[api.Trust]:
    """What pi loads only from a trusted project, and whether this one is."""
    return await ask_runner(gateway, api.TRUST, FolderQuery(cwd), site, cwd)


@get("/api/folders")
async def folders(
    gateway: TheGateway, path: Text = "~", site: MaybeText = None
) -> Response[api.FolderListing]:
    """The folders in any folder of a site."""
    return await ask_runner(gateway, api.SUBFOLDERS, FolderQuery(path), site, path)


@post("/api/folders", status_code=200)
async def make_folder(
    gateway: TheGateway, data: JSONBody[api.NewFolder]
) -> Response[api.SavedPath]:
    """Make a folder for a new project."""
    return await ask_runner(gateway, api.MAKE_FOLDER, data, data.site, data.parent)


@post("/api/uploads", status_code=200, request_max_body_size=api.UPLOAD_BYTES)
async def upload(
    request: Request[Any, Any, Any],
    gateway: TheGateway,
    name: Short,
    cwd: Text = "",
    site: MaybeText = None,
) -> Response[api.SavedPath]:
    """Save the request's body as a file that the agents of the project's site can read."""
    return await ask_runner(gateway, api.UPLOAD, api.Upload(name, await request.body()), site, cwd)
