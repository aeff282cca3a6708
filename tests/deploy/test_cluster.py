"""Three NATS nodes, two gateways, two runners on one site and one on another."""

import asyncio
import json
import secrets
import shlex
from contextlib import ExitStack

import pytest

from pibus_proto.log.cursor import Cursor
from tests.deploy.fleet import cluster_nodes, health_url, runner_of, status_of
from tests.support.model import Gate, Turn
from tests.support.programs import pi_command
from tests.support.waiting import SECONDS, until

LOG = "pibus_log_v1"
ROLES = ["gateway"] * 2 + ["runner"] * 3 + ["indexer"] * 2 + ["compactor"] * 2

# Notes each start before it looks for another, so that two at the same moment are seen too.
WATCHED_PI = """#!/bin/sh
for file; do :; done
[ "$file" = --version ] && exec {pi} --version
echo "$$ $file" >> {starts}
while read -r pid other; do
  if [ "$other" = "$file" ] && [ "$pid" != $$ ] && kill -0 "$pid" 2>/dev/null; then
    echo "$file" >> {overlaps}
  fi
done < {starts}
exec {pi} "$@"
"""


@pytest.fixture
def nodes(tmp_path):
    token = f"t{secrets.token_hex(8)}"
    with ExitStack() as stack:
        nodes = [stack.enter_context(node) for node in cluster_nodes(tmp_path, token)]
        yield nodes, ",".join(f"nats://{token}@127.0.0.1:{node.port}" for node in nodes)


@pytest.fixture
def watched_pi(tmp_path):
    program, starts, overlaps = (tmp_path / name for name in ("pi", "starts", "overlaps"))
    paths = {"starts": shlex.quote(str(starts)), "overlaps": shlex.quote(str(overlaps))}
    program.write_text(WATCHED_PI.format(pi=shlex.join(pi_command()), **paths))
    program.chmod(0o755)
    return program, starts, overlaps


def stored_text(gateway):
    """Each session's deltas, joined. Fails if the log skips or repeats a position."""
    done = gateway.run("tail", "--no-follow", "--json")
    assert done.returncode == 0, done.stderr
    positions, texts = {}, {}
    for record in map(json.loads, done.stdout.splitlines()):
        key = record["session"]
        assert Cursor.parse(record["cursor"]).position == positions.get(key, 0) + 1, record
        positions[key] = positions.get(key, 0) + 1
        texts[key] = texts.get(key, "") + record.get("assistantMessageEvent", {}).get("delta", "")
    return texts


@pytest.mark.timeout(400)
async def test_nothing_is_lost_or_doubled_as_a_cluster_loses_its_parts(
    nodes, watched_pi, fleet, model, open_tab
):
    (nodes, url), (pi, starts, overlaps) = nodes, watched_pi
    fleet = fleet(NATS_URL=url, PIBUS_REPLICAS=3, PI_BIN=pi, PIBUS_DRAIN_TIMEOUT_MS=120_000)

    # The services start while one node is alone, and so the cluster has no leader.
    nodes[0].start()
    doomed, gateway = fleet.start("gateway"), fleet.start("gateway")
    first = fleet.start("runner", PIBUS_SITE="server")
    second = fleet.start("runner", beside=first, PIBUS_SITE="server")
    fleet.start("indexer", beside=first, PIBUS_SITE="server")
    fleet.start("compactor"), fleet.start("compactor")
    laptop = fleet.start("join", "--site", "laptop", PIBUS_REPLICAS="")
    await until(
        lambda: fleet.check() and nodes[0].report("/varz")["connections"] == len(ROLES), SECONDS * 3
    )
    nodes[1].start(), nodes[2].start()
    for each in (doomed, gateway):
        await asyncio.to_thread(fleet.wait_ready, each, ROLES)

    # Twenty connections race for one session, through both gateways.
    raced = await open_tab(gateway, cwd=first.project, site="server")
    racers = await asyncio.gather(
        *(open_tab(each, file=raced.file, history=False) for each in (doomed, gateway) * 10)
    )
    await asyncio.gather(*(racer.data("get_session_stats") for racer in racers))
    assert starts.read_text().count(raced.file) == 1
    await asyncio.gather(*(racer.drop() for racer in racers))

    tabs = [raced, await open_tab(gateway, cwd=first.project, site="server")]
    tabs.append(await open_tab(gateway, cwd=laptop.project, site="laptop"))
    gates, prompts = [Gate(at=n) for n in (100, 1200, 1800)], []
    for tab in tabs:
        assert not tab.of_type("error")
        prompts.append(model.script(Turn(words=2000, rate=300, gate=gates)))
        await tab.data("prompt", message=prompts[-1])
    assert len({runner_of(gateway, tab) for tab in tabs}) == 3
    others = [await open_tab(doomed, file=tab.file) for tab in tabs]

    async def streaming_past(gate):
        for tab in tabs:
            await tab.until(lambda t=tab: f"w{gate.at - 1} " in t.screen.partial_text, SECONDS * 2)
        gate.release()
        await tabs[0].until(lambda: f"w{gate.at + 20} " in tabs[0].screen.partial_text)

    leader = nodes[0].streams()[LOG]["cluster"]["leader"]
    await streaming_past(gates[0])
    (victim,) = [node for node in nodes if node.name == leader]
    victim.kill()

    await streaming_past(gates[1])
    doomed.process.kill()
    for other in others:
        other.server = gateway
        await other.connect()

    first.process.terminate()
    await until(lambda: status_of(f"{health_url(first)}/readyz") == 503)
    gates[2].release()
    for tab in tabs + others:
        await tab.until(lambda t=tab: t.screen.texts("assistant") and not t.screen.running)
    assert await asyncio.to_thread(first.process.wait, SECONDS) == 0

    # Each session goes on, and the one that the drained runner had does so on the other.
    for tab in tabs:
        await tab.run(model.script(Turn(say="Still here")))
    assert runner_of(gateway, tabs[0]) == runner_of(gateway, tabs[1])
    assert second.process.poll() is None

    texts = await asyncio.to_thread(stored_text, gateway)
    for tab, other, prompt in zip(tabs, others, prompts, strict=True):
        (request,) = model.requests_for(prompt)
        fresh = await open_tab(gateway, file=tab.file)
        await other.until(lambda o=other: len(o.screen.texts("assistant")) == 2)
        assert tab.screen.texts("assistant") == [request.sent, "Still here"]
        assert tab.screen.entries == other.screen.entries == fresh.screen.entries
        assert texts[tab.of_type("backfill_start")[0]["key"]] == f"{request.sent}Still here"
    assert not overlaps.exists()
    assert [node.name for node in nodes if "duplicate assignment" in node.log] == []
    streams = next(node for node in nodes if node is not victim).streams()
    assert len(streams) > 5
    assert {stream["config"]["num_replicas"] for stream in streams.values()} == {3}
