"""The small routes."""

from pathlib import Path

import pytest

from tests.support.waiting import until


def test_config_names_the_home_and_the_default_project(pibus):
    config = pibus.http.get("/api/config").json()
    assert config == {"home": str(Path.home().resolve()), "serverCwd": str(pibus.project)}


async def test_every_spelling_of_a_project_is_the_same_project(pibus, project, open_tab):
    real = project / "我的 project"
    real.mkdir()
    (project / "link").symlink_to(real)
    through_home = "~/" + "../" * len(Path.home().parts) + str(real)
    for spelling in (f"{real}/", str(project / "link"), through_home):
        check = pibus.http.get("/api/validate-dir", params={"path": spelling}).json()
        assert (check["ok"], check["path"]) == (True, str(real))
        tab = await open_tab(pibus, cwd=spelling)
        assert tab.records[0]["cwd"] == str(real)


@pytest.mark.parametrize("path", ["/no/such/folder", __file__, "a\0b", "x" * 5000])
def test_what_is_not_a_folder_is_explained(pibus, path):
    check = pibus.http.get("/api/validate-dir", params={"path": path}).json()
    assert check["ok"] is False
    assert check["error"].endswith(".")


async def test_a_browser_error_is_logged_as_inert_text(pibus):
    response = pibus.http.post("/api/log-error", json={"message": "boom\n\x1b[2J", "other": 1})
    assert response.json() == {"ok": True}
    await until(lambda: any(r"boom\n\x1b[2J" in r.get("report", "") for r in pibus.records))


def test_errors_are_json_that_names_the_cause(pibus):
    assert "file" in pibus.http.get("/api/export").json()["error"]
    assert pibus.http.get("/api/nothing/here").json()["code"] == "not_found"
    assert pibus.http.post("/api/log-error", content=b"{").status_code == 400
    assert pibus.http.post("/api/log-error", content=b" " * 2**21).status_code == 413


def test_the_openapi_document_has_the_routes(pibus):
    paths = pibus.http.get("/schema/openapi.json").json()["paths"]
    assert {"/api/sessions", "/api/session", "/api/agents", "/api/config"} <= set(paths)


async def test_a_session_or_folder_that_does_not_exist_is_not_found(pibus, open_tab):
    for where in ({"file": pibus.sessions / "missing.jsonl"}, {"cwd": "/no/such/folder"}):
        tab = await open_tab(pibus, history=False, **where)
        assert [record["code"] for record in tab.records] == ["not_found"]
        assert tab.socket.close_code == 1008


def test_a_refusal_keeps_its_cause_across_the_bus(pibus, project):
    path = "../a b\r\n文"
    refused = pibus.http.get("/api/project/file", params={"cwd": str(project), "path": path}).json()
    assert (refused["code"], refused["cause"]) == ("forbidden", "outside_project")
    assert refused["about"] == path
