"""Three waits on a phone: a slow link, a processor four times slower, a session of 300 messages.

Each round has a new browser profile, and a session and project that no agent has served.
"""

import json
import statistics
import tempfile
from contextlib import closing
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from benchmarks.page import SECTION
from benchmarks.servers import pi_web_peer, wait_until_quiet
from benchmarks.slow_link import slow_link
from tests.page.saved import Saved, text
from tests.page.user import PHONE
from tests.support.chromium import find_chromium
from tests.support.instance import Instance

_ROUNDS = 3
_MESSAGES = 300
_LAST_WORDS = "That is the last of it."
_STAY_MS = 3000
_KEY_MS = 100

# Tells when each text is first in the viewport of a painted frame, since the visit or the click. It
# looks only at what changes, so that a large page pays no more for being watched than a small one.
_WATCH = """
addEventListener("click", ({ timeStamp }) => (window.clickedAt = timeStamp), true);
for (const words of %s) {
  const holders = new Set();
  const note = (node) => {
    if (!node.textContent?.includes(words) || node.nodeName === "SCRIPT") return;
    if (node.nodeType === Node.TEXT_NODE) holders.add(node.parentElement);
    else node.childNodes.forEach(note);
  };
  const changes = new MutationObserver((records) => {
    for (const { type, target, addedNodes } of records) {
      (type === "childList" ? addedNodes : [target]).forEach(note);
    }
  });
  changes.observe(document, { subtree: true, childList: true, characterData: true });
  const isShown = (element) => {
    if (!element?.checkVisibility({ visibilityProperty: true })) return false;
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const look = () => {
    if (![...holders].some(isShown)) return requestAnimationFrame(look);
    changes.disconnect();
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => console.info("seen", performance.now() - (window.clickedAt ?? 0));
    port2.postMessage(null);
  };
  requestAnimationFrame(look);
}
"""


def _session(server, name):
    project = server.folder / name
    project.mkdir()
    saved = Saved(server, project).add(
        "model_change", provider="scripted", modelId="scripted-plain"
    )
    turns = _MESSAGES // 4
    for n in range(turns):
        saved.say("user", text(f"Look at step {n} of the parser, and say what it does."))
        output = "".join(f"{n}:{line}: return parse(line, state)\n" for line in range(40))
        saved.tool("bash", {"command": f"grep -n step_{n} parser.py"}, text(output))
        saved.answer(text(SECTION.format(n=n) + _LAST_WORDS * (n == turns - 1)))
    return saved.write()


def _visit(context, address):
    page = context.new_page()
    context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
    waited = _wait_after(page, lambda: page.goto(address, wait_until="commit"))
    page.wait_for_timeout(_STAY_MS)
    return page, waited


def _wait_after(page, act):
    """Playwright's other ways of waiting run code in the page, which would be counted."""
    with page.expect_console_message(lambda message: message.text.startswith("seen ")) as seen:
        act()
    return float(seen.value.text.split()[1])


def _round(playwright, server, address):
    with tempfile.TemporaryDirectory() as profile:
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=find_chromium(), **PHONE
        )
        context.add_init_script(_WATCH % json.dumps([_LAST_WORDS, "Echo:"]))
        if isinstance(server, Instance):
            context.request.get(f"{server.url}/?token={server.token}", max_redirects=0)
        wait_until_quiet(server)
        page, first = _visit(context, address)
        page.close()
        page, again = _visit(context, address)
        page.locator("textarea").last.press_sequentially("And the next?", delay=_KEY_MS)
        word = _wait_after(page, page.get_by_role("button", name="Send", exact=True).click)
        context.close()
    return first, again, word


def measure(server, address_of):
    files = [_session(server, f"project-{n}") for n in range(_ROUNDS)]
    with closing(server), slow_link(server.port) as url, sync_playwright() as playwright:
        server.start()
        rounds = [_round(playwright, server, url + address_of(file)) for file in files]
    names = "first visit, to the last message", "return visit", "send, to the first word"
    waits = zip(names, zip(*rounds, strict=True), strict=True)
    return {f"phone: {name}": statistics.median(times) for name, times in waits}


def figures(folder, model, pi_web):
    """Ours and, given the command that starts @agegr/pi-web, its own."""
    ours = Instance(folder / "pibus", model)
    found = [measure(ours, lambda file: f"/#/session?{urlencode({'file': file})}")]
    if pi_web:
        peer = pi_web_peer(folder / "pi-web", model, pi_web)
        found.append(measure(peer, lambda file: f"/?session={file.stem}"))
    return found
