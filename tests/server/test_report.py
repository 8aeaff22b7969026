"""`transom report`, from messages to the HTML page and to CSV."""

import csv
import io
import re
import shutil
import sqlite3
from argparse import ArgumentTypeError
from collections import Counter
from contextlib import closing
from datetime import date
from html import unescape

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, parse_utc
from tests.support.commands import require_or_skip
from transom.benchmarks.performance.report import copy_shop, store_shop
from transom.common.protocol.events import Alert, Flow, HeatMap, Occupancy, ZoneEnter, ZoneExit
from transom.common.protocol.messages import Dropped
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore
from transom.server.reports.page import render_page
from transom.server.reports.scope import select_scope
from transom.tools.arguments import parse_date
from transom.tools.cli import main
from transom.tools.commands.report import CSV_VIEWS

MIDNIGHT_S = int(parse_utc("2026-06-10 00:00"))
MARKUP_NAME = """=1+1;@x,"<script>document.title=1<img src=x onerror=1>&amp;"""
POWER_CUT_ROW = ["front", "2026-06-10 06:00", "2026-06-10 08:00", "2.0 h"]
COVERED_LENS_ROW = ["front", "2026-06-10 04:00", "2026-06-10 05:00", "30.0 min"]


def render_report(store, now_s, first_day=None):
    scope = select_scope(store.database, [], first_day, None, now_s)
    return render_page(store.database, scope, now_s).replace("\n", " ")


