"""The last commit, installed outside the checkout, runs the main job with its page.

These build the page and download packages, so `make test-installs` runs them apart from the suite.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import find_chromium
from tests.support.model import Turn
from tests.support.waiting import SECONDS

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="session")
def quick_node():
    """Not here: these run on the Node that a user gets."""


def run(*command):
    subprocess.run(command, check=True)


def wheel(folder):
    run("git", "clone", "--quiet", ROOT, folder / "clone")
    run(
        sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, folder / "clone"
    )
    (built,) = folder.glob("pibus-*.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_pibus_chats_in_a_browser(source, tmp_path, start_pibus, model):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/pip", "install", "--quiet", source(tmp_path))
    pibus = start_pibus(command=[environment / "bin/pibus"])
    prompt = model.script(
        Turn(think="A file is wanted.", tools=[("bash", {"command": "echo real > made.txt"})]),
        Turn(say="The file is **made**."),
    )

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        page.goto(pibus.link)
        composer = page.get_by_role("textbox", name="Message")
        composer.fill(prompt)
        composer.press("Enter")
        answer = page.locator("strong", has_text="made")
        expect(answer).to_be_visible(timeout=SECONDS * 1000)
        page.reload()
        expect(answer).to_be_visible(timeout=SECONDS * 1000)
    assert (pibus.project / "made.txt").read_text() == "real\n"
