"""This runner's agents, as `/api/agents` shows them."""

from pibus_proto.runner_api import AgentInfo, AgentList
from pibus_proto.wire import now_ms
from pibus_runner.pool import Pool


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
