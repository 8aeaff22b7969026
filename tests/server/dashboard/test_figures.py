"""The figures on the pages, for stored counts with known values."""

from datetime import datetime, time, timedelta
from functools import partial
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
import yaml
from playwright.sync_api import expect

from tests.server.dashboard.helpers import (
    PHONE,
    check_layout,
    click_button,
    fetch_login_cookies,
    get_card,
    get_row_cells,
    get_tile_value,
)
from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice
from tests.server.server_process import ServerProcess
from transom.common.units import HOUR_S
from transom.server.aggregation.sites import load_sites
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ZONE = ZoneInfo("Asia/Tokyo")
MARKUP_NAME = """<img src=x onerror="throw 1">&amp;'=1+1"""
OPEN_HOURS = range(9, 13)
COMMON_SETTINGS = {"timezone": ZONE.key, "opening_hours": {"daily": "09:00-13:00"}}
SITES = {
    "complete": {"display_name": "Complete", "region": "North", "doors": {"front": ["door"]}},
    "half": {"display_name": "Half", "region": "North", "doors": {"front": ["door"], "back": ["door"]}},
    "silent": {"display_name": MARKUP_NAME, "region": "<b>South</b>", "doors": {"front": ["door"]}},
}


def build_history(day):
    """Return the messages of `day` and of the day one week earlier, when every door counted 4 entries.

    On `day`, "complete" counts 5, of which 2 at 10:00, and one more at 07:00 while it is closed. One door of
    "half" counts 4, and its other door and "silent" send nothing.
    """
    boot_time_s = datetime.combine(day - timedelta(weeks=1), time(), ZONE).timestamp()
    devices = {
        (site, name): FakeDevice(site, name, boot_time_s=boot_time_s)
        for site, settings in SITES.items()
        for name in settings["doors"]
    }
    week_hours = 7 * 24
    messages = [message for device in devices.values() for message in device.send_hours(OPEN_HOURS)]
    for site in ("complete", "half"):
        messages += devices[site, "front"].send_hours(week_hours + hour for hour in OPEN_HOURS)
    messages += [
        devices["complete", "front"].send_crossing((week_hours + hour) * HOUR_S) for hour in (7, 10.5)
    ]
    return messages


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    directory = tmp_path_factory.mktemp("chain")
    day = datetime.now(ZONE).date() - timedelta(days=2)
    sites_path = directory / "sites.yaml"
    sites_path.write_text(yaml.safe_dump({"sites": {name: COMMON_SETTINGS | SITES[name] for name in SITES}}))
    target = str(directory / "counts.db")
    with open_database(target, write=True) as database:
        store_and_roll_up(MessageStore(database), *build_history(day), sites=load_sites(sites_path))
    with ServerProcess(directory, "--db", target) as server:
        server.create_user("manager")
        yield SimpleNamespace(
            server=server,
            cookies=fetch_login_cookies(server.url, "manager"),
            day=day,
            dates=f"from={day}&to={day}",
        )


@pytest.fixture
def open_chain_page(chain, open_page):
    return partial(open_page, chain.server.url, cookies=chain.cookies)


def open_value_table(page, title):
    card = get_card(page, title)
    card.get_by_text("Show as a table").click()
    return card


def test_ranking_compares_only_sites_with_complete_counts(chain, open_chain_page):
    page = open_chain_page(f"/?{chain.dates}")
    sites = get_card(page, "Sites")

    expect(get_row_cells(sites, "Complete")).to_have_text(
        ["1", "Complete North", "", "5", "4", "+25.0%", "100%"]
    )
    expect(get_row_cells(sites, "Half")).to_have_text(
        ["2", "Half North", "", "4", "8", "Not comparable", "50%"]
    )
    expect(get_row_cells(sites, "South")).to_have_text(
        ["", f"{MARKUP_NAME} <b>South</b>", "", "No data", "4", "Not comparable", "0%"]
    )
    expect(get_row_cells(get_card(page, "Regions"), "North")).to_have_text(
        ["1", "North", "", "9", "12", "1 of 2 sites+25.0%", "75%"]
    )


@pytest.fixture
def imports(chain):
    """An estimate for the dead door of "half", and a former counter's history for "silent"."""
    client = chain.server.create_client()
    paths = []
    for kind, site, entry_count in (("corrections", "half", 3), ("history", "silent", 6)):
        content = f"date,in\n{chain.day},{entry_count}"
        response = client.post("/api/v1/imports", params={"kind": kind, "site": site}, content=content)
        paths.append(f"/api/v1/imports/{response.raise_for_status().json()['id']}")
    yield
    for path in paths:
        client.delete(path).raise_for_status()


