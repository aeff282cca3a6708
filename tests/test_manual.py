"""What the manual points to exists."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page))


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.fixture(scope="module")
def sources():
    found = []
    for top in ("cli", "deploy", "proto", "runtime", "services", "tests"):
        for folder, folders, names in os.walk(ROOT / top):
            folders[:] = set(folders) - {"node_modules", "static", "__pycache__"}
            found += [Path(folder, name) for name in names]
    return found


def test_every_link_leads_to_a_file_and_its_heading():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert [(page.name, link) for page, link in found if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert pages - set(links(ROOT / "README.md")) == set()


def test_every_source_file_that_the_manual_names_exists(sources):
    text = "".join(map(prose, ROOT.glob("docs/*.md")))
    named = set(re.findall(r"`([\w/]+\.(?:py|tsx?|css|yaml))`", text))
    assert "pibus_gateway/live/feed.py" in named
    assert [name for name in named if not any(file.match(name) for file in sources)] == []


def test_every_page_that_the_source_names_exists(sources):
    product = [file for file in sources if "test" not in str(file.relative_to(ROOT))]
    text = b"".join(file.read_bytes() for file in product).decode(errors="replace")
    named = set(re.findall(r"(?<!pi's )\bdocs/\w+\.md(?:#[\w-]+)?", text))
    assert "docs/devices.md" in named
    assert [link for link in named if not leads_somewhere(ROOT / "README.md", link)] == []
