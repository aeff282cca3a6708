"""pi's packages, resources and MCP servers, and the tasks that take longer than a request."""

import msgspec
from litestar import Response, Router, delete, get, post
from litestar.params import JSONBody

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.parameters import MaybeText, Short, Text
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import packages_api as api
from pibus_proto.api.methods import Empty, Method, Reply, Request
from pibus_proto.api.repository_api import InFolder
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import NoResponder

_SECONDS = api.START_SECONDS


@get("/packages")
async def resources(
    gateway: TheGateway, cwd: Text = "", site: MaybeText = None
) -> Response[api.Resources]:
    """The packages, extensions, skills and templates that pi has in a folder, with their errors."""
    return await ask_runner(gateway, api.RESOURCES, InFolder(cwd=cwd), site, cwd, _SECONDS)


@post("/packages", status_code=200)
async def change_package(
    gateway: TheGateway, data: JSONBody[api.PackageChange]
) -> Response[api.Job]:
    """Start `pi install`, `pi remove` or `pi update`."""
    return await ask_runner(gateway, api.CHANGE_PACKAGE, data, data.site, data.cwd)


@post("/packages/switch", status_code=200)
async def switch_resource(
    gateway: TheGateway, data: JSONBody[api.ResourceSwitch]
) -> Response[Empty]:
    """Switch an extension, a skill or a template on or off."""
    return await ask_runner(gateway, api.SWITCH_RESOURCE, data, data.site, data.cwd, _SECONDS)


@get("/mcp")
async def mcp_servers(
    gateway: TheGateway, cwd: Text = "", site: MaybeText = None
) -> Response[api.McpServers]:
    """pi's MCP servers. Each is started or connected to, to learn its state."""
    return await ask_runner(gateway, api.MCP_SERVERS, InFolder(cwd=cwd), site, cwd, _SECONDS)


@post("/mcp", status_code=200)
async def change_mcp(gateway: TheGateway, data: JSONBody[api.McpChange]) -> Response[Empty]:
    """Add, remove, enable or disable an MCP server."""
    return await ask_runner(gateway, api.CHANGE_MCP, data, data.site, data.cwd)


@get("/jobs")
async def job(gateway: TheGateway, job: Short) -> api.Job:
    """How far a package's change or a sign-in has got."""
    return await _ask(gateway, api.JOB, job, _named(job))


@post("/jobs/answer", status_code=200)
async def answer_job(gateway: TheGateway, data: JSONBody[api.JobAnswer]) -> Empty:
    """Answer what a sign-in asks."""
    return await _ask(gateway, api.ANSWER_JOB, data.id, data)


@delete("/jobs", status_code=200)
async def cancel_job(gateway: TheGateway, job: Short) -> Empty:
    """End a package's change or a sign-in."""
    return await _ask(gateway, api.CANCEL_JOB, job, _named(job))


def _named(job: str) -> api.JobQuery:
    try:
        return msgspec.convert({"id": job}, api.JobQuery)
    except msgspec.ValidationError:
        raise Refusal("not_found", "There is no such task.") from None


async def _ask(gateway: Gateway, method: Method[Request, Reply], job: str, body: Request) -> Reply:
    try:
        return await gateway.bus.call(method, job.partition("-")[0], body, patience=1)
    except NoResponder:
        if gateway.bus.nats.is_connected:
            raise Refusal("not_found", "That task has ended with its runner.") from None
        raise


router = Router(
    "/api",
    route_handlers=[
        *(resources, change_package, switch_resource, mcp_servers, change_mcp),
        *(job, answer_job, cancel_job),
    ],
)
