"""A site's model providers. A key passes through here in one request, and never comes back."""

from litestar import Response, Router, delete, get, post, put
from litestar.params import JSONBody

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText, Short
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import packages_api
from pibus_proto.api import workspace_api as api
from pibus_proto.api.methods import Empty


@get()
async def providers(gateway: TheGateway, site: MaybeText = None) -> Response[api.Providers]:
    """The providers that pi's files name or whose models pi offers."""
    return await ask_runner(gateway, api.PROVIDERS, Empty(), site)


@post("/key", status_code=200)
async def add_key(gateway: TheGateway, data: JSONBody[api.NewKey]) -> Response[Empty]:
    """Save or replace a provider's API key in pi's auth.json."""
    return await ask_runner(gateway, api.ADD_KEY, data, data.site)


@post("/endpoint", status_code=200)
async def add_endpoint(gateway: TheGateway, data: JSONBody[api.NewEndpoint]) -> Response[Empty]:
    """Add an OpenAI-compatible endpoint to pi's models.json."""
    return await ask_runner(gateway, api.ADD_ENDPOINT, data, data.site)


@put("/endpoint")
async def edit_endpoint(gateway: TheGateway, data: JSONBody[api.NewEndpoint]) -> Response[Empty]:
    """Change an endpoint. Without `key` it keeps its own, and so does all that is not named."""
    return await ask_runner(gateway, api.EDIT_ENDPOINT, data, data.site)


@post("/endpoint/models", status_code=200)
async def endpoint_models(
    gateway: TheGateway, data: JSONBody[api.EndpointQuery]
) -> Response[api.EndpointModels]:
    """Ask an endpoint which models it has."""
    return await ask_runner(gateway, api.ENDPOINT_MODELS, data, data.site)


@post("/sign-in", status_code=200)
async def sign_in(
    gateway: TheGateway, data: JSONBody[packages_api.NewSignIn]
) -> Response[packages_api.Job]:
    """Start pi's sign-in to a subscription. /api/jobs has what it shows and asks."""
    return await ask_runner(gateway, packages_api.SIGN_IN, data, data.site)


@delete(status_code=200)
async def remove_provider(
    gateway: TheGateway, provider: Short, site: MaybeText = None
) -> Response[Empty]:
    """Take a provider's credential and endpoint out of pi's files."""
    return await ask_runner(gateway, api.REMOVE_PROVIDER, api.ProviderName(provider), site)


router = Router(
    "/api/providers",
    route_handlers=[
        providers,
        add_key,
        add_endpoint,
        edit_endpoint,
        endpoint_models,
        sign_in,
        remove_provider,
    ],
)
