"""The requests about pi's configuration."""

from asyncio import gather
from asyncio import to_thread as thread
from collections.abc import Callable
from pathlib import Path

from pibus_proto.api import workspace_api as api
from pibus_proto.api.methods import Empty, Request
from pibus_proto.errors import Refusal
from pibus_runner.pi.spares import Spares
from pibus_runner.pi_config import providers, trust
from pibus_runner.pi_config.retirement import retire_agents
from pibus_runner.site_requests import SiteRequests
from pibus_runtime.service.process import Service
from pibus_runtime.site.checkouts import in_checkout, worktrees_of
from pibus_runtime.site.store import SessionStore

_EVERYWHERE = Path("/")


async def serve_pi_config(
    requests: SiteRequests, service: Service, store: SessionStore, spares: Spares
) -> None:
    async def listed(_: Empty) -> api.Providers:
        try:
            found = await spares.ask(
                store.default_cwd,
                lambda pi: pi.request("get_available_models", providers.Available),
            )
        except Refusal as refusal:
            return await thread(providers.listed, [], [refusal.message])
        return await thread(providers.listed, found.models, [])

    async def configure(edit: Callable[[Request], None], request: Request) -> Empty:
        await thread(edit, request)
        await retire_agents(service, store.site, _EVERYWHERE)
        return Empty()

    async def decide_trust(decision: api.TrustDecision) -> api.Trust:
        cwd = store.existing_project(decision.cwd)
        await thread(trust.decide, cwd, decision.trusted)
        affected = {cwd, (shared := in_checkout(cwd)), *await thread(worktrees_of, shared)}
        await gather(*(retire_agents(service, store.site, folder) for folder in affected))
        return await thread(trust.state, cwd)

    await requests.serve(api.PROVIDERS, listed)
    await requests.serve(api.ADD_KEY, lambda r: configure(providers.add_key, r))
    await requests.serve(api.ADD_ENDPOINT, lambda r: configure(providers.add_endpoint, r))
    await requests.serve(api.REMOVE_PROVIDER, lambda r: configure(providers.remove, r))
    await requests.serve(api.TRUST, lambda r: thread(trust.state, store.existing_project(r.path)))
    await requests.serve(api.DECIDE_TRUST, decide_trust)
