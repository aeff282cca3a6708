import subprocess
from datetime import timedelta

from tests.indexer.files import START, Session, get, post
from tests.support.instance import PIBUS
from tests.support.waiting import until_sync


def paged(pibus, route, items, field, **query):
    page = get(pibus, route, limit=2, **query)
    more = page["next"] and paged(pibus, route, items, field, **query | {"cursor": page["next"]})
    return [item[field] for item in page[items]] + (more or [])


def test_lists_search_and_usage_cover_every_site(start_pibus, tmp_path):
    pibus = start_pibus()
    (far := tmp_path.resolve() / "sessions").mkdir()
    roots = [pibus.sessions, far, far, far, pibus.sessions]
    sessions = [
        Session(root, pibus.project, at=START + timedelta(hours=n)).chat("hello", "hi")
        for n, root in enumerate(roots)
    ]
    files = [session.file for session in reversed(sessions)]
    settings = {"NATS_URL": pibus.nats_url, "PI_SESSIONS_DIR": str(far), "PIBUS_SITE": "far"}
    with subprocess.Popen([PIBUS, "indexer"], env=pibus.env | settings) as indexer:
        try:
            until_sync(lambda: get(pibus, "sessions", all=True)["total"] == 5)
            assert paged(pibus, "sessions", "sessions", "file", all=True) == files
            assert paged(pibus, "search", "hits", "file", q="hello") == files
            assert get(pibus, "usage")["total"]["cost"] == 2.5
            assert [p["sessionCount"] for p in get(pibus, "projects")["projects"]] == [2, 3]
            assert get(pibus, "sessions", all=True, site="far")["total"] == 3
            assert get(pibus, "session", file=sessions[1].file)["site"] == "far"
            assert post(pibus, "session/mark", file=sessions[1].file, pinned=True)["pinned"]
        finally:
            indexer.kill()
    left = get(pibus, "sessions", all=True)
    assert (left["total"], left["scan"]["unreachable"]) == (2, ["far"])
