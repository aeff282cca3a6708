"""Snapshots on real git, with no pibus running."""

import os
import random
import shutil
import stat
from pathlib import Path

import pytest

from pibus_proto.errors import Refusal
from pibus_runner.projects import texts
from pibus_runner.projects.snapshots import history as history_module
from pibus_runner.projects.snapshots import survey, writing
from pibus_runner.projects.snapshots.edits import Content, Edit, plan
from pibus_runner.projects.snapshots.history import History
from pibus_runner.projects.snapshots.survey import Private
from pibus_runner.projects.snapshots.vault import Vault
from tests.workspace.helpers import git, repository, write

NAMES = [
    "a",
    "b.txt",
    "c.bat",
    "d.id",
    "-n",
    "*",
    ":(x)",
    "sp ace",
    "new\nline",
    "名",
    'q"\\',
    "git~1",
]
NAMES.append(os.fsdecode(b"caf\xe9"))
FOLDERS = ["", "", "src", "src/deep", "a", "module", "nested", "empty"]
CONTENTS = [b"", b"x\n", b"y\n", b"x\r\ny\n", b"$Id$\r\n", b"\0\xff", b"no end"]
RULES = "* text=auto\n*.bat eol=crlf\n*.id ident\n*.txt filter=upper working-tree-encoding=UTF-16\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def history(tmp_path, folder):
    return History(Vault(tmp_path / "vault", folder, Private()))


