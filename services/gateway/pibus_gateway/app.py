"""The Litestar application."""

from importlib.metadata import version

from litestar import Litestar
from litestar.config.cors import CORSConfig
from litestar.di import Provide
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.routes import HTTPRoute

from pibus_gateway.context import Gateway
from pibus_gateway.errors import OperationWithErrors, as_json
from pibus_gateway.routes import handlers

MAX_BODY_BYTES = 2**20


def create_app(gateway: Gateway) -> Litestar:
    origins = [origin.rstrip("/") for origin in gateway.settings.allowed_origins]
    app = Litestar(
        handlers(),
        dependencies={"gateway": Provide(lambda: gateway, sync_to_thread=False)},
        exception_handlers={Exception: as_json},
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
    # Litestar takes this for one handler at a time, and builds the document on its first request.
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            handler.operation_class = OperationWithErrors
    return app
