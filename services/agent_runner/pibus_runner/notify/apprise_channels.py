"""Notices to ntfy, Telegram, Slack and the like: the addresses of PIBUS_NOTIFY_URLS."""

import asyncio
import re
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import PurePath
from subprocess import DEVNULL, PIPE
from urllib.parse import urlencode

from pibus_proto import subjects
from pibus_proto.api import pairing_api
from pibus_proto.api.devices_api import Attention, Reason
from pibus_proto.api.methods import Empty
from pibus_proto.api.notify_api import Channel, ChannelFailure
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runner.notify.gist import shortened
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log

_SECONDS = 30.0
_RETRY_SECONDS, _FIRST_PAUSE_SECONDS = 120.0, 15.0
_FAILURE_KEPT_SECONDS = 30 * 86_400
_REASONS: dict[Reason, str] = {
    "done": "Finished",
    "failed": "Failed",
    "waiting": "Waiting for your answer",
    "interrupted": "Interrupted",
}
_MENTION = re.compile(r"@|<(?=[!#]|https?:)")
"""With a word joiner after it, a model's text neither rings a whole chat nor hides a link."""


class _Undelivered(Exception):
    pass


def addresses_in(setting: str) -> list[str]:
    """An address may have commas of its own."""
    return [each for each in re.split(r"[\s,]+(?=[\w+]+://)", setting.strip(", \n")) if each]


def wording(news: Attention, page: str | None) -> tuple[str, str]:
    """A title and a body. News without a file is private, and leads to the inbox."""
    project = PurePath(news.cwd).name
    lines = [" · ".join(filter(None, [_REASONS[news.reason], project])), news.text]
    title, body = news.title or project or "pibus", "\n".join(filter(None, lines))
    title, body = (_MENTION.sub("\\g<0>\u2060", text) for text in (title, body))
    place = (
        f"session?{urlencode({'file': news.file, 'site': news.site})}" if news.file else "agents"
    )
    return title, f"{body}\n{page}/#/{place}" if page else body


class AppriseChannels:
    def __init__(self, bus: Bus, site: str) -> None:
        self._bus = bus
        given = addresses_in(bus.settings.pibus_notify_urls)
        self._addresses = {subjects.token(site, address): address for address in given}
        self._failures = Bucket(
            bus, "pibus_channel_failures_v1", ChannelFailure, _FAILURE_KEPT_SECONDS
        )
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def listed(self) -> list[Channel]:
        return [
            Channel(id_, "apprise", _scheme(address), await self._failures.get(id_))
            for id_, address in self._addresses.items()
        ]

    async def test(self, id_: str) -> None:
        with suppress(_Undelivered):
            await self._post(id_, "pibus", "This is a test. Notices reach you here.")

    async def send(self, news: Attention, is_unread: Callable[[], Awaitable[bool]]) -> None:
        async def attempt(id_: str) -> None:
            async with self._turns[id_]:  # which keeps the order, and bounds the processes
                if await is_unread():
                    await self._post(id_, *wording(news, await self._page()))

        async def send_to(id_: str) -> None:
            with suppress(_Undelivered):
                await retry(
                    lambda: attempt(id_),
                    (_Undelivered, *BUS_ERRORS),
                    seconds=_RETRY_SECONDS,
                    pause=_FIRST_PAUSE_SECONDS,
                    max_pause=_RETRY_SECONDS,
                )

        await asyncio.gather(*map(send_to, self._addresses))

    async def _page(self) -> str | None:
        with suppress(Refusal):
            found = await self._bus.call(pairing_api.ADDRESSES, pairing_api.ANY_GATEWAY, Empty())
            return [*found.remote, found.local][0]
        return None

    async def _post(self, id_: str, title: str, body: str) -> None:
        address = self._addresses[id_]
        reason = await _run_apprise(address, title, body)
        with suppress(*BUS_ERRORS):  # or a notice that was delivered would be sent again
            if reason:
                await self._failures.put(id_, ChannelFailure(now_ms(), reason))
            else:
                await self._failures.delete(id_)
        if reason:
            log.warning("a notice was not delivered", channel=_scheme(address))
            raise _Undelivered


def _scheme(address: str) -> str:
    return found[1] if (found := re.match(r"([\w+]+)://", address)) else "?"


async def _run_apprise(address: str, title: str, body: str) -> str | None:
    """Why it failed, if it did. The address is not an argument, which others could read."""
    command = sys.executable, "-P", "-m", f"{__package__}.apprise_sender"
    sender = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(_SECONDS):
            output, _ = await sender.communicate(encode([address, title, body]))
    except TimeoutError:
        return f"The service did not answer within {_SECONDS:g} s."
    finally:
        with suppress(ProcessLookupError):
            sender.kill()
        await sender.wait()
    if not sender.returncode:
        return None
    reason = output.decode(errors="replace")
    for part in re.findall(r"[\w%.~+-]{6,}", address.partition("://")[2]):
        reason = reason.replace(part, "…")
    return shortened(reason) or "Apprise failed."
