"""The requests about repositories. Those that change one take turns."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from pibus_proto.api import repository_api as api
from pibus_runner.projects.repository import checkout, commits, merging, removal, worktrees
from pibus_runner.site_requests import SiteRequests
from pibus_runtime.site.checkouts import in_checkout, project_of
from pibus_runtime.site.store import SessionStore

T = TypeVar("T")


async def serve_repositories(requests: SiteRequests, store: SessionStore) -> None:
    project, serve, change = store.existing_project, requests.serve, requests.serve_change
    locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def in_turn(cwd: str, work: Callable[[Path], Awaitable[T]]) -> T:
        folder = project(cwd)
        async with locks.setdefault(in_checkout(folder), asyncio.Lock()):
            return await work(folder)

    async def listed(request: api.InFolder) -> api.Worktrees:
        tree = await checkout.WorkTree.find(project(request.cwd))
        return api.Worktrees(await tree.all() if tree else [])

    async def add(request: api.NewWorktree) -> api.MadeWorktree:
        made = await in_turn(request.cwd, lambda folder: worktrees.add(folder, request))
        return await worktrees.prepare(made)

    async def remove(request: api.Removal) -> api.Removed:
        path = store.project(request.path)
        cwd = request.cwd or str(path if path.exists() else project_of(path))
        return await in_turn(cwd, lambda at: removal.remove(at, path, request.force, request.busy))

    async def commit(request: api.NewCommit) -> api.Ran:
        return await in_turn(
            request.cwd, lambda at: commits.commit(at, request.message, request.paths)
        )

    await serve(api.CHECKOUT, lambda r: checkout.describe(project(r.cwd)))
    await change(api.COMMIT, commit)
    await change(api.PUSH, lambda r: commits.push(project(r.cwd)))
    await serve(api.WORKTREES, listed)
    await change(api.ADD_WORKTREE, add)
    await serve(api.LOSSES, lambda r: removal.losses(project(r.cwd)))
    await change(api.REMOVE_WORKTREE, remove)
    await change(api.MERGE, lambda r: in_turn(r.cwd, lambda at: merging.merge(at, r.busy)))
