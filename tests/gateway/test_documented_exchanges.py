"""The examples of docs/protocol.md are played to a real pibus, and must happen as written."""

import json
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
FIRST, *OTHERS = re.findall(r"```exchange\n(.*?)```", PAGE, re.DOTALL)


def fits(shown, real):
    """An example leaves fields out, and has … for what differs each time."""
    if isinstance(shown, dict) and isinstance(real, dict):
        return all(name in real and fits(value, real[name]) for name, value in shown.items())
    if isinstance(shown, list) and isinstance(real, list):
        return len(shown) == len(real) and all(map(fits, shown, real))
    return shown in ("…", real)


async def play(exchange, tab):
    position = len(tab.records)

    def next_like(record):
        later = enumerate(tab.records[position:], position + 1)
        return next((after for after, real in later if fits(record, real)), None)

    for line in exchange.splitlines():
        arrow, text = line.split(" ", 1)
        if arrow == "→":
            await tab.socket.send(text)
        else:
            position = await tab.until(lambda text=text: next_like(json.loads(text)))


@pytest.mark.parametrize("exchange", OTHERS, ids=range(len(OTHERS)))
async def test_an_example_happens_as_written(pibus, project, open_tab, exchange):
    tab = await open_tab(pibus, cwd=project)
    await play(FIRST, tab)
    await play(exchange, tab)
    assert tab.screen.texts("user") == ["Hello"]
