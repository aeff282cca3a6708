from tests.page.conftest import browser, user, visit  # noqa: F401