def parse_table(html, heading):
    body = re.search(rf">{heading}</h\d>.*?<tbody>(.*?)</tbody>", html)[1]
    rows = [re.findall("<td.*?>(.*?)</td>", row) for row in body.split("</tr>")[:-1]]
    return [[unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in rows]


def parse_tooltips(html, caption):
    return re.findall("<title>(.*?)</title>", re.search(f"<figcaption>{caption}.*?</figure>", html)[0])


def parse_headline(html):
    return dict(re.findall("<dt>(.*?)</dt><dd>(?:<.*?>)?(.*?)<", html))


def export_csv(capsys, target, *arguments):
    assert main(["report", "--db", target, "--csv", *arguments]) == 0
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def build_heat_map(t, presence_s, columns):
    zeros = [0] * len(presence_s)
    return HeatMap(
        t, 1, columns, rows=1, presence_s=presence_s, right=zeros, down=zeros, left=zeros, up=zeros
    )


def build_occupancy(t, area, inside):
    return Occupancy(t, area, "crossing", inside, inside, entered=inside, left=0, capacity=9, next_reset=None)


@pytest.fixture
def daylight_saving_page(store):
    """Three days around a 25-hour day, with two doors and an indoor line."""
    boot_time_s = parse_utc("2026-10-24 00:00")
    front = FakeDevice(name="front", boot_time_s=boot_time_s, timezone="Europe/Berlin")
    back = FakeDevice(name="back", boot_time_s=boot_time_s, timezone="Europe/Berlin")
    store_and_roll_up(
        store,
        *(front.send_crossing(hour * HOUR_S) for hour in range(72)),
        front.send_crossing(9, line="aisle"),
        *(back.send_crossing(hour * HOUR_S + 1, "out") for hour in range(0, 72, 3)),
        front.send_state(),
        sites={"shop": SiteSettings(day_starts="4", doors={"front": ("door",), "back": ("door",)})},
    )
    return render_report(store, boot_time_s + 9 * DAY_S)


def test_daily_chart_equals_view_on_25_hour_day(store, daylight_saving_page):
    days = store.database.fetch_all("SELECT day, entered FROM visits_by_day ORDER BY day")
    tooltips = [
        tooltip.partition(" ")[2] for tooltip in parse_tooltips(daylight_saving_page, "Visits by day")
    ]
    assert ("2026-10-24", 25) in days
    assert tooltips == [f"{day}: {entered}" for day, entered in days]


def test_occupancy_chart_equals_view_on_25_hour_day(store, daylight_saving_page):
    sql = "SELECT local_time, inside FROM occupancy_by_hour WHERE inside > 0 ORDER BY time"
    expected = [f"{local_time[:16]}: {inside}" for local_time, inside in store.database.fetch_all(sql)]
    assert expected
    assert parse_tooltips(daylight_saving_page, "People inside")[: len(expected)] == expected


def test_indoor_line_is_listed_but_adds_no_visits(daylight_saving_page):
    assert parse_headline(daylight_saving_page)["Visits"] == "72"
    assert ["front", "aisle", "no", "1", "0"] in parse_table(daylight_saving_page, "Lines")


def test_listed_door_without_data_is_named(store):
    store_and_roll_up(
        store, FakeDevice().send_crossing(1), sites={"shop": SiteSettings(doors={"front": ("dor",)})}
    )
    assert "dor (front) is listed as a door, but has no data" in render_report(store, NOON_S + 9)
    store_and_roll_up(store, sites={"shop": SiteSettings(doors={"front": ("door",)})})
    assert "has no data" not in render_report(store, NOON_S + 9)


def test_site_that_never_connected_is_a_problem(store):
    sites = {"planned": SiteSettings(doors={"front": ("door",)}), "unnamed": SiteSettings()}
    store_and_roll_up(store, sites=sites)
    html = render_report(store, NOON_S)
    problem = "It is in the sites file, but has never connected."
    assert [row[:3] for row in parse_table(html, "Fleet health")] == [
        ["planned", "front", problem],
        ["unnamed", "", problem],
    ]
    assert parse_headline(html)["Devices with problems"] == "2 of 2"


def test_listed_door_that_never_connected_lowers_coverage(store):
    sites = {"shop": SiteSettings(doors={"front": ("door",), "back": ("door",)})}
    store_and_roll_up(store, *FakeDevice().send_hours([0]), sites=sites)
    assert parse_headline(render_report(store, NOON_S + HOUR_S))["Door coverage"] == "50.0%"


def test_several_lines_without_doors_give_a_request_to_list_them(store):
    device = FakeDevice()
    store_and_roll_up(store, *device.send_hours([0]))
    assert "List those that lead outside" not in render_report(store, NOON_S + HOUR_S)
    store_and_roll_up(store, *device.send_hours([0], line="aisle"))
    assert "List those that lead outside" in render_report(store, NOON_S + HOUR_S)


def test_clock_correction_does_not_extend_default_period(store):
    device = FakeDevice()
    device.clock_error_s = -150 * DAY_S
    store_and_roll_up(store, device.send_crossing(10))
    store_and_roll_up(store, device.send_clock_reading(20))
    assert "People counts, 2026-06-10 to 2026-06-10" in render_report(store, NOON_S + HOUR_S)


def test_headline_names_the_busiest_hour_of_a_long_period(sqlite_store):
    device = FakeDevice()
    times = [0, 20 * DAY_S + 1, 20 * DAY_S + 2]
    store_and_roll_up(sqlite_store, *map(device.send_crossing, times))
    html = render_report(sqlite_store, NOON_S + 21 * DAY_S)
    assert parse_headline(html)["Busiest hour"] == "2026-06-30 12:00"
    assert '<dd class="note">2 visits</dd>' in html
    assert parse_tooltips(html, "Visits by hour of day") == ["12:00: 3"]


def test_visits_that_the_outbox_dropped_are_shown_beside_the_total(store):
    device = FakeDevice()
    device.send_hours(range(3))
    later_hours = device.send_hours([3, 24])
    dropped = device.send_event(Dropped(DAY_S, "e1", [(1, 6)], 7, {"door": {"in": 3, "out": 0}}))
    store_and_roll_up(store, *later_hours, dropped, device.send_state(DAY_S, first_seq=7))
    assert "Up to 3 more were counted, but not delivered" in render_report(store, NOON_S + 2 * DAY_S)
    assert "not delivered" not in render_report(store, NOON_S + 2 * DAY_S, first_day=date(2026, 6, 11))


def test_headline_counts_only_the_missing_messages_of_the_period(store):
    first, _, *rest = FakeDevice().send_hours([0, 1, 24])
    store_and_roll_up(store, first, *rest)
    assert parse_headline(render_report(store, NOON_S + 2 * DAY_S))["Messages missing"] == "1"
    assert (
        parse_headline(render_report(store, NOON_S + 2 * DAY_S, date(2026, 6, 11)))["Messages missing"] == "0"
    )


def test_shop_with_lights_off_at_night_has_full_coverage_and_no_problem(store):
    device = FakeDevice(boot_time_s=MIDNIGHT_S)
    night = [device.send_counts(hour * HOUR_S, 0) for hour in (*range(8), *range(20, 23))]
    cleaner = device.send_crossing(6 * HOUR_S)
    health = device.send_health(23 * HOUR_S, camera="dark", problems={"camera_dark": "The image is dark."})
    sites = {"shop": SiteSettings(opening_hours={"daily": "08:00-20:00"})}
    store_and_roll_up(store, *night, cleaner, *device.send_hours(range(8, 20)), health, sites=sites)
    html = render_report(store, MIDNIGHT_S + 23 * HOUR_S)
    expected = {"Visits": "12", "Door coverage": "100.0%", "Devices with problems": "0 of 1"}
    assert parse_headline(html).items() >= expected.items()
    assert "1 more outside opening hours" in html
    assert 'class="problem"' not in html


def test_coverage_starts_when_device_first_starts(store):
    device = FakeDevice(boot_time_s=MIDNIGHT_S)
    clock_reading = device.send_clock_reading(3000)
    store_and_roll_up(store, clock_reading, device.send_counts(0, 600), device.send_counts(HOUR_S, HOUR_S))
    assert parse_headline(render_report(store, MIDNIGHT_S + 2 * HOUR_S))["Door coverage"] == "100.0%"


@pytest.fixture
def store_with_outages(sqlite_store):
    """An empty room from 02:00 to 09:00, with a covered lens in hour 4 and a power cut in hours 6 and 7."""
    device = FakeDevice(boot_time_s=MIDNIGHT_S)
    observed_by_hour = {2: 3600, 3: 3600, 4: 1800, 5: 3600, 8: 3600}
    counts = [device.send_counts(hour * HOUR_S, observed_s) for hour, observed_s in observed_by_hour.items()]
    store_and_roll_up(sqlite_store, *counts)
    return sqlite_store


def test_unobserved_time_is_an_outage_but_an_empty_room_is_not(store_with_outages):
    html = render_report(store_with_outages, MIDNIGHT_S + 9.9 * HOUR_S)
    assert parse_table(html, "Outages") == [POWER_CUT_ROW, COVERED_LENS_ROW]
    assert parse_headline(html)["Door coverage"] == "64.2%"
    assert '<strong class="problem">64.2%</strong>' in html
    expected_tooltips = [f"2026-06-10 {hour}:00: not fully observed" for hour in ("04", "06", "07")]
    assert parse_tooltips(html, "Visits by hour") == expected_tooltips


def test_silent_device_has_an_outage_until_now(store_with_outages):
    silent_row = ["front", "2026-06-10 09:00", "2026-06-10 12:00", "3.0 h"]
    outages = parse_table(render_report(store_with_outages, NOON_S), "Outages")
    assert outages == [silent_row, POWER_CUT_ROW, COVERED_LENS_ROW]


def test_coverage_is_zero_when_device_is_silent_for_the_whole_period(store_with_outages):
    html = render_report(store_with_outages, NOON_S + 2 * DAY_S, first_day=date(2026, 6, 11))
    assert parse_headline(html)["Door coverage"] == "0.0%"


def test_silence_of_retired_device_is_not_a_problem(store_with_outages):
    store_and_roll_up(store_with_outages, sites={"shop": SiteSettings(retired=("front",))})
    html = render_report(store_with_outages, NOON_S)
    assert parse_table(html, "Outages") == [POWER_CUT_ROW, COVERED_LENS_ROW]
    assert parse_table(html, "Fleet health")[0][:3] == ["shop", "front", "Retired"]
    assert parse_headline(html)["Devices with problems"] == "0 of 1"


@pytest.fixture
def store_with_problems(store):
    """Device a is healthy; b has a covered lens and a missing message; c and d have wrong clocks."""
    healthy = FakeDevice(name="a")
    covered = FakeDevice(name="b")
    covered.send_crossing(1)
    unsynchronised = FakeDevice(name="c")
    unsynchronised.clock_error_s = -NOON_S
    ahead = FakeDevice(name="d", boot_time_s=NOON_S + 9000 * DAY_S)
    store_and_roll_up(
        store,
        healthy.send_crossing(1),
        healthy.send_health(),
        covered.send_health(camera="covered", problems={"camera_covered": "The lens is covered."}),
        unsynchronised.send_crossing(1),
        unsynchronised.send_payload("status", b"offline"),
        ahead.send_crossing(1),
        now_s=NOON_S + 1,
    )
    return store


def test_wrong_clock_does_not_extend_default_period(store_with_problems):
    assert "People counts, 2026-06-10 to 2026-06-10" in render_report(store_with_problems, NOON_S + 60)


def test_devices_with_problems_are_listed_first(store_with_problems):
    rows = parse_table(render_report(store_with_problems, NOON_S + 60), "Fleet health")
    expected = [
        ("b", "The lens is covered."),
        ("c", "Offline."),
        ("d", "It has sent no health message."),
        ("a", "OK"),
    ]
    assert [(device, state) for _, device, state, *_ in rows] == expected


def test_device_without_recent_health_is_silent(store_with_problems):
    rows = parse_table(render_report(store_with_problems, NOON_S + HOUR_S), "Fleet health")
    assert rows[0][:3] == ["shop", "a", "Silent."]


def test_incomplete_devices_are_listed_first(store_with_problems):
    rows = parse_table(render_report(store_with_problems, NOON_S + 60), "Completeness")
    assert rows == [
        ["shop", "b", "Incomplete", "0", "1", "0", "0", "0", "0"],
        ["shop", "c", "Check", "1", "0", "0", "0", "0", "1"],
        ["shop", "d", "Check", "1", "0", "0", "0", "0", "1"],
        ["shop", "a", "Complete", "1", "0", "0", "0", "0", "0"],
    ]


def render_events(store, events):
    store_and_roll_up(store, *map(FakeDevice().send_event, events))
    return render_report(store, NOON_S + DAY_S, first_day=date(2026, 6, 10))


def test_mean_dwell_is_weighted_by_person(store):
    exits = [ZoneExit(t, "shelf", 1, 0, 0, 0, dwell_s) for t, dwell_s in [(1, 10), (2, 10), (HOUR_S, 70)]]
    html = render_events(store, [*exits, ZoneEnter(0, "shelf", 1, 0, 0, count=2)])
    assert parse_table(html, "Zones") == [["front", "shelf", "3", "30 s", "70 s", "\N{EN DASH}", "2"]]


def test_flows_show_mean_transit_time(store):
    html = render_events(store, [Flow(1, "shelf", "till", 1, transit_s) for transit_s in (2, 6)])
    assert parse_table(html, "Flows") == [["front", "shelf", "till", "2", "4 s"]]


def test_area_keeps_its_occupancy_between_changes(store):
    html = render_events(store, [build_occupancy(1, "hall", 5), build_occupancy(2 * HOUR_S, "hall", 0)])
    assert parse_tooltips(html, "hall") == [f"2026-06-10 {hour}:00: 5" for hour in (12, 13, 14)]


def test_heat_map_sums_only_valid_maps_with_the_newest_grid(store):
    older_grid = build_heat_map(4, [99], columns=1)
    invalid = build_heat_map(7, [], columns=10**9)
    valid = [build_heat_map(t, [0, 20], columns=2) for t in (5, 6)]
    assert "People spent 40 s in the darkest cell" in render_events(store, [older_grid, *valid, invalid])


@pytest.mark.slow
def test_csv_of_every_view_is_limited_to_the_period(store, target, capsys):
    store_shop(store.database, MIDNIGHT_S, day_count=3)
    rows = {
        view: export_csv(capsys, target, view, "--from", "2026/6/11", "--to", "20260611")
        for view in CSV_VIEWS
    }
    [day] = rows["visits_by_day"]
    assert len(rows["visits_by_hour"]) == 24
    assert sum(int(row["entered"]) for row in rows["visits_by_hour"]) == int(day["entered"]) > 0
    assert sum(row["dir"] == "in" for row in rows["crossings"]) == int(day["entered"])
    assert {row["local_time"][:10] for row in rows["crossings"] + rows["stays"]} == {"2026-06-11"}


def store_site_with_markup_names(store):
    device = FakeDevice(MARKUP_NAME, MARKUP_NAME)
    events = [
        ZoneExit(1, MARKUP_NAME, 1, 0, 0, 0, dwell_s=5),
        Flow(1, MARKUP_NAME, MARKUP_NAME, 1, transit_s=4),
        Alert(1, MARKUP_NAME, True, "", MARKUP_NAME),
        build_occupancy(1, MARKUP_NAME, 1),
        build_heat_map(1, [1], columns=1),
    ]
    health = device.send_health(problems={"x": MARKUP_NAME})
    crossing = device.send_crossing(1, line=MARKUP_NAME)
    store_and_roll_up(store, crossing, *map(device.send_event, events), health)


def test_csv_escapes_names_that_are_formulas(sqlite_store, tmp_path):
    store_site_with_markup_names(sqlite_store)
    output_path = tmp_path / "lines.CSV"
    assert main(["report", "--db", sqlite_store.database.name, "-o", str(output_path)]) == 0
    with output_path.open(encoding="utf-8-sig", newline="") as stream:
        [row] = csv.DictReader(stream)
    assert (row["site"], row["entered"]) == (f"'{MARKUP_NAME}", "1")


@pytest.fixture(scope="class")
def requested_urls():
    return []


@pytest.fixture(scope="class")
def page(tmp_path_factory, requested_urls):
    require_or_skip(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    directory = tmp_path_factory.mktemp("report")
    with open_database(str(directory / "counts.db"), write=True) as database:
        store_shop(database, MIDNIGHT_S, day_count=8)
        store_site_with_markup_names(MessageStore(database))
    assert main(["report", "--db", database.name, "--output", str(directory / "report.html")]) == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": 390, "height": 800})
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto((directory / "report.html").as_uri())
        yield page


@pytest.mark.browser
@pytest.mark.slow
class TestPhoneBrowser:
    def test_page_loads_no_other_resource(self, page, requested_urls):
        assert requested_urls == [page.url]

    def test_names_with_markup_stay_text(self, page):
        assert page.locator("script, img").count() == 0
        assert page.locator("summary bdi").all_text_contents() == [MARKUP_NAME, "site-1"]

    def test_page_does_not_scroll_horizontally(self, page):
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    def test_collapsed_site_is_printed(self, page):
        site = page.locator("details").last
        site.evaluate("site => site.open = false")
        collapsed_height = site.bounding_box()["height"]
        page.emulate_media(media="print")
        printed_height = site.bounding_box()["height"]
        page.emulate_media(media="screen")
        assert collapsed_height < 100 < 1000 < printed_height

    def test_whole_chart_is_visible(self, page):
        box = page.get_by_role("img", name="Visits by day, at all sites").bounding_box()
        assert box["width"] > 250
        assert box["x"] + box["width"] <= 390


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["--site", "shp"], "did you mean `shop`"),
        (["--from", "2026-06-11", "--to", "2026-06-10"], "is after --to"),
        (["--from", "1970-01-01"], "more than 3660 days"),
        (["--db", "other.db"], "no such file"),
        (["--output", "counts.db"], "is the database itself"),
        (["--output", "visits.XLSX"], "NAME.csv for CSV"),
        (["--output", "report.html", "--csv"], "NAME.csv for CSV"),
    ],
)
def test_invalid_argument_fails_before_writing(
    sqlite_store, tmp_path, monkeypatch, capsys, arguments, expected_error
):
    store_and_roll_up(sqlite_store, FakeDevice().send_crossing(1))
    monkeypatch.chdir(tmp_path)
    assert main(["report", "--db", "counts.db", *arguments]) == 1
    assert expected_error in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("text", ["01/02/2026", "2026-02-30", "2026111", "yesterday"])
def test_ambiguous_or_invalid_date_is_rejected(text):
    with pytest.raises(ArgumentTypeError, match="is not a date"):
        parse_date(text)


def count_query_steps(path, site_count, day_count):
    """Return the SQLite instructions, in hundreds, that reading one site from each hourly view takes."""
    with open_database(str(path), write=True) as database:
        store_shop(database, MIDNIGHT_S, day_count)
        copy_shop(database, site_count)
    step_counts = Counter()
    with closing(sqlite3.connect(path)) as connection:
        for view in (view for view in CSV_VIEWS if "_by_" in view):
            connection.set_progress_handler(lambda view=view: step_counts.update([view]), 100)
            sql = f"SELECT * FROM {view} WHERE site = 'site-1' AND time > 0 AND time < 3e9 ORDER BY time"
            connection.execute(sql).fetchall()
    return step_counts


@pytest.mark.slow
def test_view_cost_depends_only_on_the_selected_site(tmp_path):
    small = count_query_steps(tmp_path / "small.db", site_count=1, day_count=2)
    large = count_query_steps(tmp_path / "large.db", site_count=20, day_count=8)
    assert [view for view in large if large[view] > 8 * (small[view] + 1)] == []
