"""Sessions in format version 1, whose entries get their ids only when pi loads the file."""

import json

import pytest


@pytest.fixture
def old_file(pibus, project):
    at = {"timestamp": "2025-01-01T00:00:00.000Z"}
    said = [{"role": "user", "content": f"prompt {n}", "timestamp": n} for n in range(1000)]
    lines = [{"type": "session", "id": project.name, "cwd": str(project), **at}]
    lines += [{"type": "message", "message": message, **at} for message in said]
    file = pibus.sessions / f"{project.name}.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


async def test_continuing_one_resets_once_and_repeats_no_history(pibus, old_file, open_tab):
    tab = await open_tab(pibus, file=old_file)
    await tab.data("prompt", message="today")
    await tab.until(lambda: tab.screen.texts("assistant") == ["Echo: today"])
    assert len(tab.screen.texts("user")) == 1001
    assert [start["reset"] for start in tab.of_type("backfill_start")] == [False, True]
    assert len(tab.of_type("message_end")) <= 3


@pytest.mark.parametrize("kind", ["fork", "navigate_tree"])
async def test_the_ids_of_its_history_name_the_right_entries(pibus, old_file, open_tab, kind):
    tab = await open_tab(pibus, file=old_file)
    assert (await tab.data(kind, entryId=tab.screen.entries[7]["id"]))["text"] == "prompt 7"
