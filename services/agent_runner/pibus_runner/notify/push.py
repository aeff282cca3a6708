"""Web Push: the subscriptions of all devices, and the key that they were made for."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from pibus_proto import subjects
from pibus_proto.api.devices_api import Attention, PushEndpoint, PushKey, PushTarget
from pibus_proto.api.methods import Empty
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.service.process_log import log

if TYPE_CHECKING:
    from pibus_runner.notify.push_sender import Sender


_KEPT_SECONDS = 90 * 86_400  # a page renews its subscription whenever it is opened
_DEVICES = 100
_KEY = "vapid"
_LOOPBACK = ("127.0.0.1", "localhost")
_GONE = (404, 410)


async def _sender() -> "type[Sender]":
    """Imported on first use, and off the loop: its libraries cost time and memory."""
    module = await asyncio.to_thread(import_module, f"{__package__}.push_sender")
    return cast("type[Sender]", module.Sender)


class Push:
    def __init__(self, bus: Bus) -> None:
        self._targets = Bucket(bus, "pibus_push_v1", PushTarget, _KEPT_SECONDS)
        self._keys = Bucket(bus, "pibus_push_key_v1", str)

    async def public_key(self, _: Empty) -> PushKey:
        return PushKey((await self._signer()).public_key)

    async def subscribe(self, target: PushTarget) -> Empty:
        if not _is_push_address(target.endpoint):
            raise Refusal("bad_request", "A push endpoint is an https address.")
        try:
            (await _sender()).encrypt(target, b"")
        except ValueError:
            raise Refusal("bad_request", "The subscription's keys are not valid.") from None
        name, known = subjects.token(target.endpoint), await self._targets.items()
        if name not in known and len(known) >= _DEVICES:
            raise Refusal(
                "too_many", f"{_DEVICES} devices are subscribed already.", "too_many_devices"
            )
        await self._targets.put(name, target)
        return Empty()

    async def unsubscribe(self, target: PushEndpoint) -> Empty:
        await self._targets.delete(subjects.token(target.endpoint))
        return Empty()

    async def send(self, mark: Attention) -> None:
        if not (targets := await self._targets.items()):
            return
        sender = await self._signer()

        async def send_to(name: str, target: PushTarget) -> None:
            message = encode({"attention": mark, "language": target.language})
            try:
                status = await asyncio.to_thread(sender.send, target, message, topic=mark.key)
            except OSError as error:
                # It may have arrived, so it is not sent again.
                log.warning("a push failed", error=repr(error))
                return
            if status in _GONE:
                await self._targets.delete(name)
            elif status >= 300:
                log.warning("a push was refused", status=status)

        await asyncio.gather(*(send_to(name, target) for name, target in targets.items()))

    async def _signer(self) -> "Sender":
        """The key is made once for the whole bus: a subscription accepts no other."""
        sender = await _sender()
        while (key := await self._keys.get(_KEY)) is None:
            with suppress(Conflict):
                await self._keys.put(_KEY, sender.new_key(), 0)
        return sender(key)


def _is_push_address(endpoint: str) -> bool:
    try:
        parts = urlsplit(endpoint)
        if not parts.hostname or parts.username or parts.port == 0 or "[" in parts.netloc:
            return False
    except ValueError:
        return False
    is_secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    return is_secure and endpoint.isascii() and endpoint.isprintable()
