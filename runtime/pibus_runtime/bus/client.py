"""The connection to NATS, and typed requests and notices over it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

import msgspec
import nats.errors
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.errors import APIError, ServiceUnavailableError

from pibus_proto import subjects
from pibus_proto.api.methods import Method, Reply, Request
from pibus_proto.errors import Cause, Code, Refusal
from pibus_proto.notices import Announcement
from pibus_proto.wire import encode
from pibus_runtime.bus.access import connection_options
from pibus_runtime.bus.nats_client import NatsClient
from pibus_runtime.bus.parcels import Parcels
from pibus_runtime.bus.server_versions import objection_to
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SettingError, Settings
from pibus_runtime.tasks import Tasks

T = TypeVar("T")

REQUEST_SECONDS = 10.0
RESTART_SECONDS = 5.0
"""The patience that outlasts a restart of NATS or of a service."""
_RECONNECT_SECONDS = 0.1
_REFUSAL = "Pibus-Refusal"
_CAUSE = "Pibus-Cause"

BUS_ERRORS = (nats.errors.Error, TimeoutError, ConnectionError)
"""What a call on the bus raises while the server is away or unwell."""
NO_JETSTREAM = "The NATS server has no JetStream; start it with `-js`."


def lacks_jetstream(error: Exception) -> bool:
    """One that is only unwell answers with a code."""
    return isinstance(error, ServiceUnavailableError) and error.code is None


class NoResponder(Refusal):
    """Nobody serves the subject, so the request certainly had no effect."""


class NoAnswer(Refusal):
    """No reply came, so the request may or may not have had its effect."""


class Bus:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.nats = NatsClient()
        self.tasks = Tasks()
        self.on_reconnect: set[Callable[[], object]] = set()
        self.closed = asyncio.Event()
        """Set when the connection has ended for good, which the server can also decide."""
        self._parcels = Parcels(self.nats)
        self._waiting: set[asyncio.Timeout] = set()
        self._patient: dict[asyncio.Timeout, str | None] = {}
        self._logged = deque[str](maxlen=4)

    @property
    def is_clustered(self) -> bool:
        return self.nats.is_clustered

    async def connect(self) -> None:
        """Wait for the server, for as long as that takes, and reconnect for ever."""
        await self.nats.connect(
            **connection_options(self.settings),
            max_reconnect_attempts=-1,
            reconnect_time_wait=_RECONNECT_SECONDS,  # type: ignore[arg-type]  # only slept on
            ping_interval=10,
            inbox_prefix="pibus_reply",
            error_cb=self._failed,
            disconnected_cb=self._disconnected,
            reconnected_cb=self._reconnected,
            closed_cb=self._closed,
        )
        found = self.nats.connected_server_version
        if objection := objection_to((found.major, found.minor, found.patch)):
            version = f"{found.major}.{found.minor}.{found.patch}"
            await self.close()
            raise SettingError(f"NATS_URL: nats-server {version} {objection}. Upgrade it.")

    async def close(self) -> None:
        await self.tasks.close()
        # Closed just as it starts to reconnect, nats-py even raises `CancelledError`.
        if error := (await asyncio.gather(self.nats.close(), return_exceptions=True))[0]:
            log.debug("the bus was gone at the end", error=repr(error))

    async def request(
        self, subject: str, data: bytes, timeout: float, headers: dict[str, str] | None = None
    ) -> Msg:
        """One round trip. It times out at once if the connection is or goes down."""
        if not self.nats.is_connected:
            raise nats.errors.NoRespondersError
        async with asyncio.timeout(None) as deadline:
            self._waiting.add(deadline)
            try:
                return await self.nats.request(subject, data, timeout, headers=headers)
            finally:
                self._waiting.discard(deadline)

    async def call(
        self,
        method: Method[Request, Reply],
        target: str,
        request: Request,
        timeout: float = REQUEST_SECONDS,
        *,
        patience: float = 0,
        repeatable: bool = True,
    ) -> Reply:
        """With `patience`, go on asking for that many seconds while nobody answers.

        What is not `repeatable` is sent again only while it has certainly reached nobody.
        """

        async def attempt() -> bytes:
            async with asyncio.timeout(None) as waiting:
                self._patient[waiting] = target if patience and repeatable else None
                try:
                    return await self._exchange(method, target, request, timeout)
                finally:
                    del self._patient[waiting]

        errors = (NoResponder, NoAnswer) if repeatable else (NoResponder,)
        body = await retry(
            lambda: retry(attempt, TimeoutError, pause=0),  # which only `ask_again` causes
            errors,
            seconds=patience,
            pause=_RECONNECT_SECONDS / 2,
        )
        if method.reply is bytes:
            return cast(Reply, body)
        return msgspec.json.decode(body, type=method.reply)

    async def call_each(
        self, method: Method[Request, Reply], targets: list[str], request: Request, timeout: float
    ) -> dict[str, Reply]:
        """The replies by target, without those that refuse or do not answer."""
        asked = [self.call(method, target, request, timeout) for target in targets]
        answers = zip(targets, await asyncio.gather(*asked, return_exceptions=True), strict=True)
        return {target: reply for target, reply in answers if not isinstance(reply, BaseException)}

    def ask_again(self, target: str) -> None:
        """Repeat the patient calls that wait for `target`: whoever had them may have died."""
        _cut_short(attempt for attempt, asked in self._patient.items() if asked == target)

    async def _exchange(
        self, method: Method[Request, Any], target: str, request: Request, timeout: float
    ) -> bytes:
        headers = None
        try:
            data, headers = await self._parcels.pack(encode(request))
            reply = await self.request(method.subject(target), data, timeout, headers)
            body = await self._parcels.unpack(reply)
        except nats.errors.NoRespondersError:
            missing = method.served_by if self.nats.is_connected else "NATS server"
            raise NoResponder("unavailable", f"No {missing} can be reached.") from None
        except BUS_ERRORS:
            raise NoAnswer("unavailable", f"The {method.served_by} did not answer.") from None
        finally:
            self._parcels.drop(headers)  # or each retry of a large request would add a copy
        if reply.headers and _REFUSAL in reply.headers:
            code, message = msgspec.json.decode(body, type=tuple[Code, str])
            cause, _, about = reply.headers.get(_CAUSE, "").partition(" ")
            raise Refusal(code, message, cast(Cause, cause) or None, unquote(about) or None)
        return body

    async def serve(
        self,
        method: Method[Request, Reply],
        target: str,
        handler: Callable[[Request], Awaitable[Reply | bytes]],
    ) -> Subscription:
        """Answer requests concurrently. A handler may return JSON bytes, or raise `Refusal`."""
        decoder = msgspec.json.Decoder(method.request)

        async def answer(message: Msg) -> None:
            refused: dict[str, str] = {}
            try:
                reply = await handler(decoder.decode(await self._parcels.unpack(message)))
                body = reply if isinstance(reply, bytes) else encode(reply)
            except Exception as error:
                refusal = as_refusal(error, method.served_by, method.name)
                body, refused = encode((refusal.code, refusal.message)), {_REFUSAL: "1"}
                if refusal.cause:
                    refused[_CAUSE] = f"{refusal.cause} {quote(refusal.about or '')}"
            data, headers = await self._parcels.pack(body)
            await self.publish(message.reply, data, {**(headers or {}), **refused})

        async def receive(message: Msg) -> None:
            self.tasks.spawn(answer(message))

        return await self.nats.subscribe(method.subject(target), queue="servers", cb=receive)

    async def publish(
        self, subject: str, data: bytes, headers: dict[str, str] | None = None
    ) -> None:
        """Send what may be lost: whoever needs it asks again after an outage."""
        try:
            await self.nats.publish(subject, data, headers=headers or None)
        except BUS_ERRORS as error:
            log.debug("a message was not sent", subject=subject, error=repr(error))

    async def announce(self, notice: Announcement) -> None:
        await self.publish(subjects.notice(str(notice.__struct_config__.tag)), encode(notice))

    async def listen(
        self, subject: str, kind: type[T], handler: Callable[[T], object]
    ) -> Subscription:
        decoder = msgspec.json.Decoder(kind)

        async def receive(message: Msg) -> None:
            handler(decoder.decode(message.data))

        return await self.nats.subscribe(subject, cb=receive)

    async def unsubscribe(self, *subscriptions: Subscription) -> None:
        for subscription in subscriptions:
            try:
                await subscription.unsubscribe()
            except BUS_ERRORS as error:
                log.debug("a subscription was already gone", error=repr(error))

    async def _failed(self, error: Exception) -> None:
        # Ten reconnection attempts a second would fill the log with the same few lines.
        if (text := repr(error)) not in self._logged:
            self._logged.append(text)
            log.warning("bus error", error=text)

    async def _disconnected(self) -> None:
        _cut_short(self._waiting)

    async def _closed(self) -> None:
        self.closed.set()

    async def _reconnected(self) -> None:
        log.info("bus reconnected")
        self._logged.clear()
        for callback in list(self.on_reconnect):
            callback()


def _cut_short(waits: Iterable[asyncio.Timeout]) -> None:
    for wait in waits:
        if not wait.expired():
            wait.reschedule(0)


def as_refusal(error: Exception, service: str, request: str) -> Refusal:
    """What to tell whoever asked. What only a programmer can read goes to the log."""
    match error:
        case Refusal():
            return error
        case RecursionError():
            return Refusal("bad_request", "The request is nested too deeply.")
        case msgspec.ValidationError():
            return Refusal("bad_request", f"The request is not valid: {error}.")
        case APIError(description=str(description)) if description:
            return Refusal("unavailable", f"The NATS server refused: {description}.")
        case _ if isinstance(error, BUS_ERRORS):
            return Refusal("unavailable", "The NATS server cannot be reached.")
    log.error("a request failed", request=request, exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return Refusal("internal", f"The {service} failed: {error.strerror}.")
    return Refusal("internal", f"The {service} failed; its log has the cause.")
