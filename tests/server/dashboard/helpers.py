"""Screen sizes, logins and locators for the browser tests."""

import httpx2
from playwright.sync_api import expect

from tests.server.api.helpers import PASSWORD

TIMEOUT_MS = 60_000
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 720}, "has_touch": True}


def fetch_login_cookies(server_url, username, password=PASSWORD):
    credentials = {"username": username, "password": password}
    response = httpx2.post(f"{server_url}/api/v1/login", json=credentials, trust_env=False, timeout=60)
    response.raise_for_status()
    return [{"name": name, "value": value, "url": server_url} for name, value in response.cookies.items()]


def get_card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def get_tile_value(page, title):
    return get_card(page, title).locator(".value")


def get_row_cells(card, text):
    """Return the visible cells of the row of `card` that contains `text`."""
    return card.get_by_role("row").filter(has_text=text).get_by_role("cell")


def click_button(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def check_layout(page):
    """Wait until the page has loaded. Fail on an error notice, or if anything needs horizontal scrolling."""
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(page.get_by_text("Loading…")).to_have_count(0)
    assert page.get_by_role("alert").all_inner_texts() == []
    overflowing_texts = page.locator("html, .card, .table-container").evaluate_all(
        "elements => elements.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    )
    assert overflowing_texts == []
