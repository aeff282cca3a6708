"""The page, measured in Chromium.

Each function takes a signed-in `User` and returns named figures, in milliseconds unless the name
says otherwise.
"""

import json
import statistics
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.startup import idle_cpu_percent
from tests.page.user import DESKTOP, User, launch
from tests.support.model import Turn

_ROUNDS = 5
_WORDS_A_SECOND = 500
_ANSWER_BYTES = 100_000
SECTION = """\
## Step {n}

The **parser** reads each line once, keeps `state` between calls, and reports the first fault it
meets, so that a long input costs no more than its length and a [short one](https://example.com)
costs next to nothing at all.

- The first point has a few plain words in it.
- The second point is *stressed*.
  - A third sits below it.

```python
def step_{n}(lines):
    return [line.strip() for line in lines if line]
```

| Input | Time |
|---|--:|
| small | {n} ms |

"""

_SCRIPT_BYTES = """() => {
  const painted = performance.getEntriesByName("first-contentful-paint")[0];
  return painted && [painted.startTime, performance.getEntriesByType("resource")
    .filter((file) => file.name.endsWith(".js") && file.startTime < painted.startTime)
    .reduce((sum, file) => sum + file.encodedBodySize, 0)];
}"""

# Readable: the session's last answer is on screen, and the frame with it has been painted.
_CLICK_TO_READABLE = """async (link) => {
  const frame = () => new Promise(requestAnimationFrame);
  const shown = (element) => element?.checkVisibility({ visibilityProperty: true })
    && element.getBoundingClientRect().top < innerHeight;
  const started = performance.now();
  link.click();
  while (!shown(document.querySelector(".tail"))
    || ![...document.querySelectorAll(".text-row")].some(shown)) await frame();
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""

# Playwright's own waiting would search the growing page each frame, and be counted.
_UNTIL_READY = """async () => {
  const status = document.querySelector("[data-status]");
  do await new Promise((resolve) => setTimeout(resolve, 500));
  while (status.dataset.status !== "ready");
  await new Promise((resolve) => setTimeout(resolve, 500));
}"""


def first_paint(user):
    user.page.goto(user.url)
    painted, size = user.page.wait_for_function(_SCRIPT_BYTES).json_value()
    return {"first paint": painted, "compressed script before it (KB)": size / 1000}


def left_open(user):
    """A new chat in which nothing is typed, which is how the page starts."""
    user.start().button("Model: Scripted thinker").wait_for()
    return {"idle CPU with a new chat open (%)": idle_cpu_percent(user.server)}


def large_session(user, file):
    """`file` is the newest session, so that the sidebar shows it."""
    times = []
    for _ in range(_ROUNDS):
        # A new chat starts a spare pi, which must not be starting during the click.
        user.start().button("Model: Scripted thinker").wait_for()
        link = user.sidebar.locator(f'a[href*="{Path(file).name}"]')
        times.append(link.evaluate(_CLICK_TO_READABLE))
        user.page.wait_for_load_state("networkidle")
        user.resting_place(user.answers.last)
    return {
        "large session readable, first click": times[0],
        "large session readable, again": statistics.median(times[1:]),
        "DOM elements with it open (count)": user.page.locator("*").count(),
    }


def tasks_during(user, work):
    """Those of the main thread, from Chromium's trace."""
    browser = user.context.browser
    browser.start_tracing(page=user.page, categories=["disabled-by-default-devtools.timeline"])
    work()
    events = json.loads(browser.stop_tracing())["traceEvents"]
    main = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "CrRendererMain"}
    return [e for e in events if e["name"] == "RunTask" and (e["pid"], e["tid"]) in main]


def streaming(user, model):
    """The longest task on the main thread while a long answer streams."""
    sections = range(_ANSWER_BYTES // len(SECTION) + 1)
    answer = "".join(SECTION.format(n=n) for n in sections)
    user.start().chat("Warm up")

    def stream():
        user.send(model.script(Turn(say=answer, rate=_WORDS_A_SECOND)))
        user.expect_status("working")
        user.page.evaluate(_UNTIL_READY)

    tasks = tasks_during(user, stream)
    return {
        "longest task while streaming": max(task.get("dur", 0) for task in tasks) / 1000,
        "longest task, in processor time": max(task.get("tdur", 0) for task in tasks) / 1000,
        "tasks over 50 ms (count)": sum(task.get("dur", 0) > 50_000 for task in tasks),
        "main thread busy (s)": sum(task.get("tdur", 0) for task in tasks) / 1e6,
    }


def measure(pibus, model, store):
    with sync_playwright() as playwright:
        user = User(launch(playwright).new_context(**DESKTOP), pibus).sign_in()
        return (
            first_paint(user)
            | left_open(user)
            | large_session(user, store.large)
            | streaming(user, model)
        )
