"""The requests about projects' files."""

from asyncio import to_thread as thread

from pibus_proto.api import workspace_api as api
from pibus_runner.projects import files
from pibus_runner.projects.finder import Finder
from pibus_runner.projects.repository.service import serve_repositories
from pibus_runner.projects.scopes import Scopes
from pibus_runner.projects.snapshots.store import Snapshots
from pibus_runner.site_requests import SiteRequests
from pibus_runtime.site.store import SessionStore


async def serve_projects(requests: SiteRequests, store: SessionStore, snapshots: Snapshots) -> None:
    project, serve, finder = store.existing_project, requests.serve, Finder()
    scopes = Scopes(store, snapshots)
    await serve(api.CHANGES, scopes.listed)
    await serve(api.PATCH, scopes.patch)
    await serve(api.FILE_STEPS, lambda r: snapshots.steps(snapshots.ref(r.file, r.cwd)))
    await serve(api.ERASE_SNAPSHOTS, snapshots.erase)
    await requests.serve_change(api.SAVE_FILE, lambda r: thread(files.save, project(r.cwd), r))
    await serve(api.LIST_FOLDER, lambda r: thread(files.listing, project(r.cwd), r.path))
    await serve(api.READ_FILE, scopes.read)
    await serve(api.FIND_FILES, lambda r: finder.find(project(r.cwd), r.q, r.limit))
    await serve(api.SUBFOLDERS, lambda r: thread(files.subfolders, project(r.path)))
    await serve(api.MAKE_FOLDER, lambda r: thread(files.mkdir, project(r.parent), r.name))
    await serve(api.UPLOAD, lambda r: thread(files.keep, store.uploads, r.name, r.data))
    await serve_repositories(requests, store)
