"""Every failure of a route as `{error, code}`, in the answer and in the OpenAPI document."""

from dataclasses import dataclass
from typing import Any

import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIResponse, OpenAPIType, Operation, Schema

from pibus_proto.errors import HTTP_STATUS, Refusal
from pibus_runtime.bus.client import BUS_ERRORS

log = structlog.get_logger()

_ERROR = OpenAPIResponse(
    description="A refusal, with a sentence that names the cause",
    content={
        "application/json": OpenAPIMediaType(
            schema=Schema(
                type=OpenAPIType.OBJECT,
                required=["error", "code"],
                properties={
                    "error": Schema(type=OpenAPIType.STRING),
                    "code": Schema(type=OpenAPIType.STRING, enum=list(HTTP_STATUS)),
                },
            )
        )
    },
)


@dataclass
class OperationWithErrors(Operation):
    def __post_init__(self) -> None:
        successes = {s: answer for s, answer in (self.responses or {}).items() if s < "400"}
        self.responses = successes | {"4XX": _ERROR, "503": _ERROR}


def as_json(request: Request[Any, Any, Any], error: Exception) -> Response[dict[str, str]]:
    headers = None
    if isinstance(error, HTTPException) and error.status_code < 500:
        status, headers = error.status_code, error.headers
        code = next((c for c, known in HTTP_STATUS.items() if known == status), "bad_request")
        problems = error.extra if isinstance(error.extra, list) else []
        text = "; ".join(map(_problem, problems)) or error.detail
    else:
        refusal = as_refusal(error, request.scope["path"])
        status, code, text = HTTP_STATUS[refusal.code], refusal.code, refusal.message
    return Response({"error": text, "code": code}, status_code=status, headers=headers)


def _problem(problem: dict[str, str]) -> str:
    if problem.get("message") == "'data'":  # Litestar's words for it
        return "The request has no body."
    return f"{problem.get('key')}: {problem.get('message')}"


def as_refusal(error: Exception, path: str) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, BUS_ERRORS):
        return Refusal("unavailable", "The NATS server cannot be reached.")
    log.error("a request failed", path=path, exc_info=error)
    return Refusal("internal", "The gateway failed; its log has the cause.")
