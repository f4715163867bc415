from tests.browser.conftest import browser, chromium  # noqa: F401
