import shutil

import pytest
from playwright.sync_api import expect

from tests.server.dashboard.helpers import DESKTOP, TIMEOUT_MS
from tests.support.commands import require_or_skip
from transom.benchmarks.live_site import launch_browser

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    require_or_skip(shutil.which("chromium"), "Chromium")
    with launch_browser() as running:
        yield running


@pytest.fixture
def open_page(browser):
    """A function that opens a page with cookies of its own.

    An uncaught JavaScript error or a violation of the content security policy fails the test. The browser's
    time zone differs from that of every site.
    """
    errors = []
    contexts = []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_new_page(server_url, path, *, cookies=(), screen=DESKTOP):
        context = browser.new_context(base_url=server_url, timezone_id="Pacific/Chatham", **screen)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_cookies(cookies)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", record_policy_violation)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        return page

    yield open_new_page
    for context in contexts:
        context.close()
    assert errors == []
