"""A terminal's pi lives on after a write has failed, and must not know more than its file."""

from pathlib import Path

import psutil
import pytest

from tests.support.extension import install_extension
from tests.support.runs import WHOLE, half_an_answer

pytestmark = pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
_SURVIVING = 'export default () => void process.on("SIGXFSZ", () => {});'


def leave_room(terminal, room):
    most = Path(terminal.file).stat().st_size + room if room else psutil.RLIM_INFINITY
    psutil.Process(terminal.process.pid).rlimit(psutil.RLIMIT_FSIZE, (most, psutil.RLIM_INFINITY))


async def test_what_could_not_be_saved_reaches_the_model_once(
    pibus, project, model, open_terminal, open_tab
):
    install_extension(pibus, project, source=_SURVIVING)
    terminal = await open_terminal()
    tab = await open_tab(pibus, file=terminal.file)
    await tab.run("first")

    leave_room(terminal, 50)
    await tab.data("prompt", message="second")
    await tab.until(lambda: tab.screen.waiting == [("second", "returned")])
    leave_room(terminal, None)
    await tab.data("remove_messages", messageIds=[tab.screen.inbox[0]["messageId"]])
    await tab.until(lambda: tab.screen.latest["value", "host"] == "terminal")
    await tab.run("second")
    assert [text for text in model.requests[-1].user_texts if len(text) < 9] == ["first", "second"]

    gate = await half_an_answer(tab, model)
    leave_room(terminal, 50)
    gate.release()
    await tab.until(lambda: tab.screen.interruption)
    leave_room(terminal, None)
    await tab.until(lambda: tab.screen.latest["value", "host"] == "terminal")
    await tab.run("third")
    assert str(model.requests[-1].messages).count(WHOLE.strip()) == 1
    assert (await open_tab(pibus, file=tab.file)).screen.entries == tab.screen.entries
