"""Every route of the gateway: the handlers in this folder's modules, and the forwarded ones."""

from importlib import import_module
from pkgutil import iter_modules

from litestar.handlers import BaseRouteHandler

from pibus_gateway.routes import forwarded


def handlers() -> list[BaseRouteHandler]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    values = [value for module in modules for value in vars(module).values()]
    return [*forwarded.HANDLERS, *(each for each in values if isinstance(each, BaseRouteHandler))]
