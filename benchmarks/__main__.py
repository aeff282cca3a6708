"""`make bench`: every figure of docs/performance.md, beside pi-web-chat's if it is given.

make bench ARGS='--peer "node ../pi-web-chat/server.js" --scale 1 streams startup'
"""

import argparse
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import uvloop

from benchmarks import (
    cluster,
    compactor,
    indexer,
    link,
    load,
    page,
    phone,
    routes,
    snapshots,
    startup,
    streams,
    terminal,
    work,
)
from benchmarks.servers import Peer, machine, wait_until_quiet
from benchmarks.store import generate
from tests.support.instance import Instance
from tests.support.model import Model

ON_A_STORE = ("startup", "indexer", "streams", "page", "routes")
GROUPS = (*ON_A_STORE, "phone", "terminal", "link", "snapshots", "work")
GROUPS += ("compactor", "load", "cluster")


def heading(title, peer):
    print(f"\n{title:<52}{'pibus':>12}" + f"{'peer':>12}{'ratio':>10}" * bool(peer))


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

    def up(server):
        wait_until_quiet(server.start())
        return server

    def lists(server):
        access = up(server).url, server.token, store
        return indexer.listing(*access) | indexer.whole_session(*access)

    def stream(server):
        return uvloop.run(streams.measure(up(server), model, store, scale))

    first_start = partial(startup.first_start, store=store)
    restart = partial(startup.restart_and_idle, store=store)
    # A group, what pibus does and what the peer does. In this order the index is built only once.
    steps = [
        ("startup", first_start, first_start),
        ("indexer", partial(indexer.measure, store=store), lists),
        ("startup", restart, restart),
        ("streams", stream, stream),
        ("page", lambda server: page.measure(up(server), model, store), None),
        ("routes", lambda server: routes.measure(up(server), store), None),
    ]
    for group, ours, theirs in steps:
        if group not in options.groups:
            continue
        with closing(Instance(folder / "pibus", model, env=env)) as pibus:
            figures = [ours(pibus)]
        if theirs and options.peer:
            with closing(Peer(folder / "peer", model, options.peer, env)) as peer:
                figures.append(theirs(peer))
        show(*figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; default: all")
    parser.add_argument("--peer", help="the command that starts pi-web-chat, bound to loopback")
    parser.add_argument("--pi-web", help="the command that starts @agegr/pi-web, on loopback")
    parser.add_argument("--scale", type=float, action="append", help="default: 1 and 10")
    parser.add_argument("--load-seconds", type=int, default=600)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    options.groups = options.groups or GROUPS
    sys.setswitchinterval(0.0002)  # the scripted model's thread must not wait for the clients'

    print(f"{machine()}. Milliseconds unless the name says otherwise.")
    for scale in (options.scale or (1, 10)) if set(ON_A_STORE) & set(options.groups) else ():
        heading(f"Scale {scale:g}", options.peer)
        with tempfile.TemporaryDirectory() as folder, Model(context_window=10**7) as model:
            on_a_store(options, scale, Path(folder).resolve(), model)
    if "phone" in options.groups:
        heading("On a phone", options.pi_web)
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            show(*phone.figures(Path(folder).resolve(), model, options.pi_web))
    if "terminal" in options.groups:
        heading("A terminal", options.pi_web)
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            show(*terminal.figures(Path(folder).resolve(), model, options.pi_web))
    if "link" in options.groups:
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            show(uvloop.run(link.measure(Path(folder), model)))
    for name, group in {"snapshots": snapshots, "work": work}.items():
        for scale in (options.scale or (1, 10)) if name in options.groups else ():
            heading(f"{name.capitalize()}, scale {scale:g}", None)
            with tempfile.TemporaryDirectory() as folder, Model(context_window=10**7) as model:
                show(group.measure(Path(folder).resolve(), model, scale))
    if "compactor" in options.groups:
        show(compactor.figures())
    if "load" in options.groups:
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            show(uvloop.run(load.measure(Path(folder), model, seconds=options.load_seconds)))
    if "cluster" in options.groups:
        with tempfile.TemporaryDirectory() as folder, Model(context_window=10**7) as model:
            show(uvloop.run(cluster.measure(Path(folder), model)))


if __name__ == "__main__":
    main()
