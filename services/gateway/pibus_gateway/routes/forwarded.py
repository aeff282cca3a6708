"""The routes that are no more than a request to a runner, as a table.

A body is the request as it stands. A route without one takes `site`, and `cwd` if its request has
that. Keys pass through here in one request, and never come back.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler
from litestar.params import JSONBody

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText, Text
from pibus_gateway.routes.replies import RUNNER_SECONDS, ask_runner
from pibus_proto.api import devices_api, link_api, notify_api, terminals_api
from pibus_proto.api import packages_api as packages
from pibus_proto.api import repository_api as git
from pibus_proto.api import workspace_api as workspace
from pibus_proto.api.methods import Empty, Method

_TABLE: dict[str, tuple[Method[Any, Any], str]] = {
    "GET project/checkout": (git.CHECKOUT, "The branch, and what is uncommitted or unpushed."),
    "POST project/commit": (git.COMMIT, "Commit files as they are. Other staged ones stay so."),
    "POST project/push": (git.PUSH, "Push the folder's branch."),
    "GET project/worktrees": (git.WORKTREES, "The repository's checkout and its worktrees."),
    "POST project/worktrees": (git.ADD_WORKTREE, "Make a worktree on a new branch, and set it up."),
    "POST project/trust": (workspace.DECIDE_TRUST, "Save it in trust.json; idle agents restart."),
    "GET packages": (packages.RESOURCES, "pi's packages and resources, with their errors."),
    "POST packages": (packages.CHANGE_PACKAGE, "Start `pi install`, `pi remove` or `pi update`."),
    "POST packages/switch": (packages.SWITCH_RESOURCE, "Switch a resource on or off."),
    "GET mcp": (packages.MCP_SERVERS, "pi's MCP servers. Each is contacted to learn its state."),
    "POST mcp": (packages.CHANGE_MCP, "Add, remove, enable or disable an MCP server."),
    "GET providers": (workspace.PROVIDERS, "Those that pi's files name or whose models it offers."),
    "POST providers/key": (workspace.ADD_KEY, "Save or replace an API key in pi's auth.json."),
    "POST providers/endpoint": (workspace.ADD_ENDPOINT, "Add an OpenAI-compatible endpoint."),
    "PUT providers/endpoint": (workspace.EDIT_ENDPOINT, "Change one. What is not given stays."),
    "POST providers/endpoint/models": (workspace.ENDPOINT_MODELS, "Ask one for its models."),
    "POST providers/sign-in": (packages.SIGN_IN, "Start a subscription's sign-in, as a job."),
    "POST terminals": (terminals_api.OPEN, "Start the user's shell in a folder."),
    "GET link": (link_api.STATUS, "Whether the link is in pi's folder."),
    "POST link": (link_api.INSTALL, "As `pibus link install`."),
    "DELETE link": (link_api.UNINSTALL, "As `pibus link uninstall`."),
    "GET push": (devices_api.PUSH_KEY, "The key that a browser subscribes with."),
    "GET channels": (notify_api.CHANNELS, "The browsers and Apprise addresses that get notices."),
    "POST channels/test": (notify_api.TEST_CHANNEL, "Send a test notice. `failure` tells of one."),
}
_SECONDS: dict[Method[Any, Any], float] = {
    **dict.fromkeys((git.COMMIT, git.PUSH, git.ADD_WORKTREE), git.CHANGE_SECONDS),
    **dict.fromkeys(
        (packages.RESOURCES, packages.SWITCH_RESOURCE, packages.MCP_SERVERS), packages.START_SECONDS
    ),
}


def _handler(address: str, method: Method[Any, Any], description: str) -> HTTPRouteHandler:
    verb, path = address.split()
    seconds = _SECONDS.get(method, RUNNER_SECONDS)

    async def of_site(gateway: TheGateway, site: MaybeText = None) -> Any:
        return await ask_runner(gateway, method, Empty(), site, "", seconds)

    async def of_folder(gateway: TheGateway, cwd: Text = "", site: MaybeText = None) -> Any:
        return await ask_runner(gateway, method, git.InFolder(cwd=cwd), site, cwd, seconds)

    async def with_body(gateway: TheGateway, data: Any) -> Any:
        return await ask_runner(gateway, method, data, data.site, getattr(data, "cwd", ""), seconds)

    ask: Callable[..., Awaitable[Any]]
    ask = of_site if method.request is Empty else of_folder if verb == "GET" else with_body
    # Litestar checks a request, and describes the route, by these.
    with_body.__annotations__["data"] = JSONBody[method.request]  # type: ignore[misc,name-defined]
    ask.__annotations__["return"] = Response[method.reply]  # type: ignore[name-defined]
    ask.__name__, ask.__doc__ = method.name, description
    return route(f"/api/{path}", http_method=verb, status_code=200)(ask)  # type: ignore[arg-type]


HANDLERS = [_handler(address, *row) for address, row in _TABLE.items()]
