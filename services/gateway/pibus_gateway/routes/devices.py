"""What a user's devices share: drafts, unread news and push subscriptions."""

from typing import Any

from litestar import Request, Response, delete, get, post, put
from litestar.params import JSONBody
from msgspec.structs import asdict

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.parameters import MaybeText, Text
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import devices_api as api
from pibus_proto.api.methods import Empty
from pibus_runtime.sign_ins import SignIn
from pibus_runtime.site.attention import after_seeing


async def _site_and_path(
    gateway: Gateway, file: str | None, cwd: str, site: str | None
) -> tuple[str, str]:
    if file:
        return await gateway.sites.of_file(file, site), file
    return await gateway.sites.of_folder(cwd, site), cwd


@get("/api/draft")
async def draft(
    gateway: TheGateway,
    file: MaybeText = None,
    cwd: Text = "",
    site: MaybeText = None,
) -> api.SharedDraft:
    """What is typed and not sent in a session, or in a project's next chat."""
    return await gateway.drafts.get(*await _site_and_path(gateway, file, cwd, site))


@put("/api/draft")
async def save_draft(gateway: TheGateway, data: JSONBody[api.DraftUpdate]) -> api.SharedDraft:
    """Store a draft, unless another device has written since `base`. Gives what is stored."""
    site, path = await _site_and_path(gateway, data.file, data.cwd, data.site)
    return await gateway.drafts.save(site, path, data)


@get("/api/attention")
async def attention(gateway: TheGateway, site: MaybeText = None) -> api.AttentionList:
    """The sessions that are unread, waiting or interrupted, newest first."""
    found = await gateway.attention.of_site(site or None)
    return api.AttentionList(sorted(found, key=lambda each: -each.at))


@post("/api/attention/seen", status_code=200)
async def seen(gateway: TheGateway, data: JSONBody[api.Seen]) -> Empty:
    """Mark a session as read on every device."""
    await gateway.attention.update(data.key, lambda old: after_seeing(old, data.at))
    return Empty()


@put("/api/push")
async def subscribe(
    request: Request[Any, SignIn | None, Any],
    gateway: TheGateway,
    data: JSONBody[api.PushTarget],
) -> Response[api.Subscribed]:
    """Push the notices of every site to a browser, for as long as it is signed in."""
    sign_in = request.auth or await gateway.sign_ins.of_token()
    subscription = api.Subscription(**asdict(data), sign_in=sign_in.id)
    return await ask_runner(gateway, api.SUBSCRIBE, subscription, data.site)


@delete("/api/push", status_code=200)
async def unsubscribe(
    gateway: TheGateway, endpoint: Text, site: MaybeText = None
) -> Response[Empty]:
    """Stop pushing to a browser."""
    return await ask_runner(gateway, api.UNSUBSCRIBE, api.PushEndpoint(endpoint), site)
