"""`make bench`: every figure of docs/performance.md, beside pi-web-chat's if it is given.

make bench ARGS='--peer "node ../pi-web-chat/server.js" --scale 1 streams startup'
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import uvloop

from benchmarks import compactor, indexer, load, page, routes, startup, streams
from benchmarks.servers import Peer, machine, wait_until_quiet
from benchmarks.store import generate
from tests.support.instance import Instance
from tests.support.model import Model

ON_A_STORE = ("startup", "indexer", "streams", "routes")
GROUPS = (*ON_A_STORE, "page", "compactor", "load")


def show(ours, theirs=None):
    for name, figure in ours.items():
        line = f"{name:<52}{figure:>12.2f}"
        if (peers := (theirs or {}).get(name)) is not None:
            line += f"{peers:>12.2f}{peers / figure if figure else float('inf'):>9.1f}x"
        print(line, flush=True)


def on_a_store(options, scale, folder, model):
    """Both servers get the same store, and never run at the same time."""
    store = generate(folder / "sessions", folder / "projects", scale)
    env = {"PI_SESSIONS_DIR": store.root, "AUTH_TOKEN": "benchmark"}

    def servers():
        yield Instance(folder / "pibus", model, env=env)
        if options.peer:
            yield Peer(folder / "peer", model, options.peer, env)

    def take(group, server):
        with closing(server):
            if group == "startup":
                return startup.measure(server, store)
            if group == "indexer" and isinstance(server, Instance):
                return indexer.measure(server, store)
            server.start()
            wait_until_quiet(server)
            if group == "streams":
                return uvloop.run(streams.measure(server, model, store, scale))
            if group == "routes":
                return routes.measure(server, store) if isinstance(server, Instance) else {}
            access = server.url, server.token, store
            return indexer.listing(*access) | indexer.whole_session(*access)

    for group in ON_A_STORE:
        if group in options.groups:
            show(*(take(group, server) for server in servers()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; default: all")
    parser.add_argument("--peer", help="the command that starts pi-web-chat, bound to loopback")
    parser.add_argument("--scale", type=float, action="append", help="default: 1 and 10")
    parser.add_argument("--load-seconds", type=int, default=600)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    options.groups = options.groups or GROUPS
    sys.setswitchinterval(0.0002)  # the scripted model's thread must not wait for the clients'

    print(f"{machine()}. Milliseconds unless the name says otherwise.")
    for scale in options.scale or (1, 10):
        print(
            f"\n{f'Scale {scale:g}':<52}{'pibus':>12}"
            + f"{'peer':>12}{'ratio':>10}" * bool(options.peer)
        )
        if set(ON_A_STORE) & set(options.groups):
            with tempfile.TemporaryDirectory() as folder, Model(context_window=10**7) as model:
                on_a_store(options, scale, Path(folder).resolve(), model)
        if "page" in options.groups:
            show(page.run(scale))
    if "compactor" in options.groups:
        show(compactor.figures())
    if "load" in options.groups:
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            show(uvloop.run(load.measure(Path(folder), model, seconds=options.load_seconds)))


main()
