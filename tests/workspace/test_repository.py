"""Commits, pushes, worktrees and merges, on real repositories and without a pibus."""

import json
import subprocess
from pathlib import Path

import pytest

from pibus_proto.api.repository_api import Checkout, Losses, NewWorktree
from pibus_proto.errors import Refusal
from pibus_runner.pi_config import trust
from pibus_runner.projects.repository import checkout, commits, merging, removal, worktrees
from pibus_runner.projects.repository.users_git import unattended
from pibus_runtime.site.checkouts import in_checkout, project_of
from tests.workspace.helpers import git, repository, write


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A trusted repository."""
    write(tmp_path, {"gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    files = {"a.txt": "a\n", "b.txt": "b\n", "web/c.txt": "c\n", ".gitignore": ".env\nbuilt/\n"}
    folder = repository(tmp_path.resolve() / "shop", files)
    trust.decide(folder, True)
    return folder


def ask(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).rstrip("\n")


def hook(folder, name, script):
    write(folder, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (folder / ".git/hooks" / name).chmod(0o755)


def set_up(folder, **settings):
    write(folder, {".pi/settings.json": json.dumps({"pibusWorktrees": settings})})


async def make(folder, name="task", **more):
    return await worktrees.prepare(await worktrees.add(folder, NewWorktree(name, **more)))


async def task(folder, files, name="task"):
    path = Path((await make(folder, name)).path)
    write(path, files)
    assert (await commits.commit(path, f"Do {name}", None)).ok
    return path


async def cause_of(call):
    with pytest.raises(Refusal) as caught:
        await call
    return caught.value.cause


async def test_a_commit_takes_the_chosen_files_and_leaves_other_staged_work(shop):
    write(shop, {"a.txt": "staged\n"})
    git(shop, "add", "a.txt")
    git(shop, "mv", "b.txt", "moved.txt")
    git(shop, "rm", "--cached", "web/c.txt")
    write(shop, {"web/c.txt": "private from now on\n"})
    write(shop, {"a.txt": "later\n", "*": "star\n", "-n ü": "odd\n", "left.txt": "left\n"})
    made = await commits.commit(shop, "#1 -m 你好\n\nBody", ["moved.txt", "*", "-n ü", "web/c.txt"])
    assert made.ok, made.output
    assert ask(shop, "log", "-1", "--format=%B") == "#1 -m 你好\n\nBody"
    names = ask(shop, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")
    assert names == ["*", "-n ü", ".gitignore", "a.txt", "moved.txt", ""]
    assert ask(shop, "status", "-s") == "MM a.txt\n?? left.txt\n?? web/"
    assert (ask(shop, "show", ":a.txt"), ask(shop, "show", "HEAD:a.txt")) == ("staged", "a")
    assert await cause_of(commits.commit(shop, "Again", ["../gitconfig"])) == "no_change"
    assert await cause_of(commits.commit(shop, " \n", None)) == "empty"


async def test_committing_what_was_staged_and_then_undone_only_unstages_it(shop):
    write(shop, {"a.txt": "staged\n", "new": "new\n"})
    git(shop, "add", "--all")
    git(shop, "mv", "b.txt", "moved.txt")
    write(shop, {"a.txt": "a\n", "b.txt": "b\n"})
    for name in ("new", "moved.txt"):
        (shop / name).unlink()
    listed = ["a.txt", "b.txt", "moved.txt", "new"]
    assert await cause_of(commits.commit(shop, "Nothing", listed)) == "only_staged"
    assert (ask(shop, "status", "-s"), ask(shop, "log", "--format=%s")) == ("", "Start")


@pytest.mark.parametrize("paths", [["a.txt", "b.txt", "web/c.txt"], None])
async def test_a_removal_that_was_undone_is_not_committed(shop, paths):
    committed = (shop / "b.txt").read_text()
    git(shop, "rm", "b.txt")
    git(shop, "rm", "--cached", "web/c.txt")
    write(shop, {"b.txt": committed, "a.txt": "edited\n", ".git/info/exclude": "c.txt\n"})
    assert (await commits.commit(shop, "Edit", paths)).ok
    assert ask(shop, "show", "--name-status", "--format=") == "M\ta.txt\nD\tweb/c.txt"
    assert ask(shop, "status", "-s") == ""


async def test_a_merge_does_not_take_back_a_changed_file_that_was_removed_from_git(shop):
    git(shop, "checkout", "-b", "side")
    git(shop, "commit", "--allow-empty", "-m", "Side")
    git(shop, "checkout", "-")
    git(shop, "merge", "--no-ff", "--no-commit", "side")
    git(shop, "rm", "--cached", "b.txt")
    write(shop, {"b.txt": "private from now on\n"})
    assert (await commits.commit(shop, "Merge", ["b.txt"])).ok
    assert ask(shop, "ls-tree", "--name-only", "HEAD", "b.txt") == ""


async def test_a_first_commit_and_one_from_a_subfolder(shop):
    write(shop, {"new/x": "x", "web/d": "d", "a.txt": "outside\n"})
    git(shop / "new", "init")
    assert (await commits.commit(shop / "new", "First", ["x"])).ok
    assert ask(shop / "new", "status", "-s") == ""
    git(shop, "add", "a.txt")
    assert (await commits.commit(shop / "web", "Inside", None)).ok
    assert ask(shop, "status", "-s") == "M  a.txt\n?? new/"


async def test_hooks_and_filters_run_only_once_the_user_trusts_the_project(shop):
    hook(shop, "pre-commit", "echo lint says no; touch ran; exit 1")
    hook(shop, "post-checkout", f"touch {shop}/ran")
    git(shop, "config", "filter.loud.clean", "tr a-z A-Z")
    write(shop, {"new.txt": "quiet\n", ".git/info/attributes": "new.txt filter=loud\n"})
    (shop.parent / "agent/trust.json").unlink()
    assert await cause_of(commits.commit(shop, "Add", None)) == "untrusted"
    assert await cause_of(commits.push(shop)) == "untrusted"
    assert await cause_of(merging.merge(Path((await make(shop)).path), [])) == "untrusted"
    assert not (shop / "ran").exists()

    trust.decide(shop, True)
    index = (shop / ".git/index").read_bytes()
    failed = await commits.commit(shop, "Add", ["new.txt"])
    assert (failed.ok, failed.output) == (False, "lint says no")
    assert (shop / ".git/index").read_bytes() == index
    hook(shop, "pre-commit", "echo lint says yes")
    assert "lint says yes" in (await commits.commit(shop, "Add", ["new.txt"])).output
    assert ask(shop, "show", "HEAD:new.txt") == "QUIET"


async def test_nothing_waits_for_an_answer(shop, monkeypatch):
    write(shop, {"a.txt": "new\n", "askpass": "#!/bin/sh\nsleep 100\n"})
    (shop / "askpass").chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(shop / "askpass"))
    hook(shop, "pre-commit", "sleep 3 & read answer </dev/tty")
    assert "/dev/tty" in (await commits.commit(shop, "Ask", None)).output
    wanted = b"protocol=https\nhost=example.invalid\n"
    asked = await unattended(["git", "credential", "fill"], shop, {}, wanted)
    assert "terminal prompts disabled" in asked.output
    stuck = await unattended(["sh", "-c", "echo begun; sleep 100"], shop, {}, seconds=0.2)
    assert (stuck.ok, stuck.output.endswith("stopped after 0.2 seconds.")) == (False, True)


async def test_a_push_publishes_the_branch_and_tells_a_refusal(shop):
    assert await cause_of(commits.push(shop)) == "no_remote"
    git(shop.parent, "init", "--bare", "remote.git")
    git(shop, "remote", "add", "origin", "../remote.git")
    assert (await checkout.describe(shop)).unpushed is None
    assert (await commits.push(shop)).ok
    assert ask(shop.parent / "remote.git", "rev-parse", "main") == ask(shop, "rev-parse", "HEAD")
    git(shop, "commit", "--amend", "-m", "Rewritten")
    assert await checkout.describe(shop) == Checkout(
        "main", remote="origin", unpushed=1, trusted=True
    )
    refused = await commits.push(shop)
    assert (refused.ok, "rejected" in refused.output) == (False, True)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Fix the login!", "fix-the-login"),
        ("../../x.lock", "x-lock"),
        ("--force @{1}\0\n", "force-1"),
        ("修复 登录", "修复-登录"),
        ("🙂", "task"),
        ("Main", "main-3"),
        ("HEAD", "head-2"),
        ("word " * 99, "-".join(["word"] * 8)),
        ("x" * 999, "x" * 40),
    ],
)
def test_any_text_names_a_worktree(text, name):
    assert worktrees.free_name(text, {"main", "main-2"}) == name


async def test_a_worktree_lies_beside_the_checkout_and_starts_where_asked(shop):
    git(shop, "branch", "fix/old")
    write(shop, {"a.txt": "newer\n"})
    git(shop, "commit", "-am", "Newer")
    made = await make(shop / "web", "Fix", base="fix/old")
    top = shop.parent / "shop.worktrees/fix-2"
    assert (made.path, made.branch, made.setup) == (str(top / "web"), "fix-2", "none")
    assert ((top / "a.txt").read_text(), ask(shop, "status", "-s")) == ("a\n", "")
    assert in_checkout(top / "web") == shop / "web"
    assert await checkout.describe(top) == Checkout("fix-2", 0, str(shop), "fix/old", trusted=True)
    assert await cause_of(make(shop, base="--all")) == "no_such_base"
    assert await cause_of(make(shop.parent)) == "no_repository"

    (top / "b.txt").unlink()
    write(top, {"a.txt": "edited\n", "b.txt/new": "new"})
    fork = Path((await make(top, "fork", with_changes=True)).path)
    assert ask(fork, "status", "-s", "-uall") == ask(top, "status", "-s", "-uall") != ""
    assert (fork.parent, (await checkout.describe(fork)).base) == (top.parent, "fix/old")


async def test_files_are_copied_and_the_set_up_runs_only_if_trusted(shop):
    write(shop, {".env": "KEY=1", "built/big": "no", "web/.env": "no"})
    set_up(shop, copy=[".env", "../gitconfig"], setup='cat .env "$PIBUS_CHECKOUT/a.txt"; touch ran')
    made = await make(shop)
    assert (made.setup, made.output) == ("done", "KEY=1a")
    assert ask(made.path, "status", "-s", "--ignored") == "?? ran\n!! .env"
    trust.decide(Path(made.path), False)
    assert not trust.state(shop).trusted
    made = await make(shop)
    assert (made.setup, ask(made.path, "status", "-s", "--ignored")) == ("untrusted", "!! .env")
    trust.decide(shop, True)
    set_up(shop, setup="echo broken; exit 3")
    made = await make(shop)
    assert (made.setup, made.output) == ("failed", "broken")
    for mistake in ({"copy": ".env"}, {"copy": ["\0"]}, {"setup": "echo \0"}):
        set_up(shop, **mistake)
        assert await cause_of(make(shop, "never")) == "invalid_file"
    assert ask(shop, "branch", "--list", "never") == ""


async def test_a_folder_that_only_claims_to_be_a_worktree_shares_no_trust(shop):
    real = Path((await make(shop)).path)
    assert (trust.pi_options(real), trust.pi_options(shop)) == (["--approve"], [])
    claimant = shop.parent / "shop.worktrees/download"
    write(claimant, {".git": (real / ".git").read_text(), ".pi/extensions/x.ts": ""})
    assert (trust.state(claimant).trusted, trust.pi_options(claimant)) == (False, [])


async def test_a_merge_keeps_the_checkouts_own_work_and_leaves_no_conflict(shop):
    first = await task(shop, {"a.txt": "first\n"}, "first")
    second = await task(shop, {"a.txt": "second\n"}, "second")
    third = await task(shop, {"b.txt": "third\n"}, "third")
    write(shop, {"b.txt": "by hand\n"})
    assert await cause_of(merging.merge(first, [str(shop / "web")])) == "agent_in_folder"
    assert (await merging.merge(first, [str(second)])).ok
    merged = await merging.merge(second / "web", [])
    assert (merged.ok, merged.base, merged.conflicts) == (False, "main", ["a.txt"])
    assert (ask(second, "status", "-s"), (shop / "a.txt").read_text()) == ("", "first\n")
    with pytest.raises(Refusal, match=f"{shop} has uncommitted changes to b.txt. "):
        await merging.merge(third, [])
    assert (shop / "b.txt").read_text() == "by hand\n"

    assert not (await unattended(["git", "merge", "main"], second, {})).ok
    write(second, {"b.txt": "too\n"})
    assert await cause_of(merging.merge(second, [])) == "uncommitted"
    assert await cause_of(commits.commit(second, "Merge", ["b.txt"])) == "partial_merge"
    assert await cause_of(commits.commit(second, "Merge", None)) == "unresolved"
    write(second, {"a.txt": "both\n", "b.txt": "b\n"})
    assert (await commits.commit(second, "Merge", ["a.txt"])).ok
    assert (await merging.merge(second, [])).ok
    assert ((shop / "a.txt").read_text(), ask(shop, "status", "-s")) == ("both\n", " M b.txt")

    git(shop, "checkout", "b.txt")
    write(shop, {"web/c.txt": "by hand\n"})
    hook(shop, "pre-merge-commit", "echo not today; exit 1")
    assert "not today" in (await merging.merge(third, [])).output
    assert ask(shop, "status", "-s") == " M web/c.txt"
    hook(shop, "pre-merge-commit", "true")
    assert (await merging.merge(third, [])).ok
    assert ask(shop, "log", "-1", "--format=%s") == "Merge branch 'third'"
    git(shop, "checkout", "-b", "other")
    assert await cause_of(merging.merge(third, [])) == "base_elsewhere"


async def test_removing_names_what_would_go_and_never_loses_a_commit(shop):
    set_up(shop, setup="mkdir built; touch built/x")
    path = await task(shop, {"a.txt": "new\n"})
    write(path, {"notes": "mine", ".env": "KEY=2"})
    assert await removal.losses(path / "web") == Losses(["notes"], [".env"], ["Do task"])
    with pytest.raises(Refusal, match=r"notes.*\.env.*Do task"):
        await removal.remove(shop, path, False, [])
    assert await cause_of(removal.remove(shop, path, True, [str(path)])) == "agent_in_folder"
    assert await cause_of(removal.remove(shop, shop, True, [])) == "no_worktree"
    assert (await removal.remove(shop, path, True, [])).kept_branch == "task"
    assert (path.exists(), ask(shop, "show", "task:a.txt"), project_of(path)) == (
        False,
        "new",
        shop,
    )

    path = await task(shop, {"b.txt": "new\n"}, "merged")
    assert (await merging.merge(path, [])).ok
    assert (await removal.remove(path, path, False, [])).kept_branch is None
    assert ask(shop, "branch", "--list", "merged") == ""

    git(shop, "worktree", "add", "--detach", outside := shop.parent / "outside")
    git(outside, "commit", "--allow-empty", "-m", "On no branch")
    kept = (await removal.remove(shop, outside, True, [])).kept_branch
    assert ask(shop, "log", "-1", "--format=%s", kept) == "On no branch"
