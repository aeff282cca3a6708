"""Sessions in the folder that is named after their parent's file."""

from tests.indexer.files import found, get, listed, post, text, usage
from tests.support.waiting import until_sync


def subagent_of(parent, new_session, run):
    child = new_session()
    child.path = parent.path.with_suffix("") / run / "run-0" / "session.jsonl"
    child.path.parent.mkdir(parents=True)
    return child


def test_they_are_listed_under_their_parent_and_count_once(pibus, project, new_session):
    def children():
        return listed(pibus, project, subagentsOf=parent.file)

    parent = new_session()
    parent.path = parent.path.with_stem("2026-03-01T12-00-00-000Z_parent")
    parent.chat("delegate")
    child = subagent_of(parent, new_session, "a").chat("scout for quokkas")
    (child.path.parent / "events.jsonl").write_text('{"type":"no session"}\n')
    until_sync(lambda: children() == [child.file])
    assert listed(pibus, project) == [parent.file]
    assert get(pibus, "session", file=child.file)["session"]["subagentOf"] == parent.file

    child.add("session_info", name="subagent-scout-e8c3b98a-1")
    child.answer("three quokkas", cost=2)
    parent.result(
        text("3"), usage=usage(cost=2), details={"results": [{"sessionFile": child.file}]}
    )
    parent.result(text("from a child with no file"), usage=usage(cost=4))
    child.save()
    parent.save()
    until_sync(lambda: get(pibus, "usage", cwd=project)["total"]["cost"] >= 6)
    assert get(pibus, "usage", cwd=project)["total"]["cost"] == 6
    assert found(pibus, "three quokkas")
    assert listed(pibus, project, "title", subagentsOf=parent.file) == ["scout for quokkas"]

    item = pibus.http.delete("/api/session", params={"file": parent.file}).json()
    assert not child.path.exists()
    assert (children(), found(pibus, "three quokkas")) == ([], [])
    post(pibus, "trash/restore", id=item["id"])
    until_sync(lambda: children() == [child.file])


def test_a_folder_of_no_session_and_a_link_out_of_the_store_stay_closed(
    pibus, new_session, tmp_path
):
    parent = new_session().chat("delegate")
    orphan = subagent_of(new_session(), new_session, "a").chat("alone")
    outside = new_session()
    outside.path = tmp_path / "session.jsonl"
    outside.chat("private")
    (link := parent.path.with_suffix("")).symlink_to(tmp_path)
    for file in (orphan.file, link / "session.jsonl"):
        assert pibus.http.get("/api/session", params={"file": str(file)}).status_code == 403
