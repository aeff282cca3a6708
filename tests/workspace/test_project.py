import os
import shutil
from pathlib import Path

import pytest

from pibus_proto.api.workspace_api import UPLOAD_BYTES
from pibus_runner.projects.files import keep
from tests.workspace.helpers import git, repository, write


@pytest.fixture
def ask(pibus, project):
    def ask(what, cwd=project, **query):
        return pibus.http.get(f"/api/project/{what}", params={"cwd": str(cwd), **query})

    return ask


def lines(response):
    return [tuple(line.values()) for line in response.raise_for_status().json()["lines"]]


def changed(response):
    files = response.raise_for_status().json()["files"]
    return {file["path"]: (file["kind"], file["added"], file["removed"]) for file in files}


def test_every_kind_of_change_is_listed_with_its_diff(project, ask):
    long = "".join(f"line {n}\n" for n in range(1, 21))
    same = {"same.txt": "same\n", "same.bin": b"\0\1"}
    repository(project, {"a.txt": long, "gone": "-- x\n", "old": long * 2, "b.bin": b"\0", **same})
    write(project, {"a.txt": long.replace("line 10\n", "ten\n"), "b.bin": b"\0\2"})
    write(project, {"新 [1]/*.txt": "你好\r\nend", **same})
    (project / "gone").unlink()
    git(project, "mv", "old", "new")

    assert ask("changes").json()["branch"] == "main"
    assert changed(ask("changes")) == {
        "a.txt": ("modified", 1, 1),
        "b.bin": ("modified", None, None),
        "gone": ("deleted", 0, 1),
        "new": ("renamed", 0, 0),
        "新 [1]/*.txt": ("untracked", 2, 0),
    }
    middle = [(" ", 9, "line 9"), ("-", 10, "line 10"), ("+", 10, "ten"), (" ", 11, "line 11")]
    assert lines(ask("diff", path="a.txt"))[3:7] == middle
    assert lines(ask("diff", path="gone")) == [("-", 1, "-- x")]
    assert lines(ask("diff", path="new")) == []
    assert lines(ask("diff", path="新 [1]/*.txt")) == [("+", 1, "你好"), ("+", 2, "end")]
    assert ask("diff", path="b.bin").json()["binary"]
    assert ask("diff", path="same.txt").status_code == 404


def test_changes_say_what_git_says_and_name_what_cannot_be_seen(project, ask):
    same = {name: f"{name}\nb\n" for name in (".env", "run.sh", "dos", "open")}
    repository(project, same | {"unix": "a\r\n"})
    write(project, {f"new/{n}": "line\n" * 10 for n in range(1050)} | {"big": "x\n" * 2**20})
    write(project, {"dos": b"dos\r\nb\r\n", "unix": "a\n", "open": "open\nb"})
    (project / "run.sh").chmod(0o755)
    git(project, "rm", "--cached", ".env")

    listed = ask("changes").json()
    files = {file["path"]: file for file in listed["files"]}
    assert (listed["added"], listed["removed"], listed["counted"]) == (10_504 + 2**20, 6, True)
    assert files[".env"]["kind"] == "removed_from_git"
    assert (files["run.sh"]["oldMode"], files["run.sh"]["newMode"]) == ("100644", "100755")
    assert (files["dos"]["oldMode"], files[".env"]["oldMode"]) == (None, None)
    diffs = [ask("diff", path=path).json() for path in ("dos", "unix", "open", ".env")]
    named = [(diff["lineEnds"], diff["lastNewline"]) for diff in diffs]
    assert named == [("crlf", None), ("lf", None), (None, "removed"), (None, None)]


@pytest.mark.parametrize("add", [["add", "-A"], ["add", "-N", "--ignore-removal"]])
def test_the_diff_of_a_renamed_file_has_only_what_was_edited(project, ask, add):
    long = "".join(f"line {n}\n" for n in range(1, 21))
    app = repository(project, {"app/old": long, "app/first": "other\n" * 20}) / "app"
    (app / "old").unlink()
    (app / "first").rename(app / "second")
    write(app, {"deep/new": f"{long}more\n", "added": "fresh\n"})
    git(project, *add, ".")
    assert changed(ask("changes", app))["deep/new"] == ("renamed", 1, 0)
    assert lines(ask("diff", app, path="deep/new"))[-2:] == [
        (" ", 20, "line 20"),
        ("+", 21, "more"),
    ]
    assert lines(ask("diff", app, path="added")) == [("+", 1, "fresh")]
    assert [ask("diff", app, path=path).status_code for path in ("deep", "")] == [404, 404]


