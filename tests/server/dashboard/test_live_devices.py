"""The pages over Mosquitto and two device processes. One person enters at each door every few seconds."""

from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.server.dashboard.helpers import (
    DESKTOP,
    PHONE,
    check_layout,
    click_button,
    fetch_login_cookies,
    get_card,
    get_tile_value,
)
from tests.server.server_process import ServerProcess
from tests.support.commands import require_or_skip
from transom.benchmarks.live_site import SITE, record_entries, run_device, write_entry_clip
from transom.benchmarks.waiting import wait_until
from transom.tools.local_broker import LocalBroker, find_mosquitto

pytestmark = [pytest.mark.browser, pytest.mark.broker, pytest.mark.slow]

SITES_FILE = f"""
sites:
  {SITE}:
    display_name: Corner Shop
    capacity: 500
    doors: {{front: [door], back: [door]}}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    require_or_skip(find_mosquitto(), "Mosquitto")
    directory = tmp_path_factory.mktemp("shop")
    (directory / "sites.yaml").write_text(SITES_FILE)
    (directory / "alerts.yaml").write_text("grace_s: 1")
    with ExitStack() as stack:
        broker = stack.enter_context(LocalBroker(directory))
        entries = stack.enter_context(record_entries(broker))
        sections = write_entry_clip(directory / "clip")

        def start_device(name):
            return stack.enter_context(run_device(directory, name, broker, sections))

        arguments = ["--db", directory / "counts.db", "--mqtt", broker.url]
        arguments += ["--sites", directory / "sites.yaml", "--alerts", directory / "alerts.yaml"]
        server = stack.enter_context(ServerProcess(directory, *arguments))
        server.wait_for_log("collecting from")
        devices = {name: start_device(name) for name in ("front", "back")}
        server.create_user("manager")
        yield SimpleNamespace(
            url=server.url,
            cookies=fetch_login_cookies(server.url, "manager"),
            sign_path=f"/sign#{server.create_token('sign', (SITE,))}",
            entries=entries,
            devices=devices,
            start_device=start_device,
        )


@pytest.fixture
def open_shop_page(shop, open_page):
    return partial(open_page, shop.url, cookies=shop.cookies)


def test_pages_show_each_entry_on_the_broker_without_a_reload(shop, open_shop_page):
    counters = [
        get_tile_value(open_shop_page("/", screen=DESKTOP), "Entered today"),
        get_tile_value(open_shop_page(f"/site?site={SITE}", screen=PHONE), "Entered today"),
        open_shop_page(shop.sign_path, cookies=()).locator(".count"),
    ]
    for counter in counters:
        expect(counter).to_be_visible()
    initial_count = len(shop.entries)

    wait_until(lambda: len(shop.entries) > initial_count, timeout_s=60)

    for counter in counters:
        wait_until(lambda counter=counter: counter.inner_text() == str(len(shop.entries)), 60, 0.2)


def test_killed_device_is_flagged_everywhere_until_it_recovers(shop, open_shop_page):
    overview = open_shop_page("/", screen=PHONE)
    device_page = open_shop_page(f"/device?site={SITE}&device=back")
    sign = open_shop_page(shop.sign_path, cookies=())
    expect(get_tile_value(overview, "Devices working")).to_have_text("2 of 2")
    expect(sign.get_by_role("status")).to_have_text("Please enter")

    shop.devices["back"].kill()

    expect(get_card(overview, "Needs attention")).to_contain_text("Offline Corner Shop · back")
    expect(get_tile_value(overview, "Devices working")).to_have_text("1 of 2")
    expect(sign.get_by_role("status")).to_have_text("Count out of date")
    check_layout(overview)
    alerts = get_card(device_page, "Alerts")
    click_button(alerts.get_by_role("row").filter(has_text="Offline"), "Acknowledge")
    expect(alerts).to_contain_text("Acknowledged by manager")

    shop.devices["back"] = shop.start_device("back")

    expect(get_card(overview, "Needs attention")).to_have_count(0)
    expect(sign.get_by_role("status")).to_have_text("Please enter")
    expect(alerts).not_to_contain_text("Still open")


def test_sign_says_wait_after_a_correction_to_capacity(shop, open_shop_page):
    sign = open_shop_page(shop.sign_path, cookies=(), screen=PHONE)
    occupancy = get_card(open_shop_page(f"/site?site={SITE}"), "Inside now")
    expect(sign.get_by_role("status")).to_have_text("Please enter")

    for inside, expected_instruction in ((500, "Please wait"), (0, "Please enter")):
        occupancy.get_by_text("Correct").click()
        occupancy.get_by_label("People inside").fill(str(inside))
        click_button(occupancy, "Set count")
        expect(sign.get_by_role("status")).to_have_text(expected_instruction)
