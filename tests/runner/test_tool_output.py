"""A tool's progress costs what the tool prints, and clients still end with its text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pibus_proto.wire import encode
from pibus_runner.session import tool_output
from pibus_runner.session.tool_output import ToolProgress, appended
from tests.support.waiting import until

WINDOW = 50_000


def update(text, **details):
    result = {"content": [{"type": "text", "text": text}], "details": details}
    return encode({"type": "tool_execution_update", "toolCallId": "t", "partialResult": result})


def shown(log):
    text = ""
    for record in map(json.loads, log):
        whole = record.get("partialResult")
        text = whole["content"][0]["text"] if whole else text + record["delta"]
    return text


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("ab\n", max_size=600), st.text("ab\n", max_size=50), st.integers(0, 300))
def test_what_is_appended_completes_the_old_text(old, more, lost):
    new = (old + more)[lost:]
    if (added := appended(old, new)) is not None:
        assert (old + added).endswith(new)


async def test_a_chatty_tool_costs_a_small_multiple_of_what_it_prints(monkeypatch):
    log, printed = [], ""
    progress = ToolProgress(log.append)
    start = tool_output.time.monotonic()
    for tick in range(3000):  # five minutes of 20 lines a second, in pi's ten updates a second
        clock = type("Clock", (), {"monotonic": lambda now=start + tick / 10: now})
        monkeypatch.setattr(tool_output, "time", clock)
        printed += f"{tick:064}\n" * 2
        progress.update("t", update(window := printed[-WINDOW:], truncation=window))
    progress.end()
    assert shown(log).endswith(printed[-WINDOW:])
    assert sum(map(len, log)) < 3 * len(printed)


@pytest.mark.parametrize("change", ["header", "details"])
async def test_a_change_that_no_delta_carries_arrives_later(monkeypatch, change):
    log = []
    progress = ToolProgress(log.append)
    monkeypatch.setattr(tool_output, "_BYTES_PER_SECOND", 2**20)
    for n in range(100):
        body = "a line\n" * 5000
        last = update(f"{n} s\n{body}") if change == "header" else update(body, seconds=n)
        progress.update("t", last)
    assert len(log) < 50
    await until(lambda: log[-1] == last)
