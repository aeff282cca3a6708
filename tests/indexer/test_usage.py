from datetime import timedelta

from tests.indexer.files import START, Session, get, text, usage
from tests.support.model import MODEL, PROVIDER


def costs(sums):
    return {name: spend["cost"] for name, spend in sums.items()}


def test_usage_is_summed_by_the_askers_days_and_by_model(pibus, project, new_session):
    session = new_session()
    session.answer("noon in London", cost=1)
    session.at += timedelta(hours=6, minutes=20)
    session.answer("past midnight in Kathmandu", model="other", cost=2)
    session.result(text("a nested call"), usage=usage(cost=4))
    session.save()
    sums = get(pibus, "usage", cwd=project)
    assert costs(sums["days"]) == {"2026-03-01": 7}
    assert costs(sums["models"]) == {"": 4, f"{PROVIDER}/other": 2, f"{PROVIDER}/{MODEL}": 1}
    assert (sums["total"]["requests"], sums["total"]["tokens"]) == (3, 3 * 37)
    nepal = {"cwd": project, "tz": "Asia/Kathmandu"}
    assert costs(get(pibus, "usage", **nepal)["days"]) == {"2026-03-01": 1, "2026-03-02": 6}
    assert get(pibus, "usage", **nepal, since="2026-03-02")["total"]["cost"] == 6
    assert get(pibus, "usage", **nepal, until="2026-03-01")["total"]["cost"] == 1
    for zone in ("Mars/Olympus", "../etc", "Asia", ""):
        assert pibus.http.get("/api/usage", params={"tz": zone}).status_code == 400


def test_a_forks_copied_history_counts_once_whichever_file_is_left(pibus, project, new_session):
    other = pibus.new_project()
    source = new_session()
    source.answer("shared", cost=1)
    fork = Session(pibus.sessions, other, at=START + timedelta(hours=1), parentSession=source.file)
    fork.entries = list(source.entries)
    fork.answer("the fork's own", cost=2)
    source.answer("the source's own", cost=4)

    def by_project():
        sums = costs(get(pibus, "usage")["projects"])
        return sums.get(str(project)), sums.get(str(other))

    fork.save()
    assert by_project() == (None, 3)
    source.save()
    assert by_project() == (5, 2)
    assert get(pibus, "usage", file=fork.file)["total"]["cost"] == 3
    source.path.unlink()
    assert by_project() == (None, 3)
    fork.path.unlink()
    assert by_project() == (None, None)
