"""Every failure of a route as `{error, code}`, in the answer and in the OpenAPI document."""

from dataclasses import dataclass
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIResponse, OpenAPIType, Operation, Schema

from pibus_proto.errors import HTTP_STATUS, Code, ErrorBody
from pibus_runtime.bus.client import as_refusal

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
                    "cause": Schema(type=OpenAPIType.STRING),
                    "about": Schema(type=OpenAPIType.STRING),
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


def as_json(request: Request[Any, Any, Any], error: Exception) -> Response[ErrorBody]:
    if isinstance(error, HTTPException) and error.status_code < 500:
        status = error.status_code
        code: Code = next((c for c, known in HTTP_STATUS.items() if known == status), "bad_request")
        problems = error.extra if isinstance(error.extra, list) else []
        text = "; ".join(map(_problem, problems)) or error.detail
        return Response(ErrorBody(text, code), status_code=status, headers=error.headers)
    refusal = as_refusal(error, "gateway", request.scope["path"])
    return Response(refusal.body, status_code=HTTP_STATUS[refusal.code])


def _problem(problem: dict[str, str]) -> str:
    if problem.get("message") == "'data'":  # Litestar's words for it
        return "The request has no body."
    return f"{problem.get('key')}: {problem.get('message')}"
