"""The requests about projects' files."""

from asyncio import to_thread as thread

from pibus_proto.api import workspace_api as api
from pibus_runner.projects import changes, files
from pibus_runner.projects.finder import Finder
from pibus_runner.projects.repository.service import serve_repositories
from pibus_runner.site_requests import SiteRequests
from pibus_runtime.site.store import SessionStore


async def serve_projects(requests: SiteRequests, store: SessionStore) -> None:
    project, serve, finder = store.existing_project, requests.serve, Finder()
    await serve(api.CHANGES, lambda r: changes.listed(project(r.cwd)))
    await serve(api.PATCH, lambda r: changes.patch(project(r.cwd), r.path))
    await serve(api.LIST_FOLDER, lambda r: thread(files.listing, project(r.cwd), r.path))
    await serve(api.READ_FILE, lambda r: thread(files.read, project(r.cwd), r.path))
    await serve(api.FIND_FILES, lambda r: finder.find(project(r.cwd), r.q, r.limit))
    await serve(api.SUBFOLDERS, lambda r: thread(files.subfolders, project(r.path)))
    await serve(api.MAKE_FOLDER, lambda r: thread(files.mkdir, project(r.parent), r.name))
    await serve(api.UPLOAD, lambda r: thread(files.keep, store.uploads, r.name, r.data))
    await serve_repositories(requests, store)
