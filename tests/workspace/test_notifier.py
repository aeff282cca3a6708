"""The notifier on a bare bus, where the test decides when the time to see a notice is over."""

import asyncio

import msgspec
import pytest

from pibus_gateway.access.sign_ins import SignIns
from pibus_proto.api.devices_api import Attention, PushTarget, Subscription
from pibus_proto.notices import AgentChanged
from pibus_runner.notify import notifier
from pibus_runner.notify import push as push_module
from pibus_runner.notify.push import Push
from pibus_runner.notify.push_sender import contacts
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.attention import AttentionStore, after_seeing
from tests.support.waiting import until
from tests.workspace.helpers import Device, Listener


@pytest.fixture
async def bus(nats_server):
    bus = Bus(Settings(nats_url=(nats_server.url,)))
    await bus.connect()
    yield bus
    await bus.close()


NEWS = Attention("site", "key", "file", "cwd", "A title", "done", 1, True)


async def subscribe(bus, push, device, **fields):
    sign_in = await SignIns(bus, "token").of_token()
    fields |= device.subscription | {"signIn": sign_in.id}
    return await push.subscribe(msgspec.convert(fields, Subscription))


async def unread():
    return True


async def test_what_was_seen_or_aborted_is_not_pushed_and_a_device_that_is_gone_is_dropped(
    bus, monkeypatch
):
    time_is_up = asyncio.Event()
    monkeypatch.setattr(notifier, "_time_to_see", time_is_up.wait)
    push, marks = Push(bus), AttentionStore(bus)
    teller = notifier.Notifier(bus, "site", push)
    await teller.start()
    with Listener(status=410) as service:
        device = Device(service.url)
        await subscribe(bus, push, device)
        for key, ended in (("seen", "done"), ("aborted", "aborted"), ("unseen", "done")):
            teller.note(AgentChanged("site", key, "file", "cwd", "idle", ended, 1))
        await until(lambda: marks.get("unseen"))
        await marks.update("seen", lambda mark: after_seeing(mark, 1))
        time_is_up.set()

        async def is_dropped():
            return not await Bucket(bus, "pibus_push_v1", PushTarget).items()

        await until(is_dropped)
    assert [device.read(each)["attention"]["key"] for each in service.received] == ["unseen"]


async def test_subscriptions_end_with_their_sign_in_or_token_and_those_without_one_too(bus):
    push, stored = Push(bus), Bucket(bus, "pibus_push_v1", dict)
    old, new = SignIns(bus, "old token"), SignIns(bus, "new token")
    owners = {"stays": await new.begin(), "leaves": await new.begin(), "old": await old.begin()}
    with Listener(status=201) as service:
        for name, sign_in in owners.items():
            fields = Device(f"{service.url}/{name}").subscription | {"signIn": sign_in.id}
            await push.subscribe(msgspec.convert(fields, Subscription))
        release = {"language": "en", "host": "localhost", "site": None}
        await stored.put("of_0_1_0", Device(f"{service.url}/release").subscription | release)
        await new.end(owners["leaves"])
        bus.tasks.spawn(new.follow())

        async def has_ended():
            return not await SignIns(bus, "old token").find(owners["old"].id)

        await until(has_ended)
        await push.send(NEWS, unread)
    assert [each.path for each in service.received] == ["/stays"]
    assert len(await stored.items()) == 1


async def test_a_push_is_repeated_while_that_can_help_and_else_the_page_is_told(bus, monkeypatch):
    monkeypatch.setattr(push_module, "_FIRST_PAUSE_SECONDS", 0.001)
    push = Push(bus)
    with Listener(status=503) as service:
        device = Device(service.url)

        async def recovers():
            service.status = (503, 429, 201)[len(service.received)]
            return True

        await subscribe(bus, push, device, host="pibus.example.org")
        await push.send(NEWS, recovers)
        assert len(service.received) == 3

        service.status = 403
        await push.send(NEWS, unread)
        assert len(service.received) == 5, "once with each contact"
        assert (await subscribe(bus, push, device)).failure.status == 403
        assert (await subscribe(bus, push, device)).failure is None


@pytest.mark.parametrize("host", ["mac.local", "localhost", "desk", "192.168.1.2", "[::1]"])
def test_a_name_that_is_not_public_is_never_the_senders_contact(host):
    assert contacts(host) == ["mailto:pibus@example.com"]
    assert contacts("box.example.org")[0] == "https://box.example.org"
