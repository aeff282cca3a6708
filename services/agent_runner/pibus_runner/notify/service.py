"""The requests about notices that a runner answers."""

from pibus_proto.api import devices_api, notify_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.notify_api import Channel, ChannelList, ChannelQuery
from pibus_proto.errors import Refusal
from pibus_runner.notify.notifier import Notifier
from pibus_runner.site_requests import SiteRequests


async def serve_notices(requests: SiteRequests, notifier: Notifier) -> None:
    push, apprise = notifier.push, notifier.apprise

    async def channels(_: Empty) -> ChannelList:
        return ChannelList([*await push.listed(), *await apprise.listed()])

    async def find(id_: str) -> Channel:
        for channel in (await channels(Empty())).channels:
            if channel.id == id_:
                return channel
        raise Refusal("not_found", "Notices no longer go there.")

    async def test(query: ChannelQuery) -> Channel:
        await (push if (await find(query.id)).kind == "push" else apprise).test(query.id)
        return await find(query.id)

    await notifier.start()
    await requests.serve(devices_api.PUSH_KEY, push.public_key)
    await requests.serve(devices_api.SUBSCRIBE, push.subscribe)
    await requests.serve(devices_api.UNSUBSCRIBE, push.unsubscribe)
    await requests.serve(notify_api.CHANNELS, channels)
    await requests.serve(notify_api.TEST_CHANNEL, test)
