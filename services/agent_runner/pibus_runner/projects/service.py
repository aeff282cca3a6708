"""The requests of `workspace_api` and `devices_api`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from nats.aio.subscription import Subscription

from pibus_proto.api import devices_api
from pibus_proto.api import workspace_api as api
from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.site_api import FolderQuery
from pibus_proto.errors import Code, Refusal
from pibus_runner.notify.notifier import Notifier
from pibus_runner.notify.push import Push
from pibus_runner.pi import responses
from pibus_runner.pi_config import providers, trust
from pibus_runner.pi_config.retirement import Retirement
from pibus_runner.pool.pool import Pool
from pibus_runner.projects import changes, files
from pibus_runner.projects.finder import Finder
from pibus_runtime.service.process import Service

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_CODES: dict[type[OSError], Code] = {
    FileNotFoundError: "not_found",
    NotADirectoryError: "not_found",
    PermissionError: "forbidden",
}
_EVERYWHERE = Path("/")


@contextmanager
def _disk_errors_refused() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename is None:  # a time-out on the bus is an OSError too
            raise
        cause = f"{files.printable(str(error.filename))}: {error.strerror}."
        raise Refusal(_CODES.get(type(error), "conflict"), cause) from None


class Workspace:
    def __init__(self, service: Service, pool: Pool) -> None:
        self._bus = service.bus
        self._pool = pool
        self._store = pool.site.store
        self._finder = Finder()
        self._retirement = Retirement(service, pool)
        self._push = Push(service.bus)
        self.notifier = Notifier(service.bus, self._store.site, self._push)
        pool.listeners.append(self.notifier.note)

    async def serve(self) -> list[Subscription]:
        """Return the subscriptions that a runner gives up when it drains."""
        await self._retirement.serve()
        await self.notifier.start()
        project, thread, serve = self._store.existing_project, asyncio.to_thread, self._serve
        uploads = self._store.uploads
        return [
            await serve(api.CHANGES, lambda r: changes.listed(project(r.cwd))),
            await serve(api.PATCH, lambda r: changes.patch(project(r.cwd), r.path)),
            await serve(api.LIST_FOLDER, lambda r: thread(files.listing, project(r.cwd), r.path)),
            await serve(api.READ_FILE, lambda r: thread(files.read, project(r.cwd), r.path)),
            await serve(api.FIND_FILES, lambda r: self._finder.find(project(r.cwd), r.q, r.limit)),
            await serve(api.SUBFOLDERS, lambda r: thread(files.subfolders, project(r.path))),
            await serve(api.MAKE_FOLDER, lambda r: thread(files.mkdir, project(r.parent), r.name)),
            await serve(api.UPLOAD, lambda r: thread(files.keep, uploads, r.name, r.data)),
            await serve(api.PROVIDERS, self._providers),
            await serve(api.ADD_KEY, lambda r: self._configure(providers.add_key, r)),
            await serve(api.ADD_ENDPOINT, lambda r: self._configure(providers.add_endpoint, r)),
            await serve(api.REMOVE_PROVIDER, lambda r: self._configure(providers.remove, r)),
            await serve(api.TRUST, lambda r: thread(trust.state, project(r.path))),
            await serve(api.DECIDE_TRUST, self._decide_trust),
            await serve(devices_api.PUSH_KEY, self._push.public_key),
            await serve(devices_api.SUBSCRIBE, self._push.subscribe),
            await serve(devices_api.UNSUBSCRIBE, self._push.unsubscribe),
        ]

    async def _serve(
        self, method: Method[Request, Reply], handler: Callable[[Request], Awaitable[Reply]]
    ) -> Subscription:
        async def answer(request: Request) -> Reply:
            with _disk_errors_refused():
                return await handler(request)

        return await self._bus.serve(method, self._store.site, answer)

    async def _providers(self, _: Empty) -> api.Providers:
        ask = responses.command("get_available_models")
        try:
            response = await self._pool.spares.ask(self._store.default_cwd, ask)
            models, problems = responses.data_of(response, providers.Available).models, []
        except Refusal as refusal:
            models, problems = [], [refusal.message]
        return await asyncio.to_thread(providers.listed, models, problems)

    async def _configure(self, edit: Callable[[Request], None], request: Request) -> Empty:
        await asyncio.to_thread(edit, request)
        await self._apply(_EVERYWHERE)
        return Empty()

    async def _decide_trust(self, decision: api.TrustDecision) -> api.Trust:
        cwd = self._store.existing_project(decision.cwd)
        await asyncio.to_thread(trust.decide, cwd, decision.trusted)
        await self._apply(cwd)
        return await asyncio.to_thread(trust.state, cwd)

    async def _apply(self, folder: Path) -> None:
        """Spares need no word: each notices by itself that pi's files have changed."""
        await self._retirement.on_every_runner(FolderQuery(str(folder)))
        await self._bus.announce(api.ConfigChanged(self._store.site))
