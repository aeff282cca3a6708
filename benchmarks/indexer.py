"""Lists, history and search, measured from outside.

Each function takes a server's address and token and returns named figures, in milliseconds unless
the name says otherwise. `listing` and `whole_session` use only what pi-web-chat serves too.
"""

import json
import os
import secrets
import shutil
import signal
import statistics
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import psutil
from websockets.sync.client import connect

from benchmarks.servers import wait_until_quiet
from benchmarks.store import COMMON_WORD, RARE_CHINESE, RARE_WORD

_PAGE = 50
_POLL_SECONDS = 0.03
_SECONDS = 120


class _Client(HTTPConnection):
    """The standard library's client: a richer one would take as long as the server."""

    def __init__(self, url, token):
        super().__init__(urlsplit(url).netloc, timeout=_SECONDS)
        self.authorization = {"Authorization": f"Bearer {token}"}
        self.connect()

    def timed(self, route, **query):
        """The time until the last byte, and the body."""
        started = time.perf_counter()
        self.request("GET", f"/api/{route}?{urlencode(query)}", headers=self.authorization)
        response = self.getresponse()
        body = response.read()
        assert response.status == 200, body
        return _since(started), body

    def json(self, route, **query):
        return json.loads(self.timed(route, **query)[1])

    def median(self, route, times=21, **query):
        return statistics.median(self.timed(route, **query)[0] for _ in range(times))


def first_scan(url, token, store, started):
    """On a new index. `started` is the `time.perf_counter()` at which the indexer was up."""
    figures, waits = {}, []
    with closing(_Client(url, token)) as client:
        while "all_counts" not in figures:
            wait, body = client.timed("sessions", all=True, limit=_PAGE)
            page = json.loads(body)
            if "first_titles" in figures:
                waits.append(wait)
            if sum(bool(row["title"]) for row in page["sessions"]) >= min(_PAGE, len(store.files)):
                figures.setdefault("first_titles", _since(started))
            if page["scan"]["stage"] == "done":
                assert page["total"] == len(store.files) + 1
                figures["all_counts"] = _since(started)
            else:
                time.sleep(_POLL_SECONDS)
    figures |= usage_and_every_hit(url, token, store, started)
    return figures | {"list_page_while_scanning": statistics.median(waits or [wait])}


def usage_and_every_hit(url, token, store, started, prefix=""):
    """Right after a first scan's counts: the time since `started` until each is answered whole."""
    with closing(_Client(url, token)) as client:
        usage = client.json("usage")
        assert (usage["scan"]["stage"], len(usage["projects"])) == ("done", len(store.projects))
        figures = {f"{prefix}whole_usage": _since(started)}
        page = client.json("search", q=RARE_WORD)
        hits = page["hits"]
        while page["next"]:
            page = client.json("search", q=RARE_WORD, cursor=page["next"])
            hits += page["hits"]
        assert len(hits) == 5
        return figures | {f"{prefix}every_hit": _since(started)}


def listing(url, token, store):
    with closing(_Client(url, token)) as client:
        assert client.json("sessions", cwd=store.projects[0])["sessions"]
        return {"project_list": client.median("sessions", cwd=store.projects[0])}


def lists_and_sums(url, token, store):
    with closing(_Client(url, token)) as client:
        assert len(client.json("sessions", all=True)["sessions"]) == len(store.files) + 1
        return {
            "whole_list": client.median("sessions", all=True),
            "list_page": client.median("sessions", all=True, limit=_PAGE),
            "projects": client.median("projects"),
            "usage": client.median("usage", 5),
        }