def test_a_new_file_at_a_renamed_files_old_path_shows_its_own_lines(project, ask):
    repository(project, {"app.py": "one\ntwo\n"})
    git(project, "mv", "app.py", "core.py")
    write(project, {"app.py": "new\n"})
    assert lines(ask("diff", path="app.py")) == [("+", 1, "new")]


def test_an_ignored_project_has_no_repository_and_a_nested_one_no_diff(project, ask):
    repository(project, {".gitignore": "ignored\n"})
    write(project, {"ignored/a": "a\n", "nested/b": "b\n"})
    git(project / "nested", "init")
    assert ask("changes", project / "ignored").json()["branch"] is None
    assert lines(ask("diff", path="nested/")) == []


def test_an_upload_whose_name_is_too_long_here_keeps_its_end(tmp_path):
    saved = Path(keep(tmp_path, "文" * 90 + ".pdf", b"data").path)
    assert (saved.name, saved.read_bytes()) == ("文" * 83 + ".pdf", b"data")


def test_a_project_inside_a_repository_sees_only_its_own_changes(project, ask):
    repository(project, {"app/a": "1\n", "secret": "1\n"})
    write(project, {"app/a": "2\n", "secret": "2\n"})
    assert changed(ask("changes", project / "app")) == {"a": ("modified", 1, 1)}
    assert lines(ask("diff", project / "app", path="a")) == [("-", 1, "1"), ("+", 1, "2")]
    assert ask("diff", project / "app", path="../secret").status_code == 403


def test_changes_are_shown_before_the_first_commit_and_none_without_git(project, ask):
    write(project, {"a": "1\n"})
    no_lines = {"base": None, "added": 0, "removed": 0, "counted": True}
    assert ask("changes").json() == {"branch": None, "files": [], "total": 0, **no_lines}
    git(project, "init")
    git(project, "add", "a")
    assert changed(ask("changes")) == {"a": ("added", 1, 0)}
    assert lines(ask("diff", path="a")) == [("+", 1, "1")]


def test_a_huge_diff_or_file_is_cut_and_says_so(project, ask):
    repository(project, {"big": "x\n"})
    write(project, {"big": "a long line of text\n" * 300_000})
    assert ask("diff", path="big").json()["truncated"]
    assert ask("file", path="big").json()["truncated"]


def test_looking_runs_no_program_of_the_repository_and_writes_nothing(project, ask, tmp_path):
    files = {"a": "1\n", "b": "1\n", "same": "1\n"}
    attributes = {".gitattributes": "* diff=x filter=x=y\nb filter=long\n"}
    inner = repository(project / "inner", files | attributes)
    repository(project, files | attributes)
    program = tmp_path / "post-index-change"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    keys = "core.fsmonitor diff.external diff.x.command diff.x.textconv filter.long.process"
    for folder, own_filter in ((project, "x=y"), (inner, "own")):
        for key in (*keys.split(), f"filter.{own_filter}.clean"):
            git(folder, "config", key, str(program))
        git(folder, "config", "core.hooksPath", str(tmp_path))
        git(folder, "config", f"filter.{own_filter}.required", "true")
        write(folder, {"a": "2\n", "b": "2\n"})
        os.utime(folder / "same", (1, 1))  # git would like to note that in its index
    write(inner, {".gitattributes": "* filter=own\n"})
    git(project, "config", "diff.submodule", "diff")
    before = {path: path.stat().st_mtime_ns for path in project.rglob("*")}

    assert changed(ask("changes")) == {"a": ("modified", 1, 1), "b": ("modified", 1, 1)}
    assert lines(ask("diff", path="a")) == lines(ask("diff", path="b")) != []
    assert "same" in ask("find").json()["paths"]
    assert not (tmp_path / "ran").exists()
    assert {path: path.stat().st_mtime_ns for path in project.rglob("*")} == before
    git(project, "ls-files", "-o")
    assert (tmp_path / "ran").exists(), "plain git does run the program"