@pytest.mark.usefixtures("imports")
def test_totals_include_and_mark_imports(chain, open_chain_page):
    page = open_chain_page(f"/?{chain.dates}", screen=PHONE)
    expect(get_row_cells(get_card(page, "Sites"), "Half")).to_have_text(
        ["Half North", "7includes 3 estimated", "-12.5%", "50%"]
    )
    expect(get_row_cells(get_card(page, "Regions"), "South")).to_have_text(
        ["<b>South</b>", "6includes 6 imported", "+50.0%", "0%"]
    )
    check_layout(page)
    page.goto(f"/site?site=half&{chain.dates}")
    expect(get_card(page, "Entered")).to_contain_text("7 50% coverage includes 3 estimated")
    check_layout(page)


def test_region_filter_limits_the_ranking(open_chain_page):
    page = open_chain_page("/")

    page.get_by_label("Region", exact=True).select_option("<b>South</b>")

    expect(get_card(page, "Sites").locator("tbody").get_by_role("link")).to_have_text([MARKUP_NAME])


def test_site_page_shows_local_hours_and_separates_closed_time(chain, open_chain_page):
    page = open_chain_page(f"/site?site=complete&{chain.dates}")
    entries = open_value_table(page, "Entries")

    expect(get_tile_value(page, "Entered")).to_have_text("5")
    expect(get_tile_value(page, "Busiest hour")).to_have_text("10:00")
    expect(get_row_cells(entries, "07:00")).to_have_text(["07:00", "", "", "1", "Not due"])
    expect(get_row_cells(entries, "10:00")).to_have_text(["10:00", "2", "0", "", "100%"])

    click_button(entries, "15 min")

    expect(get_row_cells(open_value_table(page, "Entries"), "10:30")).to_have_text(
        ["10:30", "1", "0", "", "100%"]
    )


def test_site_without_data_shows_gaps_and_no_zero(chain, open_chain_page):
    page = open_chain_page(f"/site?site=silent&{chain.dates}", screen=PHONE)

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP_NAME)
    expect(get_tile_value(page, "Entered")).to_have_text("No data")
    check_layout(page)
    series_labels = (
        get_card(page, "Entries")
        .locator("canvas")
        .evaluate("canvas => Chart.getChart(canvas).data.datasets.map(dataset => dataset.label)")
    )
    assert series_labels == ["No data"]


def test_site_page_is_reachable_and_usable_by_keyboard(chain, open_chain_page):
    page = open_chain_page("/")
    expect(get_card(page, "Sites")).to_contain_text("Complete")

    def activate_by_tabbing(text):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText") == text:
                return page.keyboard.press("Enter")
        pytest.fail(f"the Tab key does not reach {text!r}")

    activate_by_tabbing("Complete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Complete")
    activate_by_tabbing("7 days")

    expect(get_tile_value(page, "Entered")).to_have_text("5")
    expect(page.get_by_role("button", name="7 days")).to_be_focused()


def test_import_adds_conversion_only_between_saving_and_undo(chain, open_chain_page):
    page = open_chain_page("/imports", screen=PHONE)
    site_page = open_chain_page("/site?site=complete&range=28d&interval=month")
    content = f"date;transactions;revenue\r\n{chain.day};2;19,50\r\n".encode("utf-8-sig")

    def check_conversion(expected_text):
        site_page.reload()
        expect(get_tile_value(site_page, "Conversion")).to_have_text(expected_text)

    page.locator("select[name=site]").select_option("complete")
    page.get_by_label("CSV file").set_input_files(
        {"name": "<i>till.csv", "mimeType": "text/csv", "buffer": content}
    )
    click_button(page, "Preview")
    expect(get_card(page, "Preview")).to_contain_text("19.50")
    check_layout(page)
    check_conversion("No data")

    click_button(page, "Import 1 row")
    expect(get_card(page, "Earlier imports")).to_contain_text("<i>till.csv")
    check_conversion("40%")

    click_button(page, "Undo")
    expect(get_card(page, "Earlier imports")).to_contain_text("Nothing has been imported.")
    check_conversion("No data")


def test_viewer_of_one_site_sees_no_other_site_and_no_admin_control(chain, open_chain_page):
    chain.server.create_user("clerk", role="viewer", sites=("half",))
    page = open_chain_page("/", cookies=fetch_login_cookies(chain.server.url, "clerk"))

    expect(get_card(page, "Sites").locator("tbody").get_by_role("link")).to_have_text(["Half"])
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Overview", "Devices", "Alerts"])
    page.goto("/site?site=complete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Site not found")