def history_pages(url, token, store):
    """Before anything else has opened the large session."""
    with closing(_Client(url, token)) as client:
        client.timed("session", file=store.files[0], limit=200)  # a process's first is slower
        first, body = client.timed("session", file=store.large, limit=200)
        assert len(json.loads(body)["entries"]) == 200
        turns = client.json("session/outline", file=store.large)["turns"]
        middle = turns[len(turns) // 2]["id"]
        return {
            "newest_200_first": first,
            "newest_200_light": client.median("session", file=store.large, limit=200, light=True),
            "middle_200": client.median("session", file=store.large, limit=200, around=middle),
            "outline": client.median("session/outline", 3, file=store.large),
            "brief_tree": client.median("session/tree", 3, file=store.large, brief=True),
        }


def whole_session(url, token, store):
    """pi-web-chat has no pages, so it sends everything to show the newest entries."""
    with closing(_Client(url, token)) as client:
        assert len(client.timed("session", file=store.large)[1]) > store.large.stat().st_size * 0.99
        return {
            "whole_session": client.median("session", 5, file=store.large),
            "newest_200": client.median("session", 11, file=store.large, limit=200),
        }


def search(url, token, store):
    queries = {
        "search_rare": ({"q": RARE_WORD}, 5),
        "search_rare_part": ({"q": RARE_WORD[2:-1].upper()}, 5),
        "search_rare_chinese": ({"q": RARE_CHINESE[0]}, 5),
        "search_absent": ({"q": "dererinoncaba"}, 0),
        "search_absent_in_tools": ({"q": "dererinoncaba", "tools": True}, 0),
        "search_rare_in_tools": ({"q": RARE_WORD, "tools": True}, 5),
        "search_common": ({"q": COMMON_WORD}, _PAGE),
        "search_common_in_session": ({"q": COMMON_WORD, "file": store.large}, _PAGE),
        "search_punctuation": ({"q": ") => ", "tools": True}, _PAGE),
    }
    with closing(_Client(url, token)) as client:
        for query, hits in queries.values():
            assert len(client.json("search", **query)["hits"]) == hits, query
        return {name: client.median("search", 7, **query) for name, (query, _) in queries.items()}


def live_append(url, token, store):
    """From a write, as terminal pi makes it, to the record in an open tab."""
    with closing(_Client(url, token)) as client:
        page = client.json("session", file=store.large, limit=1)
    query = urlencode({"session": store.large, "after": page["cursor"]})
    address = f"ws{url.removeprefix('http')}/ws?{query}"
    parent, delays, size = page["leafId"], [], store.large.stat().st_size
    with connect(address, additional_headers=client.authorization, proxy=None) as socket:
        while "backfill_end" not in socket.recv(_SECONDS):
            pass
        for _ in range(11):
            time.sleep(0.23)
            name = secrets.token_hex(4)
            entry = {"type": "message", "id": name, "parentId": parent}
            entry["timestamp"] = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
            entry["message"] = {"role": "user", "content": "more", "timestamp": 0}
            started, parent = time.perf_counter(), name
            with store.large.open("a") as file:
                file.write(json.dumps(entry) + "\n")
            while name not in socket.recv(_SECONDS):
                pass
            delays.append(_since(started))
    os.truncate(store.large, size)  # other groups read its last answer
    return {"append_to_tab": statistics.median(delays), "append_to_tab_worst": max(delays)}


def measure(pibus, store):
    """Start a `tests.support.instance.Instance` on a store with no index, and take every figure."""
    pibus.start()
    # The other services may be slower to start, so the index is made anew with them up.
    pibus.kill("indexer", signal.SIGSTOP)
    shutil.rmtree(pibus.home / "index")
    pibus.kill("indexer")
    while not pibus.services()["indexer"].ready:
        time.sleep(0.005)
    server = pibus.url, pibus.token, store
    figures = first_scan(*server, time.perf_counter())
    indexer = psutil.Process(pibus.pid("indexer"))
    wait_until_quiet(pibus)
    figures["cpu_until_indexed"] = sum(indexer.cpu_times()[:4]) * 1000
    figures["memory_after_scan_mb"] = indexer.memory_info().rss / 1e6
    for part in (history_pages, whole_session, listing, lists_and_sums, search, live_append):
        figures |= part(*server)
    figures["memory_mb"] = indexer.memory_info().rss / 1e6
    figures["index_mb"] = sum(f.stat().st_size for f in pibus.home.glob("index/*/*")) / 1e6
    store_mb = sum(file.stat().st_size for file in (*store.files, store.large)) / 1e6
    return figures | {"index_percent_of_store": figures["index_mb"] / store_mb * 100}


def _since(started):
    return (time.perf_counter() - started) * 1000
