"""This runner's agents, as `/api/agents`, placement and the metrics see them."""

from pathlib import Path
from typing import get_args

from pibus_proto.api.runner_api import AgentInfo, AgentList, Load, LoadQuery
from pibus_proto.notices import Activity
from pibus_proto.wire import now_ms
from pibus_runner.notify.gist import step_of
from pibus_runner.pool.pool import Pool
from pibus_runner.session.life_cycle import Hold, RunIs
from pibus_runtime.service.metrics import Gauge
from pibus_runtime.service.settings import Settings


def load(pool: Pool, settings: Settings, file: Path | None, query: LoadQuery) -> Load:
    """`file` is the one that the project's spare is on."""
    live = [session.life.now for session in pool.sessions.values() if session.has_own_pi]
    full = 0 < settings.max_concurrent_agents <= sum(not now.reclaimable for now in live)
    if file is None:
        return Load(len(live), full, None)
    return Load(len(live), full, "session" if file == Path(query.file) else "project")


def measure(pool: Pool) -> None:
    def agents() -> dict[str, int]:
        now = [session.life.now.activity for session in pool.sessions.values() if session.agent]
        return {activity: now.count(activity) for activity in get_args(Activity)}

    def lag() -> int:
        return sum(session.writer.unstored for session in pool.sessions.values())

    Gauge("pibus_agents", "pi processes that serve a session.", agents, "activity")
    Gauge("pibus_log_lag_events", "Events read from pi and not yet stored.", lag)


def agent_list(pool: Pool, settings: Settings, runner: str) -> AgentList:
    agents = []
    for session in pool.sessions.values():
        if (agent := session.agent) is None:
            continue
        ref, now, tabs = session.ref, session.life.now, pool.tabs.count(session.ref.key)
        agents.append(
            AgentInfo(
                key=ref.key,
                site=ref.site,
                runner=runner,
                file=ref.file,
                cwd=ref.cwd,
                session_key=f"{ref.cwd}:{ref.file}",
                host=agent.host,
                pid=agent.pid,
                alive=True,
                state="streaming" if now.run is RunIs.RUNNING else "idle",
                activity=now.activity,
                busy=not now.at_rest,
                has_clients=tabs > 0,
                client_count=tabs,
                pending_requests=now.holds.count(Hold.REQUEST),
                started_at=agent.started_at,
                last_activity_at=agent.active_at,
                uptime_ms=now_ms() - agent.started_at,
                buffered_events=session.writer.unstored,
                last_user_prompt=agent.last_prompt,
                step=step_of(session.writer.folded),
            )
        )
    return AgentList(len(agents), settings.idle_timeout_ms, settings.max_agent_lifetime_ms, agents)
