"""What each `sync_interval` costs on three nodes of the newest nats-server, in milliseconds."""

import os
from contextlib import ExitStack, closing

from benchmarks import streams
from tests.deploy.fleet import cluster_nodes
from tests.support.instance import Instance
from tests.support.newest_nats import newest_nats

_INTERVALS = "2m", "1s", "always"  # the first is NATS's default
_TOKEN = "benchmark"
_BURST_WORDS = 20_000


async def measure(folder, model):
    os.environ["PATH"] = os.pathsep.join([str(newest_nats().parent), *os.get_exec_path()])
    figures = {}
    for interval in _INTERVALS:
        with ExitStack() as stack:
            nodes = cluster_nodes(folder / interval, _TOKEN, sync_interval=interval)
            ports = [stack.enter_context(node).start().port for node in nodes]
            url = ",".join(f"nats://{_TOKEN}@127.0.0.1:{port}" for port in ports)
            env = {"NATS_URL": url, "PIBUS_REPLICAS": 3}
            pibus = stack.enter_context(closing(Instance(folder / interval, model, env=env)))
            found = await streams.first_word(pibus.start(), model)
            found |= await streams.latency(pibus, model)
            found |= await streams.burst(pibus, model, _BURST_WORDS)
            figures |= {f"sync_interval {interval}: {name}": ms for name, ms in found.items()}
    return figures
