"""This runner's agents, as `/api/agents`, placement and the metrics see them."""

from pathlib import Path
from typing import get_args

from pibus_proto.api.runner_api import AgentInfo, AgentList, Load, LoadQuery
from pibus_proto.notices import Activity
from pibus_proto.wire import now_ms
from pibus_runner.pool.pool import Pool
from pibus_runtime.service.metrics import Gauge


def load(pool: Pool, query: LoadQuery) -> Load:
    live = [session for session in pool.sessions.values() if session.agent or session.starting]
    full = 0 < pool.settings.max_concurrent_agents <= sum(session.busy for session in live)
    if (file := pool.spares.file_of(pool.site.store.project(query.cwd))) is None:
        return Load(len(live), full, None)
    return Load(len(live), full, "session" if file == Path(query.file) else "project")


def measure(pool: Pool) -> None:
    def agents() -> dict[str, int]:
        now = [session.activity for session in pool.sessions.values() if session.agent]
        return {activity: now.count(activity) for activity in get_args(Activity)}

    def lag() -> int:
        return sum(session.writer.unstored for session in pool.sessions.values())

    Gauge("pibus_agents", "pi processes that serve a session.", agents, "activity")
    Gauge("pibus_log_lag_events", "Events read from pi and not yet stored.", lag)


def agent_list(pool: Pool, runner: str) -> AgentList:
    agents = []
    for session in pool.sessions.values():
        if (agent := session.agent) is None:
            continue
        ref, tabs = session.ref, pool.tabs.count(session.ref.key)
        agents.append(
            AgentInfo(
                key=ref.key,
                site=ref.site,
                runner=runner,
                file=ref.file,
                cwd=ref.cwd,
                session_key=f"{ref.cwd}:{ref.file}",
                pid=agent.pi.pid,
                alive=True,
                state="streaming" if agent.running else "idle",
                activity=session.activity,
                busy=session.busy,
                has_clients=tabs > 0,
                client_count=tabs,
                pending_requests=session.users,
                started_at=agent.started_at,
                last_activity_at=agent.active_at,
                uptime_ms=now_ms() - agent.started_at,
                buffered_events=session.writer.unstored,
                last_user_prompt=agent.last_prompt,
            )
        )
    settings = pool.settings
    return AgentList(len(agents), settings.idle_timeout_ms, settings.max_agent_lifetime_ms, agents)
