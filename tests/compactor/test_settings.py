import json

import pytest

from pibus_proto.compaction import Config
from pibus_proto.compaction_text import read_config


def test_the_project_wins_and_an_invalid_value_gives_the_default():
    config, problems = read_config(
        {
            "global": '{"softThresholdPercent": 50, "taskTimeoutMs": 1e3, "hookWaitTimeoutMs": 5}',
            "project": '{"softThresholdPercent": 60.5, "hookWaitTimeoutMs": true, "old": 1}',
        }
    )
    assert config == Config(soft_threshold_percent=60.5, task_timeout_ms=1000)
    assert len(problems) == 2
    assert "old" in problems[0]
    assert "hookWaitTimeoutMs" in problems[1]


@pytest.mark.parametrize("text", ["{", "[]", '{"a":' * 5000])
def test_a_file_that_is_no_object_is_named_and_ignored(text):
    config, [problem] = read_config({"global": '{"commitAt": "settled"}', "project": text})
    assert config.commit_at == "settled"
    assert problem.startswith("project is ignored")


async def test_changes_take_effect_and_each_problem_is_shown_through_the_first_run(begin):
    session = await begin(targetPostCompactionPercent=60, taskTimeoutMs="soon")
    await session.run()
    await session.tab.until(lambda: session.status.get("startAt") == 10_000)
    unknown, invalid = (notice["message"] for notice in session.tab.screen.notices)
    path = session.project / ".pi" / "pi-press.json"
    changed = json.loads(path.read_text()) | {"softThresholdPercent": 4}
    path.write_text(json.dumps(changed, indent=2), "utf-8-sig", newline="\r\n")
    await session.run()
    await session.tab.until(lambda: session.status.get("startAt") == 8000)

    assert not session.tab.screen.notices
    assert "targetPostCompactionPercent" in unknown
    assert "taskTimeoutMs" in invalid


async def test_an_untrusted_project_has_no_say(begin):
    session = await begin(trusted=False, precomputeMode="off")
    await session.run()
    await session.reaches("watching")
    assert session.status["piThreshold"] == 200_000 - 16_384
