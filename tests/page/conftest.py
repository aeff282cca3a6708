from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from tests.page.user import DESKTOP, User, launch


# Playwright's event loop must be gone before another module's asynchronous tests start.
@pytest.fixture(scope="module")
def browser():
    """`browser(light)` is started at its first use."""
    with sync_playwright() as playwright:
        yield cache(lambda light: launch(playwright, "--ignore-certificate-errors", light=light))


@pytest.fixture
def visit(browser):
    """`visit(pibus)` is a signed-in `User` on a device of their own; `beside=` shares one."""
    users = []

    def visit(server, *, beside=None, url=None, sign_in=True, **device):
        # Keeping the page's files costs each test time, and hides requests from `page.route`.
        device.setdefault("service_workers", "allow" if "permissions" in device else "block")
        device.setdefault("reduced_motion", "reduce")  # a spinner takes a core to draw
        light = "notifications" not in device.get("permissions", ())  # the shell shows none
        context = beside.context if beside else browser(light).new_context(**DESKTOP | device)
        users.append(User(context, server, url))
        return users[-1].sign_in() if sign_in else users[-1]

    yield visit
    for each in users:
        each.context.close()
    assert [fault for each in users for fault in each.faults] == []


@pytest.fixture
def user(visit, pibus, project):
    """In a new chat of a new project."""
    return visit(pibus).start(project)
