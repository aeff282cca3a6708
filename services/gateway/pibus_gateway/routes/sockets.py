"""The two WebSockets: a session's, and everyone's notices."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from litestar import WebSocket, websocket
from nats.aio.msg import Msg

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.live.conversation import Conversation, read_frames
from pibus_gateway.live.tab import Client
from pibus_proto import subjects
from pibus_proto.api.site_api import SessionRef
from pibus_proto.records import Error, Pong
from pibus_runtime.bus.client import as_refusal
from pibus_runtime.service.web import Wire

_POLICY_VIOLATION, _SERVER_ERROR, _TRY_AGAIN_LATER = 1008, 1011, 1013
_CLOSE_CODES = {
    "capacity": _TRY_AGAIN_LATER,
    "unavailable": _TRY_AGAIN_LATER,
    "internal": _SERVER_ERROR,
}


@websocket("/ws")
async def session_socket(socket: WebSocket[Any, Any, Any], gateway: TheGateway) -> None:
    query = socket.query_params
    async with accepted(socket, lines=query.get("frames") == "lines") as client:
        session = await _find(
            gateway, query.get("session"), query.get("cwd", ""), query.get("site")
        )
        await Conversation(gateway, socket, client).run(session, query.get("after") or None)


@websocket("/ws/events")
async def notice_socket(socket: WebSocket[Any, Any, Any], gateway: TheGateway) -> None:
    wire = Wire.of(socket.scope)

    async def pass_on(message: Msg) -> None:
        if wire.is_full:
            wire.transport.abort()  # it reads the lists again when it reconnects
        client.send(message.data)

    async with accepted(socket, lines=False) as client:
        subscription = await gateway.bus.nats.subscribe(subjects.notice(subjects.ANY), cb=pass_on)
        # Notices were lost while the bus was away, and reconnecting is how a client learns that.
        gateway.bus.on_reconnect.add(wire.transport.close)
        try:
            await read_frames(socket, lambda _: client.tell(Pong()))
        finally:
            gateway.bus.on_reconnect.discard(wire.transport.close)
            await gateway.bus.unsubscribe(subscription)


async def _find(gateway: Gateway, file: str | None, cwd: str, site: str | None) -> SessionRef:
    if file:
        return await gateway.sites.locate(file, site)
    target = await gateway.sites.of_folder(cwd, site)
    return await gateway.placement.reserve(target, cwd)


@asynccontextmanager
async def accepted(socket: WebSocket[Any, Any, Any], lines: bool) -> AsyncIterator[Client]:
    """A failure is told to the client. Litestar would close the socket and log nothing."""
    await socket.accept()
    client = Client(Wire.of(socket.scope), lines=lines)
    try:
        yield client
    except Exception as error:
        refusal = as_refusal(error, "gateway", socket.scope["path"])
        client.tell(Error.of(refusal))
        if client.wire.is_open:
            await socket.close(_CLOSE_CODES.get(refusal.code, _POLICY_VIOLATION), refusal.code)
