"""The requests about pi's configuration."""

from asyncio import gather
from asyncio import to_thread as thread
from collections.abc import Awaitable, Callable
from pathlib import Path

from pibus_proto.api import packages_api as packages
from pibus_proto.api import workspace_api as api
from pibus_proto.api.methods import Empty, Request
from pibus_proto.errors import Refusal
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.spares import Spares
from pibus_runner.pi_config import endpoint_models, providers, trust
from pibus_runner.pi_config.jobs import Jobs
from pibus_runner.pi_config.manager import Manager
from pibus_runner.pi_config.retirement import retire_agents
from pibus_runner.site_requests import SiteRequests
from pibus_runtime.service.process import Service
from pibus_runtime.site.checkouts import in_checkout, worktrees_of
from pibus_runtime.site.store import SessionStore

_EVERYWHERE = Path("/")


async def serve_pi_config(
    requests: SiteRequests, service: Service, store: SessionStore, spares: Spares, pi: list[str]
) -> None:
    manager, jobs, project = Manager(pi), Jobs(service), store.existing_project
    sign_ins: dict[str, str] = {}

    async def listed(_: Empty) -> api.Providers:
        async def ask(pi: Connection) -> tuple[providers.Available, dict[str, str]]:
            models = await pi.request("get_available_models", providers.Available)
            return models, await pi.call("subscriptions", dict[str, str])

        try:
            found, subscriptions = await spares.ask(store.default_cwd, ask)
        except Refusal as refusal:
            return await thread(providers.listed, [], [refusal.message])
        return await thread(providers.listed, found.models, [], subscriptions)

    async def models_of(query: api.EndpointQuery) -> api.EndpointModels:
        address, key = providers.checked_address(query.base_url), query.key.strip()
        if not key and await thread(providers.has_address, query.provider, address):
            key = await spares.ask(
                store.default_cwd, lambda pi: pi.call("key_of", str, query.provider)
            )
        return await thread(endpoint_models.fetch, address, key)

    async def changing(change: Awaitable[None]) -> Empty:
        await change
        await retire_agents(service, store.site, _EVERYWHERE)
        return Empty()

    async def sign_in(request: packages.NewSignIn) -> packages.Job:
        if earlier := sign_ins.get(request.provider):  # it holds the port for the redirect
            await jobs.cancel(packages.JobQuery(earlier))
        cwd, provider = store.default_cwd, request.provider
        job = jobs.start(lambda work: changing(manager.sign_in(cwd, provider, work)))
        sign_ins[provider] = job.id
        return job

    async def change_package(change: packages.PackageChange) -> packages.Job:
        cwd = project(change.cwd)
        return jobs.start(lambda work: changing(manager.change_package(cwd, change, work)))

    async def configure(edit: Callable[[Request], None], request: Request) -> Empty:
        return await changing(thread(edit, request))

    async def decide_trust(decision: api.TrustDecision) -> api.Trust:
        cwd = store.existing_project(decision.cwd)
        await thread(trust.decide, cwd, decision.trusted)
        affected = {cwd, (shared := in_checkout(cwd)), *await thread(worktrees_of, shared)}
        await gather(*(retire_agents(service, store.site, folder) for folder in affected))
        return await thread(trust.state, cwd)

    await requests.serve(api.PROVIDERS, listed)
    await requests.serve(api.ADD_KEY, lambda r: configure(providers.add_key, r))
    await requests.serve(api.ADD_ENDPOINT, lambda r: configure(providers.add_endpoint, r))
    await requests.serve(api.EDIT_ENDPOINT, lambda r: configure(providers.edit_endpoint, r))
    await requests.serve(api.ENDPOINT_MODELS, models_of)
    await requests.serve(api.REMOVE_PROVIDER, lambda r: configure(providers.remove, r))
    await requests.serve(api.TRUST, lambda r: thread(trust.state, store.existing_project(r.path)))
    await requests.serve(api.DECIDE_TRUST, decide_trust)
    await requests.serve(packages.SIGN_IN, sign_in)
    await requests.serve(packages.RESOURCES, lambda r: manager.resources(project(r.cwd)))
    await requests.serve(
        packages.SWITCH_RESOURCE, lambda r: changing(manager.switch(project(r.cwd), r))
    )
    await requests.serve(packages.CHANGE_PACKAGE, change_package)
    await requests.serve(packages.MCP_SERVERS, lambda r: manager.mcp_servers(project(r.cwd)))
    await requests.serve(
        packages.CHANGE_MCP, lambda r: changing(manager.change_mcp(project(r.cwd), r))
    )
    await jobs.serve()
