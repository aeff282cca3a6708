"""What the inbox and a notice say of a run."""

import json

import pytest

from pibus_proto.api.devices_api import FileChanges, RunReport
from pibus_proto.log.fold import FoldedLog
from pibus_proto.log.saved import Saved
from pibus_proto.notices import Step
from pibus_runner.notify import gist
from pibus_runner.notify.apprise_channels import addresses_in


def entry(role, content="", **fields):
    message = {"role": role, "content": content, **fields}
    return Saved.parse(json.dumps({"type": "message", "message": message}).encode())


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"content": "## Done\n**All** of `a.py`, x**2 + y**2"}, "Done All of a.py, x**2 + y**2"),
        ({"content": "好" * 1000}, "好" * 279 + "…"),
        ({"content": []}, "Earlier"),
        ({"stopReason": "error", "errorMessage": '400: {"message":"No credit"}'}, "No credit"),
        ({"stopReason": "error", "errorMessage": "Connection error."}, "Connection error."),
    ],
)
def test_the_last_words_are_short_and_plain(fields, said):
    assert gist.last_words([entry("assistant", "Earlier"), entry("assistant", **fields)]) == said


def test_a_report_counts_only_calls_that_succeeded_and_no_time_after_a_crash():
    write = {"type": "toolCall", "name": "write"}
    calls = [write | {"id": id_, "arguments": {"path": id_, "content": "1\n2"}} for id_ in "ab"]
    run = [
        entry("user", timestamp=1000),
        entry("assistant", calls, usage={"cost": {"total": 0.5}}),
        entry("toolResult", toolCallId="a"),
        entry("toolResult", toolCallId="b", isError=True, timestamp=3000),
    ]
    assert gist.report_of(run, 9000, None) == RunReport(0.5, 8000, FileChanges(1, 2, 0))
    assert gist.report_of(run, None, None).ms == 2000


def test_the_step_follows_the_log():
    folded, call = FoldedLog(), {"toolCallId": "a", "toolName": "read"}
    thinking = {"assistantMessageEvent": {"type": "thinking_start", "contentIndex": 0}}
    for kind, fields, step in [
        ("agent_start", {}, Step("asking_model")),
        ("auto_retry_start", {}, Step("retrying")),
        ("auto_retry_end", {}, Step("asking_model")),
        ("message_update", thinking, Step("thinking")),
        ("tool_execution_start", call | {"args": {"path": "a.py"}}, Step("tool", "read a.py")),
        ("agent_settled", {}, None),
        ("shell_start", {"id": "s", "command": "make"}, Step("tool", "bash make")),
        ("shell_end", {"id": "s"}, None),
    ]:
        cursor = type(folded.cursor)("e", folded.position + 1, "")
        record = {"type": kind, **fields, "cursor": str(cursor)}
        folded.apply(json.dumps(record, separators=(",", ":")).encode())
        assert gist.step_of(folded) == step, kind


def test_addresses_are_parted_only_where_another_begins():
    assert addresses_in(" a://x?to=1,2, b+c://y\nd://z,") == ["a://x?to=1,2", "b+c://y", "d://z"]
    assert addresses_in("") == []
