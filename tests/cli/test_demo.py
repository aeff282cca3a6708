"""`make demo`."""

import json
import re
import sys
from pathlib import Path

from websockets.sync.client import connect

from tests.support.waiting import SECONDS, until_sync

# At a reader's pace the tour would take ten seconds.
_DEMO = "from tests.support import demo; demo.WORDS_A_SECOND = 0; demo.demo()"


def test_the_demo_fixes_a_real_bug_says_it_is_scripted_and_keeps_nothing(start_pibus):
    env = {"PYTHONPATH": Path(__file__).parents[2], "AUTH_TOKEN": "demo"}
    demo = start_pibus(start=False, model=None, env=env, command=[sys.executable, "-c", _DEMO])
    demo.start(wait=False)
    until_sync(lambda: demo.link in demo.output)
    messages = []
    with connect(demo.ws_url, additional_headers=demo.headers, proxy=None) as socket:
        socket.send(json.dumps({"type": "prompt", "message": "Hello"}))
        while (record := json.loads(socket.recv(SECONDS)))["type"] != "agent_settled":
            if record["type"] == "message_end":
                messages.append(record["message"])
    printed = [m["content"][0]["text"] for m in messages if m.get("toolName") == "bash"]
    assert printed == ["mean of 2, 4, 6 = 6.0\n", "mean of 2, 4, 6 = 4.0\n"]
    assert "Scripted demo" in messages[-1]["content"][0]["text"]

    folder = Path(re.search(r"kept in (.+) and deleted", demo.output)[1])
    assert folder.is_dir()
    assert demo.stop() == 0
    assert not folder.exists()
    assert list(demo.sessions.iterdir()) == []
