"""The tasks that take longer than a request: a package's change, or a sign-in."""

import msgspec
from litestar import delete, get, post
from litestar.params import JSONBody

from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.parameters import Short
from pibus_proto.api import packages_api as api
from pibus_proto.api.methods import Empty, Method, Reply, Request
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import NoResponder


@get("/api/jobs")
async def job(gateway: TheGateway, job: Short) -> api.Job:
    """How far a package's change or a sign-in has got."""
    return await _ask(gateway, api.JOB, job, _named(job))


@post("/api/jobs/answer", status_code=200)
async def answer_job(gateway: TheGateway, data: JSONBody[api.JobAnswer]) -> Empty:
    """Answer what a sign-in asks."""
    return await _ask(gateway, api.ANSWER_JOB, data.id, data)


@delete("/api/jobs", status_code=200)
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
