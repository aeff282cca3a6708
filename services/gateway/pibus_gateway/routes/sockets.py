"""The two WebSockets: a session's, and everyone's notices."""

from typing import Any

from litestar import Router, WebSocket, websocket
from litestar.di import NamedDependency
from nats.aio.msg import Msg

from pibus_gateway.context import Gateway
from pibus_gateway.conversation import Conversation, frames_from
from pibus_gateway.tab import Client
from pibus_gateway.wire import Wire
from pibus_proto import subjects
from pibus_proto.errors import Refusal
from pibus_proto.records import Error, Pong
from pibus_proto.site_api import SessionRef
from pibus_runtime.bus import BUS_ERRORS

_TRY_AGAIN_LATER, _POLICY_VIOLATION = 1013, 1008


@websocket("/ws")
async def session_socket(
    socket: WebSocket[Any, Any, Any], gateway: NamedDependency[Gateway]
) -> None:
    query = socket.query_params
    await socket.accept()
    client = Client(Wire.of(socket.scope), lines=query.get("frames") == "lines")
    try:
        session = await _find(
            gateway, query.get("session"), query.get("cwd", ""), query.get("site")
        )
        await Conversation(gateway, socket, client).run(session, query.get("after") or None)
    except Refusal as refusal:
        await _turn_away(socket, client, refusal)
    except BUS_ERRORS:
        await _turn_away(socket, client, Refusal("unavailable", "The NATS server is away."))


@websocket("/ws/events")
async def notice_socket(
    socket: WebSocket[Any, Any, Any], gateway: NamedDependency[Gateway]
) -> None:
    wire = Wire.of(socket.scope)
    client = Client(wire, lines=False)

    async def pass_on(message: Msg) -> None:
        if wire.is_full:
            wire.transport.abort()  # it reads the lists again when it reconnects
        client.send(message.data)

    await socket.accept()
    subscription = await gateway.bus.nats.subscribe(subjects.notice(subjects.ANY), cb=pass_on)
    # Notices were lost while the bus was away, and reconnecting is how a client learns that.
    gateway.bus.on_reconnect.add(wire.transport.close)
    try:
        async for _ in frames_from(socket):
            await wire.drained()
            client.tell(Pong())
    finally:
        gateway.bus.on_reconnect.discard(wire.transport.close)
        await gateway.bus.unsubscribe(subscription)


async def _find(gateway: Gateway, file: str | None, cwd: str, site: str | None) -> SessionRef:
    if file:
        return await gateway.sites.locate(file, site)
    target = await gateway.sites.of_folder(cwd, site)
    return await gateway.placement.reserve(target, cwd)


async def _turn_away(socket: WebSocket[Any, Any, Any], client: Client, refusal: Refusal) -> None:
    client.tell(Error(refusal.code, refusal.message))
    if client.wire.is_open:
        is_passing = refusal.code in ("capacity", "unavailable")
        await socket.close(_TRY_AGAIN_LATER if is_passing else _POLICY_VIOLATION, refusal.code)


router = Router("/", route_handlers=[session_socket, notice_socket])
