"""Requests about the site's disk, which any of its runners answers."""

from collections.abc import Awaitable, Callable

from nats.aio.subscription import Subscription

from pibus_proto.api.methods import Method, Reply, Request
from pibus_proto.api.workspace_api import ProjectChanged
from pibus_proto.errors import Code, Refusal
from pibus_runner.projects.files import printable
from pibus_runtime.bus.client import Bus

_CODES: dict[type[OSError], Code] = {
    FileNotFoundError: "not_found",
    NotADirectoryError: "not_found",
    PermissionError: "forbidden",
}


class SiteRequests:
    def __init__(self, bus: Bus, site: str) -> None:
        self.subscriptions: list[Subscription] = []
        """A runner gives them up when it drains."""
        self._bus = bus
        self._site = site

    async def serve(
        self, method: Method[Request, Reply], handler: Callable[[Request], Awaitable[Reply]]
    ) -> None:
        async def answer(request: Request) -> Reply:
            try:
                return await handler(request)
            except OSError as error:
                if error.filename is None:  # a time-out on the bus is an OSError too
                    raise
                cause = f"{printable(str(error.filename))}: {error.strerror}."
                raise Refusal(_CODES.get(type(error), "conflict"), cause) from None

        self.subscriptions.append(await self._bus.serve(method, self._site, answer))

    async def serve_change(
        self, method: Method[Request, Reply], handler: Callable[[Request], Awaitable[Reply]]
    ) -> None:
        """The same for what changes a project, so that every page reads it again."""

        async def change(request: Request) -> Reply:
            try:
                return await handler(request)
            finally:  # a hook that fails can have written files
                await self._bus.announce(ProjectChanged(self._site))

        await self.serve(method, change)
