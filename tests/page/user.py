"""A person at the page: a Playwright page, and what the tests do with it."""

import re
from urllib.parse import parse_qs, quote, urlencode

from playwright.sync_api import expect

from tests.support.chromium import find_chromium
from tests.support.waiting import SECONDS, until_sync

DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

_RESTING_PLACE = """async (element) => {
  for (let last, still = 0; ; await new Promise(requestAnimationFrame)) {
    const { top } = element.getBoundingClientRect();
    still = top === last ? still + 1 : 0;
    last = top;
    if (still === 10) return top;
  }
}"""
# A read waits for the writes that began before it.
_WRITES_DONE = """async () => {
  const result = (request) => new Promise((ok) => (request.onsuccess = () => ok(request.result)));
  for (const { name } of await indexedDB.databases()) {
    const base = await result(indexedDB.open(name));
    for (const store of base.objectStoreNames) {
      await result(base.transaction(store).objectStore(store).count());
    }
  }
}"""

expect.set_options(timeout=SECONDS * 1000)


def launch(playwright, *args, light=False):
    # A name for loopback that the browser treats as it does a LAN address: as not secure.
    names = "--host-resolver-rules=MAP pibus.test 127.0.0.1"
    return playwright.chromium.launch(executable_path=find_chromium(light), args=[names, *args])


class User:
    def __init__(self, context, server, url=None):
        self.context, self.server = context, server
        self.url = url or f"{server.url}/"
        self.page = page = context.new_page()
        page.set_default_timeout(SECONDS * 1000)
        self.faults = []
        """Uncaught errors, and whatever the security policy had to block."""
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("console", self._note_violation)
        self.composer = page.get_by_role("textbox", name="Message", exact=True)
        self.conversation = page.get_by_role("region", name="Conversation")
        self.answers = page.locator(".text-row")
        self.prompts = page.locator(".bubble")
        self.queue = page.get_by_role("list", name="Queued messages")
        self.sidebar = page.get_by_role("navigation", name="Sessions")
        self.panel = page.get_by_role("region", name="Extension's panel")
        self.status = page.locator("[data-status]")

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def sign_in(self):
        self.context.request.get(f"{self.url}?token={self.server.token}", max_redirects=0)
        return self

    def start(self, cwd=""):
        """Open a new chat."""
        return self._open(f"#/?cwd={quote(str(cwd))}")

    def open(self, file):
        return self._open(f"#/session?{urlencode({'file': file})}")

    def _open(self, address):
        self.page.goto(self.url + address)
        self.page.wait_for_url(re.compile("file="))
        expect(self.status).not_to_have_attribute("data-status", "connecting")
        return self

    def wait_until_stored(self):
        """The page shows attachments and unsent messages before the browser has written them."""
        self.page.evaluate(_WRITES_DONE)

    def reload_when_stored(self):
        self.wait_until_stored()
        self.page.reload()

    @property
    def file(self):
        return parse_qs(self.page.evaluate("location.hash").partition("?")[2])["file"][0]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def send(self, text, key="Enter"):
        self.composer.fill(text)
        self.composer.press(key)

    def submit(self, text):
        """With the button, since Enter on a phone is a new line."""
        self.composer.fill(text)
        self.button("Send").click()

    def chat(self, text):
        """Send a prompt that has no script, and wait for the end of its echo."""
        self.send(text)
        expect(self.answers.last).to_have_text(f"Echo: {text}")
        self.expect_status("ready")

    def ask_before_commands(self):
        toggle = self.button("Ask before commands and edits")
        toggle.click()
        expect(toggle).to_have_attribute("aria-pressed", "true")

    def choose(self, menu, item):
        self.button(menu).click()
        self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    def expect_status(self, status):
        expect(self.status).to_have_attribute("data-status", status)

    def sees(self, text):
        expect(self.conversation).to_contain_text(text)

    def until(self, condition):
        """Like `until_sync`, but Playwright's events are handled meanwhile."""
        return until_sync(lambda: self.page.evaluate("0") or condition())

    def resting_place(self, element):
        """The element's distance from the top, once it has not moved for ten frames."""
        return element.evaluate(_RESTING_PLACE)
