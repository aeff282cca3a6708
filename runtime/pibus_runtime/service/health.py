"""Liveness, readiness and metrics of a service that has no HTTP of its own.

They are served by the service's event loop, so one that hangs fails its probe.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from pibus_proto.wire import encode
from pibus_runtime.service import metrics
from pibus_runtime.service.settings import Settings
from pibus_runtime.service.web import Server, listen
from pibus_runtime.tasks import Tasks


@asynccontextmanager
async def served(
    settings: Settings, not_ready_reason: Callable[[], str | None], labels: Mapping[str, str]
) -> AsyncIterator[None]:
    """`not_ready_reason` says why the service is not ready, if it is not."""

    async def app(scope: Any, _: object, send: Callable[[Any], Awaitable[None]]) -> None:
        status, kind, body = 200, "application/json", encode({"ok": True})
        match scope["path"]:
            case "/metrics":
                kind, body = metrics.CONTENT_TYPE, metrics.render([(labels, metrics.read())])
            case "/readyz" if cause := not_ready_reason():
                status, body = 503, encode({"error": cause, "code": "unavailable"})
            case path if path not in ("/healthz", "/readyz"):
                status, body = 404, encode({"error": "There is nothing here.", "code": "not_found"})
        headers = [(b"content-type", kind.encode())]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    server, tasks = Server(app, ws="none", proxy_headers=False), Tasks()
    listener = listen(settings.host, settings.pibus_health_port, "PIBUS_HEALTH_PORT")
    serving = tasks.spawn(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
