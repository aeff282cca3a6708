"""The notifier on a bare bus, where the test decides when the time to see a notice is over."""

import asyncio
import json
import socket

import msgspec
import pytest
from msgspec.structs import replace

from pibus_gateway.access.sign_ins import SignIns
from pibus_proto.api.devices_api import Attention, PushTarget, Subscription
from pibus_proto.api.notify_api import PreferencesUpdate
from pibus_proto.notices import AgentChanged
from pibus_runner.notify import apprise_channels, notifier
from pibus_runner.notify import push as push_module
from pibus_runner.notify.push import Push
from pibus_runner.notify.push_sender import contacts
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.preferences import PreferenceStore
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.attention import AttentionStore, after_seeing
from pibus_runtime.tasks import cancel_all
from tests.support.ports import free_port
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
    teller = notifier.Notifier(bus, "site")
    push, marks = teller.push, AttentionStore(bus)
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
            service.status = (503, 429, 201, 201)[len(service.received)]
            return True

        await subscribe(bus, push, device, host="pibus.example.org")
        await push.send(NEWS, recovers)
        assert len(service.received) == 3

        service.status = 403
        await push.send(NEWS, unread)
        assert len(service.received) == 5, "once with each contact"
        assert (await subscribe(bus, push, device)).failure.status == 403
        assert (await subscribe(bus, push, device)).failure is None
        [channel] = await push.listed()
        assert "403" in channel.failure.reason
        service.status = 201
        await push.test(channel.id)
        assert device.read(service.received[-1])["test"]
        assert (await push.listed())[0].failure is None


async def test_a_private_notice_has_no_content_and_one_that_is_handled_is_withdrawn(
    bus, monkeypatch
):
    monkeypatch.setattr(notifier, "_SEEN_WITHIN_SECONDS", 0)
    with Listener(status=201) as service, Listener(status=200) as hook:
        bus.settings = replace(bus.settings, pibus_notify_urls=hook.url.replace("http", "json"))
        teller, device = notifier.Notifier(bus, "site"), Device(service.url)
        await teller.start()
        await subscribe(bus, teller.push, device)
        await PreferenceStore(bus).update(PreferencesUpdate(private_notices=True))
        teller.note(AgentChanged("site", "key", "/secret.jsonl", "/secret", "idle", "failed", 7))
        await until(lambda: service.received and hook.received)
        await AttentionStore(bus).update("key", lambda mark: after_seeing(mark, 7))
        await until(lambda: len(service.received) == 2)
    news, withdrawal = map(device.read, service.received)
    assert news["attention"]["reason"] == "failed"
    assert json.loads(hook.received[0].body)["message"] == "Failed"
    assert "secret" not in f"{news}{hook.received}"
    assert withdrawal["withdrawn"] == {"key": "key", "at": 7}


async def test_channels_that_refuse_fail_or_hang_keep_their_failure_and_hold_up_no_other(
    bus, monkeypatch
):
    monkeypatch.setattr(apprise_channels, "_RETRY_SECONDS", 0)
    with (
        Listener(status=200) as ntfy,
        Listener(status=500) as failing,
        socket.create_server(("127.0.0.1", 0)) as hanging,
    ):
        addresses = [
            f"json://127.0.0.1:{hanging.getsockname()[1]}/?rto=600",
            f"json://127.0.0.1:{free_port()}/secret-path",
            failing.url.replace("http", "json"),
            "nothing://secret-token",
            ntfy.url.replace("http", "ntfy") + "/topic?mode=private&image=no&tags=a,b",
        ]
        bus.settings = replace(bus.settings, pibus_notify_urls=", ".join(addresses))
        channels = apprise_channels.AppriseChannels(bus, "site")
        sending = asyncio.create_task(channels.send(replace(NEWS, text="好 @everyone"), unread))

        async def failures():
            found = [each.failure and each.failure.reason for each in await channels.listed()]
            return all(found[1:4]) and ntfy.received and found

        found = await until(failures)
        assert (found[0], found[4], sending.done()) == (None, None, False)
        assert "500" in found[2]
        assert "secret" not in str(await channels.listed())
        sent = json.loads(ntfy.received[0].body)
        assert (sent["title"], sent["message"]) == ("A title", "Finished · cwd\n好 @\u2060everyone")
        await cancel_all([sending])

        monkeypatch.setattr(apprise_channels, "_SECONDS", 0.1)
        await channels.test((await channels.listed())[0].id)
        assert "did not answer" in (await channels.listed())[0].failure.reason


@pytest.mark.parametrize("host", ["mac.local", "localhost", "desk", "192.168.1.2", "[::1]"])
def test_a_name_that_is_not_public_is_never_the_senders_contact(host):
    assert contacts(host) == ["mailto:pibus@example.com"]
    assert contacts("box.example.org")[0] == "https://box.example.org"
