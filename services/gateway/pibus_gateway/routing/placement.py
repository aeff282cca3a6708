"""Choosing the runner for a session that has none.

With one runner on a site there is nothing to choose, and nothing is asked. Otherwise each is asked
for its load at the moment of choice: a runner that is dead or draining then drops out at once.
"""

from collections import Counter
from collections.abc import Mapping

from pibus_gateway.routing.sites import Sites
from pibus_proto import subjects
from pibus_proto.api import runner_api as api
from pibus_proto.api.site_api import SessionRef
from pibus_runtime.bus.client import RESTART_SECONDS, Bus

_SECONDS = 1.0


def choose(loads: Mapping[str, api.Load], coming: Mapping[str, int], key: str) -> str:
    """The runner with room and the fewest agents, counting the sessions `coming` to it.

    A spare that already sits on the session's file outweighs one agent. The last tie is broken by
    the session's key, so that gateways racing for one session choose alike.
    """

    def rank(runner: str) -> tuple[bool, int, bool, bool, str]:
        load = loads[runner]
        agents = load.agents + coming.get(runner, 0) - (load.spare == "session")
        tie = subjects.token(runner, key)
        return load.full, agents, load.spare != "session", load.spare is None, tie

    return min(loads, key=rank)


class Placement:
    def __init__(self, bus: Bus, sites: Sites) -> None:
        self._bus = bus
        self._sites = sites
        self._coming: dict[str, str] = {}
        """Session keys, each with the runner that its command is on its way to."""

    async def reserve(self, site: str, cwd: str) -> SessionRef:
        """Name a new session. The runner that does so keeps a spare on it."""
        request = api.NewSession(cwd)
        if loads := await self._loads(site, api.LoadQuery(cwd)):
            runner = choose(loads, Counter(self._coming.values()), cwd)
            return await self._bus.call(api.RESERVE_HERE, runner, request)
        return await self._bus.call(api.RESERVE, site, request, patience=RESTART_SECONDS)

    async def open(self, command: api.Command) -> api.Outcome:
        session = command.session
        loads = await self._loads(session.site, api.LoadQuery(session.cwd, session.file))
        if not loads:
            return await self._bus.call(api.OPEN, session.site, command)
        if (runner := self._coming.get(session.key)) in loads:
            return await self._bus.call(api.OPEN_HERE, runner, command)
        runner = choose(loads, Counter(self._coming.values()), session.key)
        self._coming[session.key] = runner
        try:
            return await self._bus.call(api.OPEN_HERE, runner, command)
        finally:
            self._coming.pop(session.key, None)

    async def has_room(self, site: str) -> bool:
        """Whether a command that one runner refused for capacity is worth sending again."""
        return not all(load.full for load in (await self._loads(site, api.LoadQuery())).values())

    async def _loads(self, site: str, query: api.LoadQuery) -> dict[str, api.Load]:
        if len(runners := self._sites.ids("runner", site)) < 2:
            return {}
        return await self._bus.call_each(api.LOAD, runners, query, _SECONDS)
