"""The gateway service: uvicorn around the guarded application."""

from ipaddress import ip_network

from pibus_gateway.access.guard import Guard
from pibus_gateway.app import create_app
from pibus_gateway.context import Gateway
from pibus_proto.api import pairing_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.wire import MAX_RECORD_BYTES
from pibus_runtime.service.process import Service
from pibus_runtime.service.settings import SettingError
from pibus_runtime.service.tls import Certificate
from pibus_runtime.service.web import Server, Wire, listen


async def serve(service: Service) -> None:
    settings = service.settings
    if not settings.auth_token:
        raise SettingError("AUTH_TOKEN is not set, and a gateway started on its own needs it")
    gateway = Gateway(service)
    service.bus.tasks.spawn(gateway.sign_ins.follow())
    service.bus.tasks.spawn(gateway.sites.follow())
    service.bus.tasks.spawn(gateway.feeds.report_presence())
    service.bus.tasks.spawn(gateway.last_projects.follow())
    await _serve_devices(gateway)
    certificate = Certificate(settings) if settings.pibus_tls_cert else None
    server = Server(
        Guard(create_app(gateway), gateway),
        ssl_context_factory=(lambda *_: certificate.context) if certificate else None,
        ws=Wire,
        ws_max_size=MAX_RECORD_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=settings.pibus_heartbeat_ms / 1000,
        ws_ping_timeout=settings.pibus_heartbeat_ms / 1000,
        proxy_headers=bool(settings.pibus_trusted_proxies),
        forwarded_allow_ips=_networks(settings.pibus_trusted_proxies),
    )

    async def stop() -> None:
        await service.stopping.wait()
        server.should_exit = True

    listener = listen(settings.host, settings.port, "PORT")
    service.bus.tasks.spawn(stop())
    service.ready()
    await server.serve([listener])


async def _serve_devices(gateway: Gateway) -> None:
    """For the `pibus` command and the runners, which have the bus and not the token."""

    async def addresses(_: Empty) -> api.Addresses:
        return gateway.addresses

    async def revoke(query: api.DeviceQuery) -> Empty:
        await gateway.sign_ins.revoke(query.id)
        return Empty()

    await gateway.bus.serve(api.ADDRESSES, api.ANY_GATEWAY, addresses)
    await gateway.bus.serve(api.PAIR, api.ANY_GATEWAY, lambda _: gateway.pairings.offer())
    await gateway.bus.serve(api.DEVICES, api.ANY_GATEWAY, lambda _: gateway.sign_ins.devices())
    await gateway.bus.serve(api.REVOKE, api.ANY_GATEWAY, revoke)


def _networks(proxies: tuple[str, ...]) -> list[str]:
    try:
        return [str(ip_network(proxy, strict=False)) for proxy in proxies]
    except ValueError as error:
        raise SettingError(f"PIBUS_TRUSTED_PROXIES: {error}") from None
