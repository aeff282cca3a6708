"""Tags in an exported conversation are text to whoever reads the Markdown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pibus_indexer.format.entries import parse
from pibus_indexer.queries.markdown import section
from tests.indexer.files import line


def exported(words, kind="text"):
    message = {"role": "assistant", "content": [{"type": kind, kind: words}]}
    return section(parse(line({"type": "message", "message": message})))


@pytest.mark.parametrize(
    "words",
    [
        "A List<String> and <img src=x onerror=alert(1)>",
        "<script>\nalert(1)\n</script>\n\n<!-- hidden -->",
        "`List<String>`, ``a ` <b>`` and <https://example.com>, 1 < 2, \\<i>, \\\\<i>",
        "- item <b>\n\n  ```html\n  <div>\n  ```\n\nText\n\n    <indented>",
        "# <h1>\r\n> `a\n> <b>` <i>",
    ],
)
def test_a_reader_of_html_shows_what_the_page_shows(words):
    as_text = MarkdownIt(options_update={"html": False}).render(f"## Assistant\n\n{words}")
    assert MarkdownIt().render(exported(words)) == as_text


_PIECES = [
    "<img x>",
    "`",
    "```",
    "\n",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "\\",
    "|",
    "\n-|-\n",
    "[a](",
    ")",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=12), st.sampled_from(["text", "thinking"]))
def test_no_tag_is_live(pieces, kind):
    twice = exported("".join(pieces), kind) * 2
    assert "<img" not in MarkdownIt().enable("table").render(twice)
