"""The Litestar application."""

from importlib.metadata import version
from typing import Any

import structlog
from litestar import Litestar, Request, Response
from litestar.config.cors import CORSConfig
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from pibus_gateway.context import Gateway
from pibus_gateway.routes import ROUTERS
from pibus_proto.errors import HTTP_STATUS, Refusal
from pibus_runtime.bus import BUS_ERRORS

log = structlog.get_logger()

MAX_BODY_BYTES = 2**20


def create_app(gateway: Gateway) -> Litestar:
    origins = [origin.rstrip("/") for origin in gateway.settings.allowed_origins]
    return Litestar(
        ROUTERS,
        dependencies={"gateway": Provide(lambda: gateway, sync_to_thread=False)},
        exception_handlers={Exception: _as_json},
        cors_config=CORSConfig(allow_origins=origins, allow_credentials=True) if origins else None,
        request_max_body_size=MAX_BODY_BYTES,
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="pibus",
            version=version("pibus"),
            use_handler_docstrings=True,
            render_plugins=[JsonRenderPlugin()],
            security=[{"token": []}],
            components=Components(
                security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}
            ),
        ),
    )


def _as_json(request: Request[Any, Any, Any], error: Exception) -> Response[dict[str, str]]:
    headers = None
    if isinstance(error, HTTPException) and error.status_code < 500:
        status, headers = error.status_code, error.headers
        code = next((c for c, known in HTTP_STATUS.items() if known == status), "bad_request")
        problems = error.extra if isinstance(error.extra, list) else []
        # Litestar's own sentence for a validation error repeats the address, token and all.
        text = "; ".join(f"{p.get('key')}: {p.get('message')}" for p in problems) or error.detail
    else:
        refusal = _as_refusal(request, error)
        status, code, text = HTTP_STATUS[refusal.code], refusal.code, refusal.message
    return Response({"error": text, "code": code}, status_code=status, headers=headers)


def _as_refusal(request: Request[Any, Any, Any], error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, BUS_ERRORS):
        return Refusal("unavailable", "The NATS server cannot be reached.")
    log.error("a request failed", path=request.scope["path"], exc_info=error)
    return Refusal("internal", "The gateway failed; its log has the cause.")
