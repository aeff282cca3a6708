"""`make demo`: the real pibus and pi against the scripted model, in a throwaway folder."""

import os
import tempfile
from pathlib import Path

from pibus.main import main
from tests.support.model import Model, Turn, text_of

WORDS_A_SECOND = 35
_LABEL = "> **Scripted demo.** No AI is answering. The tools, the files and pibus are real.\n\n"
_SOURCE = """\
def mean(numbers):
    return sum(numbers) / (len(numbers) - 1)


print("mean of 2, 4, 6 =", mean([2, 4, 6]))
"""
_FIX = {"oldText": "(len(numbers) - 1)", "newText": "len(numbers)"}
_REPORT = """\
## Fixed: `mean` was off by one

It divided by one less than the count.

```python
def mean(numbers):
    return sum(numbers) / len(numbers)
```

| | mean of 2, 4, 6 |
|---|---|
| Before | 6.0 |
| After | **4.0** |

### Things to try

Send any message for a long, slow answer, and while it streams:

1. **Reload** the page, or open it in a second tab. No word is lost.
2. **Steer** it with another message, or **Stop** it.
3. Open a **new session** to see this tour again.
"""


def _tour():
    write = ("write", {"path": "stats.py", "content": _SOURCE})
    run = ("bash", {"command": "python3 stats.py"})
    return [
        Turn(
            think="Whatever was asked, my script is a small bug hunt. First I need a program.",
            say=f"{_LABEL}I will write a small program and run it.",
            tools=[write],
        ),
        Turn(tools=[run]),
        Turn(
            think="The mean of 2, 4 and 6 is 4, not 6. The divisor is one too small.",
            say="That should be 4. The divisor is wrong, so I will fix it.",
            tools=[("edit", {"path": "stats.py", "edits": [_FIX]})],
        ),
        Turn(say="Now once more.", tools=[run]),
        Turn(say=_LABEL + _REPORT),
    ]


def _long_answer(request):
    lines = (f"{n}. Line {n} of 60 arrives once, in order, in every tab.\n" for n in range(1, 61))
    size = len(text_of(request.messages[-1]))
    return Turn(say=f"{_LABEL}You sent {size} characters. Try a reload now.\n\n{''.join(lines)}")


def answer(request):
    """A session's first answers are the tour."""
    tour = _tour()
    step = sum(message["role"] == "assistant" for message in request.messages)
    turn = tour[step] if step < len(tour) else _long_answer(request)
    turn.rate = WORDS_A_SECOND
    return turn


def demo():
    with tempfile.TemporaryDirectory(prefix="pibus-demo-") as name, Model() as model:
        folder = Path(name)
        project = folder / "scripted-demo"
        project.mkdir()
        model.unscripted = answer
        for own in ("NATS_URL", "PI_SESSIONS_DIR", "PI_CODING_AGENT_SESSION_DIR", "PIBUS_SITE"):
            os.environ.pop(own, None)
        os.environ.setdefault("PORT", "0")
        os.environ.update(
            PIBUS_HOME=str(folder / "home"),
            PIBUS_CWD=str(project),
            PI_CODING_AGENT_DIR=str(model.write_agent_folder(folder / "agent")),
            PI_OFFLINE="1",
        )
        print(
            "Scripted demo: the answers come from a script, not from an AI. Send any message.\n"
            f"Everything is kept in {folder} and deleted when you press Ctrl-C.",
            flush=True,
        )
        main(prog_name="make demo")


if __name__ == "__main__":
    demo()
