"""The notifier on a bare bus, where the test decides when the time to see a notice is over."""

import asyncio

import pytest

from pibus_proto.api.devices_api import PushKeys, PushTarget
from pibus_proto.notices import AgentChanged
from pibus_runner.notify import notifier
from pibus_runner.notify.push import Push
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.attention import AttentionMarks, after_seeing
from tests.support.waiting import until
from tests.workspace.helpers import Device, Listener


@pytest.fixture
async def bus(nats_server):
    bus = Bus(Settings(nats_url=(nats_server.url,)))
    await bus.connect()
    yield bus
    await bus.close()


async def test_what_was_seen_or_aborted_is_not_pushed_and_a_device_that_is_gone_is_dropped(
    bus, monkeypatch
):
    time_is_up = asyncio.Event()
    monkeypatch.setattr(notifier, "_time_to_see", time_is_up.wait)
    push, marks = Push(bus), AttentionMarks(bus)
    teller = notifier.Notifier(bus, "site", push)
    await teller.start()
    with Listener(status=410) as service:
        device = Device(service.url)
        await push.subscribe(PushTarget(service.url, PushKeys(**device.subscription["keys"])))
        for key, ended in (("seen", "done"), ("aborted", "aborted"), ("unseen", "done")):
            teller.note(AgentChanged("site", key, "file", "cwd", "idle", ended, 1))
        await until(lambda: marks.get("unseen"))
        await marks.update("seen", lambda mark: after_seeing(mark, 1))
        time_is_up.set()

        async def is_dropped():
            return not await Bucket(bus, "pibus_push_v1", PushTarget).items()

        await until(is_dropped)
    assert [device.read(each)["attention"]["key"] for each in service.received] == ["unseen"]
