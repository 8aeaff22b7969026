"""`transom demo --fleet`, and every page with its data at desktop and phone size and in print."""

import os
import signal
import subprocess
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.server.dashboard.helpers import (
    DESKTOP,
    PHONE,
    check_layout,
    fetch_login_cookies,
    get_card,
    get_tile_value,
)
from tests.support.commands import TRANSOM, require_or_skip
from transom.server.dashboard.routes import PRIVATE_PAGES, PUBLIC_PAGES
from transom.tools.local_broker import find_mosquitto

pytestmark = [pytest.mark.browser, pytest.mark.broker, pytest.mark.slow]

OUTPUT_LINE_COUNT = 4


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The printed values by their label. The demo must exit with status 0 and leave no file."""
    require_or_skip(find_mosquitto(), "Mosquitto")
    directory = tmp_path_factory.mktemp("demo")
    environment = os.environ | {"TMPDIR": str(directory)}
    with subprocess.Popen(
        [*TRANSOM, "demo", "--fleet"], stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            yield dict(process.stdout.readline().split() for _ in range(OUTPUT_LINE_COUNT))
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert list(directory.iterdir()) == []


@pytest.fixture
def open_demo_page(demo, open_page):
    cookies = fetch_login_cookies(demo["Dashboard:"], demo["Username:"], demo["Password:"])
    return partial(open_page, demo["Dashboard:"], cookies=cookies)


def test_demo_shows_its_outage_and_compares_the_other_sites(demo, open_demo_page):
    page = open_demo_page("/")

    expect(get_card(page, "Needs attention").get_by_role("link")).to_have_text(["Riverside Mall · car-park"])
    expect(get_tile_value(page, "Devices working")).to_have_text("8 of 9")
    expect(page.get_by_text("The 5 of 6 sites with complete counts")).to_be_visible()
    page.goto(demo["Sign:"])
    expect(page.get_by_role("status")).to_contain_text("Please")


def test_every_page_fits_desktop_and_phone(demo, open_demo_page):
    page = open_demo_page("/login")
    for route in (*PUBLIC_PAGES, *PRIVATE_PAGES):
        page.goto(f"{route.path}?site=riverside&device=car-park")
        for screen in (DESKTOP, PHONE):
            page.set_viewport_size(screen["viewport"])
            check_layout(page)


def test_printed_site_page_has_every_section_and_no_control(open_demo_page):
    page = open_demo_page("/site?site=harbour&range=7d")
    check_layout(page)

    page.emulate_media(media="print")

    expect(page.get_by_role("img")).to_have_count(3)
    expect(get_card(page, "Weekday and hour").get_by_role("cell", name="No data")).to_have_count(4)
    expect(get_card(page, "Dwell")).to_contain_text("offers")
    expect(get_card(page, "Queues")).to_contain_text("till")
    expect(get_card(page, "Conversion").first).to_contain_text("Estimate")
    expect(page.get_by_role("button")).to_have_count(0)
    expect(page.get_by_role("navigation")).to_have_count(0)
