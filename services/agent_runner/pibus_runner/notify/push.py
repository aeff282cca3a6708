"""Web Push: the subscriptions of all devices, and the key that they were made for."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from msgspec.structs import replace

from pibus_proto import subjects
from pibus_proto.api.devices_api import (
    Attention,
    PushEndpoint,
    PushFailure,
    PushKey,
    Subscribed,
    Subscription,
)
from pibus_proto.api.methods import Empty
from pibus_proto.api.notify_api import Channel, ChannelFailure
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log
from pibus_runtime.sign_ins import sign_in_bucket

if TYPE_CHECKING:
    from pibus_runner.notify.push_sender import Sender


_KEPT_SECONDS = 90 * 86_400  # a page renews its subscription whenever it is opened
_DEVICES = 100
_KEY = "vapid"
_LOOPBACK = ("127.0.0.1", "localhost")
_GONE = (404, 410)
_SHOWS_ALL = ".push.apple.com"
"""Safari ends a subscription whose pushes show nothing. There, the page withdraws notices."""
_RETRY_SECONDS = 600.0
_FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS = 1.0, 120.0


class _Undelivered(Exception):
    def __init__(self, status: int | None) -> None:
        self.status = status


class _NotNow(_Undelivered):
    """The push service is away or busy."""


async def _sender() -> "type[Sender]":
    """Imported on first use, and off the loop: its libraries cost time and memory."""
    module = await asyncio.to_thread(import_module, f"{__package__}.push_sender")
    return cast("type[Sender]", module.Sender)


class Push:
    def __init__(self, bus: Bus) -> None:
        self._subscriptions = Bucket(bus, "pibus_push_v1", Subscription, _KEPT_SECONDS)
        self._sign_ins = sign_in_bucket(bus)
        self._keys = Bucket(bus, "pibus_push_key_v1", str)
        self._showing: dict[str, dict[str, int]] = {}
        """For each session, the subscriptions that got its notice, and that notice's time."""

    async def public_key(self, _: Empty) -> PushKey:
        return PushKey((await self._signer()).public_key)

    async def subscribe(self, target: Subscription) -> Subscribed:
        if not _is_push_address(target.endpoint):
            raise Refusal("bad_request", "A push endpoint is an https address.")
        try:
            (await _sender()).encrypt(target, b"")
        except ValueError:
            raise Refusal("bad_request", "The subscription's keys are not valid.") from None
        name, known = subjects.token(target.endpoint), await self._live()
        if name not in known and len(known) >= _DEVICES:
            raise Refusal(
                "too_many", f"{_DEVICES} devices are subscribed already.", "too_many_devices"
            )
        before = known.get(name, target)
        failure, told = before.failure, before.failure.at if before.failure else 0
        await self._subscriptions.put(name, replace(target, failure=failure, told=told))
        return Subscribed(failure if told != before.told else None)

    async def unsubscribe(self, target: PushEndpoint) -> Empty:
        await self._subscriptions.delete(subjects.token(target.endpoint))
        return Empty()

    async def listed(self) -> list[Channel]:
        found = []
        for name, target in (await self._live()).items():
            sign_in, failure = await self._sign_ins.get(target.sign_in), target.failure
            label = (sign_in and sign_in.name) or urlsplit(target.endpoint).hostname or ""
            why = ChannelFailure(failure.at, _reason(failure.status)) if failure else None
            found.append(Channel(name, "push", label, why))
        return found

    async def test(self, name: str) -> None:
        await self._deliver(name, "test", {"test": True}, seconds=0)

    async def send(self, news: Attention, is_unread: Callable[[], Awaitable[bool]]) -> None:
        async def send_to(name: str) -> None:
            if await self._deliver(name, news.key, {"attention": news}, is_unread):
                self._showing.setdefault(news.key, {})[name] = news.at
                if not await is_unread():  # it was handled while it was on its way
                    await self.withdraw(news.key)

        await asyncio.gather(*map(send_to, await self._live()))

    async def withdraw(self, key: str) -> None:
        """Take a session's notice off the devices that got it."""

        async def withdraw_from(name: str, at: int) -> None:
            target = await self._subscriptions.get(name)
            if target and not (urlsplit(target.endpoint).hostname or "").endswith(_SHOWS_ALL):
                # Under another topic: it must not replace news that follows it.
                await self._deliver(name, f"gone{key}", {"withdrawn": {"key": key, "at": at}})

        await asyncio.gather(*(withdraw_from(*each) for each in self._showing.pop(key, {}).items()))

    async def _deliver(
        self,
        name: str,
        topic: str,
        fields: dict[str, object],
        is_wanted: Callable[[], Awaitable[bool]] | None = None,
        seconds: float = _RETRY_SECONDS,
    ) -> bool:
        """Repeating is safe: a browser shows the same news once, however often it arrives."""

        async def attempt() -> bool:
            target = await self._subscriptions.get(name)
            if not (target and await self._is_signed_in(target)):
                return False
            if is_wanted and not await is_wanted():
                return False
            sender = await self._signer()
            message = encode(fields | {"language": target.language})
            try:
                status = await asyncio.to_thread(sender.send, target, message, topic)
            except OSError:
                raise _NotNow(None) from None
            if status in _GONE:
                await self._subscriptions.delete(name)
                return False
            if status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS:
                raise _NotNow(status)
            if status >= 300:
                raise _Undelivered(status)
            if target.failure:
                await self._note_failure(name, None)
            return True

        try:
            return await retry(
                attempt,
                (_NotNow, *BUS_ERRORS),
                seconds=seconds,
                pause=_FIRST_PAUSE_SECONDS,
                max_pause=_LAST_PAUSE_SECONDS,
            )
        except _Undelivered as undelivered:
            log.warning("a push was given up", status=undelivered.status)
            await self._note_failure(name, PushFailure(now_ms(), undelivered.status))
            return False

    async def _note_failure(self, name: str, failure: PushFailure | None) -> None:
        target, revision = await self._subscriptions.get_revision(name)
        if target:
            with suppress(Conflict):  # renewed or ended this moment
                await self._subscriptions.put(name, replace(target, failure=failure), revision)

    async def _live(self) -> dict[str, Subscription]:
        """The subscriptions whose sign-in has not ended. The others are dropped."""
        found = await self._subscriptions.items()
        for name, subscription in [*found.items()]:
            if not await self._is_signed_in(subscription):
                await self._subscriptions.delete(name)
                del found[name]
        return found

    async def _is_signed_in(self, subscription: Subscription) -> bool:
        sign_in = subscription.sign_in and await self._sign_ins.get(subscription.sign_in)
        return bool(sign_in and sign_in.is_live)

    async def _signer(self) -> "Sender":
        """The key is made once for the whole bus: a subscription accepts no other."""
        sender = await _sender()
        _, key = await self._keys.update(_KEY, lambda stored: stored or sender.new_key())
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


def _reason(status: int | None) -> str:
    return f"The push service {f'answered with status {status}' if status else 'is unreachable'}."