def state(folder, of_git=False):
    """Every file's bytes and mode. Of git's own files, also when they were written."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        if (".git" in path.parts) == of_git and not stat.S_ISDIR(status.st_mode):
            data = path.readlink() if path.is_symlink() else path.read_bytes()
            found[path] = (data, status.st_mode, of_git and status.st_ctime_ns)
    return found


async def turn(history, change, session="s"):
    await history.begin(session, "prompt", lambda _: False)
    change()
    return history.steps(session)[-1] if await history.end(session) else None


async def planned(history, step):
    now = await history.take()
    edits = [edit.reversed for edit in step.body.edits]
    return plan(edits, await history.vault.contents(now), now.unrecorded), now


async def undo(history, step):
    found, now = await planned(history, step)
    (await history.restore("s", "undo", "restore", found, now, step.body.bare_folders))()
    return history.steps("s")[-1]


def clear(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def change_at_random(folder, rng):
    for _ in range(rng.randint(1, 8)):
        files = sorted(path for path in state(folder) if not path.name.startswith(".git"))
        path = folder / rng.choice(FOLDERS) / rng.choice(NAMES)
        if path.parent.is_symlink() or not path.parent.is_dir():
            clear(path.parent)
            path.parent.mkdir(parents=True)
        old = rng.choice(files) if files else None
        match rng.choice(["write", "write", "edit", "delete", "rename", "mode", "link", "sneak"]):
            case "write":
                clear(path)
                path.write_bytes(rng.choice(CONTENTS))
            case "link":
                clear(path)
                path.symlink_to(rng.choice(["missing", "b.txt", "名"]))
            case "delete" if old:
                old.unlink()
            case "rename" if old and old.parent.exists() and not old.is_relative_to(path):
                clear(path)
                old.rename(path)
            case _ if not old or old.is_symlink() or not old.is_file():
                pass
            case "mode":
                old.chmod(rng.choice([0o600, 0o644, 0o664, 0o700, 0o755]))
            case "edit":
                old.write_bytes(old.read_bytes() + rng.choice(CONTENTS))
            case "sneak":  # the same size and time, as `cp -p` can leave
                was = old.stat()
                old.write_bytes(old.read_bytes()[::-1])
                os.utime(old, ns=(was.st_atime_ns, was.st_mtime_ns))


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", "4"))))
async def test_undo_and_redo_restore_every_byte_and_never_touch_the_repository(
    seed, folder, history, tmp_path
):
    rng = random.Random(seed)
    write(folder, {"src/old.bat": b"x\r\n", "module/m": "m\n", "nested/n": "n\n"})
    if seed % 4:
        for inner in ("module", "nested"):
            repository(folder / inner, {})
        git(folder, "init", "-b", "main")
        git(folder, "submodule", "add", "./module", "module")
        git(folder, "submodule", "absorbgitdirs")
        git(folder, "add", "src")
        git(folder, "commit", "-m", "Start")
        write(folder, {"src/old.bat": "stashed\n"})
        git(folder, "stash")
        write(folder, {".gitattributes": RULES, "staged": "s\n"})
        git(folder, "add", "staged")
        git(folder, "config", "core.autocrlf", "true")
        git(folder, "config", "filter.upper.clean", f"touch {tmp_path}/ran; tr a-z A-Z")
    change_at_random(folder, rng)
    repositories, states, steps = state(folder, of_git=True), [state(folder)], []
    for _ in range(3):
        if step := await turn(history, lambda: change_at_random(folder, rng)):
            steps.append(step)
            states.append(state(folder))
        assert state(folder) == states[-1]
    undos = []
    for step, before in zip(reversed(steps), reversed(states[:-1]), strict=True):
        assert (await planned(history, step))[0].conflicts == []
        undos.append(await undo(history, step))
        assert state(folder) == before
    await history.trim()
    for step, after in zip(reversed(undos), states[1:], strict=True):
        await undo(history, step)
        assert state(folder) == after
    assert state(folder, of_git=True) == repositories
    assert not (tmp_path / "ran").exists()


async def test_what_no_snapshot_holds_is_named_and_never_destroyed(folder, history, monkeypatch):
    monkeypatch.setattr(survey, "FILE_BYTES", 100)
    repository(folder, {".gitignore": ".env\n*.log\n*.pyc\n", "notes": "n", "grows": "g"})
    write(folder, {".env": "KEY=1", "big": "b" * 200, "forced.log": "f"})
    git(folder, "add", "-f", "forced.log")
    (folder / "empty").mkdir()
    changed = {".gitignore": "notes\n*.pyc\n", ".env": "KEY=2", "big": "b", "grows": "g" * 200}
    more = {"notes": "m", "forced.log": "g", "empty/new": "", "made/new": ""}
    more["__pycache__/a.pyc"] = ""
    step = await turn(history, lambda: write(folder, changed | more))
    assert step.summary.unrecorded == [".env", "big", "grows"]
    await undo(history, step)
    names = (".env", "big", "notes", "forced.log")
    assert [(folder / name).read_text() for name in names] == ["KEY=2", "b", "n", "f"]
    assert (folder / "grows").stat().st_size == 200
    assert [*(folder / "empty").iterdir(), (folder / "made").exists()] == [False]


async def test_a_restore_that_was_cut_off_can_be_finished_or_undone(folder, history, monkeypatch):
    write(folder, dict.fromkeys("abc", "old"))
    before = state(folder)
    step = await turn(history, lambda: write(folder, dict.fromkeys("abc", "new")))
    after, replace = state(folder), writing.replace

    def dying(file, data, mode):
        if file == folder / "b":
            raise KeyboardInterrupt
        replace(file, data, mode)

    for finish, expected in ((False, after), (True, before)):
        with monkeypatch.context() as patch:
            patch.setattr(writing, "replace", dying)
            with pytest.raises(KeyboardInterrupt):
                await undo(history, step)
        cut = history.steps("s")[-1]
        assert (cut.summary.doubt, (folder / "a").read_text()) == ("cut_off", "old")
        assert (await planned(history, step if finish else cut))[0].conflicts == []
        await undo(history, step if finish else cut)
        assert state(folder) == expected


async def test_a_damaged_index_costs_nothing(folder, history):
    write(folder, {"a": "old"})
    step = await turn(history, lambda: write(folder, {"a": "new"}))
    (history.vault.home / "git/index").write_bytes(bytes(100))
    (history.vault.home / "git/index.lock").touch()
    await undo(history, step)
    assert (folder / "a").read_text() == "old"


async def test_a_folder_that_is_too_large_is_not_looked_at_again(folder, history, monkeypatch):
    write(folder, dict.fromkeys("abc", ""))
    with monkeypatch.context() as patch:
        patch.setattr(survey, "FILES", 2)
        with pytest.raises(Refusal, match="over 2 files"):
            await history.take()
    with pytest.raises(Refusal, match="over 2 files"):
        await history.take()
    assert history.off().off == "too_large"
    home = History(Vault(history.vault.home.with_name("home"), folder, Private()))
    monkeypatch.setattr(Path, "home", lambda: folder)
    with pytest.raises(Refusal, match="home folder"):
        await home.take()


async def test_old_steps_go_and_erasing_spares_other_sessions(folder, history, monkeypatch):
    steps = [await turn(history, lambda n=n: write(folder, {"a": n}), n) for n in "stu"]
    await turn(history, (folder / "a").unlink, "u")
    await history.erase("u")
    with pytest.raises(Refusal, match="damaged"):
        await history.vault.read([steps[2].body.edits[0].new.blob])
    monkeypatch.setattr(history_module, "KEPT_BYTES", 1)
    await history.trim()
    assert [len(history.steps(session)) for session in "stu"] == [0, 1, 0]
    await undo(history, steps[1])
    assert (folder / "a").read_text() == "s"
    monkeypatch.setattr(history_module, "KEPT_SECONDS", 0)
    await history.trim()
    assert not history.vault.home.exists()


A, B, C = (Content(blob, 0o100644) for blob in "abc")


@pytest.mark.parametrize(
    ("edits", "now", "unrecorded", "made", "conflicts"),
    [
        ([("f", B, A)], {"f": B, "mine": C}, [], {"f": A}, []),
        ([("f", B, A)], {"f": A}, [], {}, []),
        ([("f", B, A)], {"f": C}, [], {"f": A}, ["f"]),
        ([("f", B, C), ("f", A, None)], {"f": B}, [], {"f": None}, ["f"]),  # edited between turns
        ([("f", A, B), ("f", B, A)], {"f": C}, [], {}, []),
        ([("f", None, A)], {"f/mine": C}, [], {"f": A, "f/mine": None}, ["f/mine"]),
        ([("d/f", None, A)], {"d": C}, [], {"d/f": A, "d": None}, ["d"]),
        ([("f", None, A), ("d/f", None, A), ("e", None, A)], {}, ["f", "d", "e/x"], {}, []),
    ],
)
def test_a_plan_names_what_others_changed(edits, now, unrecorded, made, conflicts):
    found = plan(
        [Edit(path.encode(), old, new) for path, old, new in edits],
        {path.encode(): content for path, content in now.items()},
        [path.encode() for path in unrecorded],
    )
    assert {edit.path.decode(): edit.new for edit in found.edits} == made
    assert [path.decode() for path in found.conflicts] == conflicts


@pytest.mark.parametrize(
    ("old", "typed", "new"),
    [
        (b"a\r\nb\nc\r\n", "a\nb\nnew\nc\n", b"a\r\nb\nnew\r\nc\r\n"),
        (b"\xef\xbb\xbfa", "\u00e9", b"\xef\xbb\xbf\xc3\xa9"),
        ("\ufeffa\r\n".encode("utf-16-le"), "b\n", "\ufeffb\r\n".encode("utf-16-le")),
        (b"caf\xe9\r", "caf\u00e9s\n", b"caf\xe9s\r"),
        (b"\xd6\xd0\x81\x85\n", "\xd6\xd0\x81\x85\nx\n", b"\xd6\xd0\x81\x85\nx\n"),
    ],
)
def test_a_saved_text_keeps_its_encoding_and_line_ends(old, typed, new):
    text = texts.decode(old)
    assert text.with_content(text.content) == old
    assert text.with_content(typed) == new


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(Refusal, match="latin-1"):
        texts.decode(b"caf\xe9").with_content("中")


@pytest.mark.parametrize(
    ("data", "number", "result"),
    [
        (b"a\nB\nx\nZ", 0, b"a\nb\nx\nZ"),
        (b"a\nB\nx\nZ", 1, b"a\nB\nx\nz\n"),
        (b"moved\r\na\r\nB\r\n", 0, b"moved\r\na\r\nb\r\n"),
        (b"a\nmine\n", 0, None),
        (b"a\nB\n", 2, None),
    ],
)
def test_one_hunk_is_taken_back(data, number, result):
    patch = b"--- a\n+++ b\n@@ -1,2 +1,2 @@\n a\n-b\n+B\n@@ -4 +4 @@ f\n-z\n+Z\n\\ No newline\n"
    assert texts.without_hunk(data, patch, number) == result