def test_nothing_outside_the_project_is_shown(project, ask):
    sibling = Path(f"{project}-other")
    write(sibling, {"secret": "hidden\n"})
    repository(project, {"a": "1\n"})
    (project / "file-link").symlink_to(sibling / "secret")
    (project / "folder-link").symlink_to(sibling)
    (project / "inner-link").symlink_to("a")
    for path in (f"../{sibling.name}/secret", f"{sibling}/secret", "folder-link/secret"):
        assert [ask(what, path=path).status_code for what in ("file", "diff")] == [403, 403]
    assert ask("file", path="file-link").status_code == 403
    assert ask("folder", path="folder-link").status_code == 403
    assert lines(ask("diff", path="file-link")) == [("+", 1, f"{sibling}/secret")]
    assert ask("find", q="secret").json()["paths"] == []
    assert ask("file", path="inner-link").json()["content"] == "1\n"


def test_odd_files_and_paths_get_an_answer_or_a_reason(project, ask):
    write(
        project,
        {"bom": "\ufeffhi", "latin": b"caf\xe9", "bin": b"a\0", "p.PNG": b"\x89", "d/x": ""},
    )
    os.mkfifo(project / "pipe")
    (project / "loop").symlink_to("loop")
    shown = [ask("file", path=path).json() for path in ("bom", "latin", "bin", "p.PNG")]
    assert [(file["kind"], file["content"]) for file in shown] == [
        ("text", "hi"),
        ("text", "café"),
        ("binary", ""),
        ("image", "data:image/png;base64,iQ=="),
    ]
    assert ask("folder").json()["entries"][0] == {"name": "d", "isFolder": True}
    for path in ("pipe", "loop", "d", "missing", "bom/x", "a\0b", "n" * 300, "n" * 5000):
        for what in ("file", "diff"):
            assert 400 <= ask(what, path=path).status_code < 500, (what, path)


@pytest.mark.parametrize("in_git", [True, False])
def test_files_are_found_by_a_part_of_their_path(project, ask, in_git):
    names = ("src/main.py", "src/deep/domain.py", "my app/info.py", "node_modules/main.js")
    repository(project, {".gitignore": "node_modules\n", **dict.fromkeys(names, "")})
    if not in_git:
        shutil.rmtree(project / ".git")
    assert ask("find", q="MAIN").json()["paths"] == [*names[:3]]
    assert ask("find", q="src/").json()["paths"][:2] == ["src/deep/", "src/main.py"]
    assert ask("find", limit=2).json()["paths"] == ["my app/", "src/"]


def test_files_are_found_in_submodules_and_nested_repositories(project, ask):
    repository(project, {"a": ""})
    repository(project / "module", {"lib.c": ""})
    git(project, "submodule", "add", "./module", "module")
    repository(project / "clone", {"src/lib.py": "", ".gitignore": "*.o\n"})
    write(project, {"clone/lib.o": ""})
    assert ask("find", q="lib").json()["paths"] == ["module/lib.c", "clone/src/lib.py"]


def test_folders_are_listed_and_made(pibus, project):
    write(project, {"b/x": "", "A/x": "", "file": ""})
    new = {"parent": str(project), "name": "新 one"}
    assert pibus.http.post("/api/folders", json=new).json() == {"path": str(project / "新 one")}
    assert pibus.http.post("/api/folders", json=new).status_code == 409
    assert pibus.http.post("/api/folders", json=new | {"name": "../out"}).status_code == 400
    listing = pibus.http.get("/api/folders", params={"path": f"{project}/"}).json()
    assert [entry["name"] for entry in listing["entries"]] == ["A", "b", "新 one"]


def test_an_upload_is_saved_whole_and_outside_the_project(pibus, project):
    def upload(name, data):
        return pibus.http.post("/api/uploads", params={"name": name}, content=data)

    data = os.urandom(3 * 2**20)
    first, second = (Path(upload("报告.pdf", d).json()["path"]) for d in (data, b"other"))
    assert (first.name, first.read_bytes(), second.read_bytes()) == ("报告.pdf", data, b"other")
    assert first.is_relative_to(pibus.sessions / ".pibus")
    assert upload("../../x", b"x").status_code == 400
    assert upload("big", bytes(UPLOAD_BYTES + 1)).status_code == 413


def test_an_upload_removes_the_old_ones_and_passes_over_a_stray_file(tmp_path):
    old, recent = (Path(keep(tmp_path, "a", data).path) for data in (b"1", b"2"))
    write(tmp_path, {".DS_Store": ""})
    for path in (old.parent, tmp_path / ".DS_Store"):
        os.utime(path, (1, 1))
    keep(tmp_path, "b", b"3")
    assert (old.exists(), recent.exists()) == (False, True)
