"""The count queries: intervals, opening hours, coverage and comparisons."""

import json
import random
from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from tests.support.commands import ROOT
from transom.benchmarks.performance.report import store_shop
from transom.common.errors import TransomError
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.site_days import refresh_stale_days
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.site_filter import ALL_SITES
from transom.server.fleet.device_list import list_devices
from transom.server.rankings.sites import get_overview, get_ranking
from transom.server.reports.counts import get_counts
from transom.server.reports.hour_patterns import get_busiest_hour, get_weekday_hours
from transom.server.reports.site_analytics import get_heat_maps, get_zone_statistics

MONDAY = date(2026, 6, 8)
TUESDAY = date(2026, 6, 9)
MONDAY_S = parse_utc("2026-06-08 00:00")
LATER_S = MONDAY_S + 300 * DAY_S


def create_device(site="shop", name="front"):
    return FakeDevice(site, name, boot_time_s=MONDAY_S)


def open_shop(hours, **settings):
    return {"shop": SiteSettings(opening_hours={"daily": hours}, **settings)}


def fetch_counts(store, interval, first_day=MONDAY, last_day=MONDAY, now_s=LATER_S):
    return get_counts(store.database, ALL_SITES, first_day, last_day, interval, now_s)


@pytest.mark.parametrize("is_cached", [False, True])
def test_every_interval_adds_up_to_the_crossings_across_daylight_saving(store, is_cached):
    rng = random.Random(0)
    device = FakeDevice(boot_time_s=parse_utc("2026-10-24 00:00"), timezone="Europe/Berlin")
    times = [rng.uniform(0, 9 * DAY_S) for _ in range(200)]
    store_and_roll_up(store, *map(device.send_crossing, times), device.send_state())
    store_and_roll_up(store, sites=open_shop("09:30-01:15", day_starts="4"))
    if is_cached:
        list(refresh_stale_days(store.database, ALL_SITES))
        assert store.database.fetch_all("SELECT * FROM stale_days") == []
    local_times = [datetime.fromtimestamp(device.boot_time_s + t, ZoneInfo("Europe/Berlin")) for t in times]
    expected_inside = sum(not "01:15" <= f"{local:%H:%M}" < "09:30" for local in local_times)
    for interval, expected_length in {"15m": 4 * 265, "hour": 265, "day": 11, "week": 3, "month": 2}.items():
        counts = fetch_counts(store, interval, date(2026, 10, 23), date(2026, 11, 2))
        assert len(counts) == expected_length
        assert sum(count.entered or 0 for count in counts) == expected_inside
        assert sum(count.entered_outside_hours or 0 for count in counts) == 200 - expected_inside


def test_lights_off_outside_opening_hours_keeps_full_coverage(store):
    device = create_device()
    quarters = [
        device.send_counts(index * 900, 900 if 38 <= index < 70 else 0, interval_s=900) for index in range(96)
    ]
    store_and_roll_up(store, *quarters, sites=open_shop("09:30-17:30"))
    [day] = fetch_counts(store, "day")
    assert (day.entered, day.coverage) == (0, 1)
    assert [count.coverage for count in fetch_counts(store, "hour")] == [None] * 9 + [1] * 9 + [None] * 6


def test_dead_door_halves_coverage_and_missing_day_is_not_zero(store):
    store_and_roll_up(
        store, *create_device().send_hours(range(48)), *create_device(name="back").send_hours(range(24))
    )
    days = fetch_counts(store, "day", last_day=date(2026, 6, 10))
    assert [(day.entered, day.coverage) for day in days] == [(48, 1), (24, 0.5), (None, 0)]


def test_holiday_has_no_coverage_and_its_entries_are_outside_hours(store):
    store_and_roll_up(
        store, *create_device().send_hours(range(24)), sites={"shop": SiteSettings(holidays=("2026-06-08",))}
    )
    [day] = fetch_counts(store, "day")
    assert (day.entered, day.coverage, day.entered_outside_hours) == (None, None, 24)


@pytest.mark.parametrize(("minutes_since_last_count", "expected_coverage"), [(1, 1), (64, 1), (125, 0.9091)])
def test_coverage_of_today_falls_only_when_a_count_is_overdue(
    store, minutes_since_last_count, expected_coverage
):
    store_and_roll_up(store, *create_device().send_hours(range(10)))
    [overview] = get_overview(
        store.database, ALL_SITES, MONDAY_S + 10 * HOUR_S + 60 * minutes_since_last_count
    )
    assert (overview.date, overview.entered, overview.coverage) == (MONDAY, 10, expected_coverage)


def test_overview_compares_with_the_same_time_a_week_earlier(store):
    device = create_device()
    store_and_roll_up(store, *device.send_hours(range(24)), *device.send_hours(range(7 * 24, 7 * 24 + 3)))
    [overview] = get_overview(store.database, ALL_SITES, MONDAY_S + 7 * DAY_S + 6 * HOUR_S)
    assert (overview.entered, overview.previous_entered, overview.previous_coverage) == (3, 6, 1)


def test_ranking_orders_sites_and_compares_with_the_previous_week(store):
    sites = {"busy": SiteSettings(display_name="Busy", region="North"), "unseen": SiteSettings()}
    busy = create_device("busy").send_hours([0, *range(168, 216)])
    store_and_roll_up(store, *busy, *create_device("a-quiet").send_hours(range(168, 180)), sites=sites)
    ranking = get_ranking(store.database, ALL_SITES, date(2026, 6, 15), date(2026, 6, 16), LATER_S)
    assert [
        (row.display_name, row.region, row.entered, row.coverage, row.previous_entered) for row in ranking
    ] == [
        ("Busy", "North", 48, 1, 1),
        ("a-quiet", None, 12, 0.25, None),
        ("unseen", None, None, 0, None),
    ]


def test_weekday_mean_leaves_out_unobserved_hours(store):
    device = create_device()
    store_and_roll_up(store, *device.send_hours([9]), device.send_crossing(9 * HOUR_S + 5))
    hours = get_weekday_hours(store.database, "shop", MONDAY, date(2026, 6, 15), LATER_S)
    assert [
        (row.weekday, row.hour, row.mean_entered, row.coverage)
        for row in hours
        if row.mean_entered is not None
    ] == [(0, 9, 2, 0.5)]


def test_busiest_hour_has_the_most_entries(store):
    device = create_device()
    store_and_roll_up(store, *device.send_hours(range(30)), device.send_crossing(26 * HOUR_S))
    busiest = get_busiest_hour(store.database, "shop", MONDAY, TUESDAY, LATER_S)
    assert (busiest.start, busiest.entered) == (datetime(2026, 6, 9, 2, tzinfo=timezone.utc), 2)


@pytest.mark.parametrize(
    ("first_day", "last_day", "expected_error"),
    [
        (TUESDAY, MONDAY, "is after to"),
        (date(2000, 1, 1), MONDAY, "more than 3660 days"),
        (date.max, date.max, "years"),
    ],
)
def test_invalid_range_is_refused(sqlite_store, first_day, last_day, expected_error):
    store_and_roll_up(sqlite_store, create_device().send_crossing(0))
    with pytest.raises(TransomError, match=expected_error):
        fetch_counts(sqlite_store, "day", first_day, last_day)


def test_zone_statistics_and_heat_maps_cover_the_range(store):
    store_shop(store.database, int(MONDAY_S), day_count=1)
    dwells_s = store.database.fetch_column("SELECT dwell_s FROM stays")
    [zone] = get_zone_statistics(store.database, "site-1", MONDAY, MONDAY, LATER_S)
    assert (zone.zone, zone.is_queue, zone.dwell_max_s, zone.coverage) == ("till", True, max(dwells_s), 1)
    assert zone.dwell_mean_s == pytest.approx(sum(dwells_s) / len(dwells_s))
    [grid] = get_heat_maps(store.database, "site-1", MONDAY, MONDAY, LATER_S)
    assert (grid.rows, grid.columns, grid.cells[0][4]) == (12, 16, 24 * 30)


@pytest.mark.parametrize(("hour", "expected_status"), [(12, "degraded"), (22, "ok")])
def test_dark_camera_is_a_fault_only_within_opening_hours(store, hour, expected_status):
    health = create_device().send_health(
        hour * HOUR_S, camera="dark", problems={"camera_dark": "Dark."}, version="1.2"
    )
    store_and_roll_up(store, health, sites=open_shop("08:00-20:00"))
    [device] = list_devices(store.database, ALL_SITES, MONDAY_S + hour * HOUR_S)
    assert (device.status, device.version) == (expected_status, "1.2")


def test_bi_views_have_dates_and_timestamps(store):
    sites = {"shop": SiteSettings(timezone="Europe/Berlin", region="North")}
    store_and_roll_up(store, *create_device().send_hours([9]), sites=sites)
    sql = """SELECT start_time, local_time, day, entered, region
        FROM bi_visits_by_hour JOIN bi_sites USING (site)"""
    if store.database.name.startswith("PostgreSQL"):
        expected_times = (datetime(2026, 6, 8, 9, tzinfo=timezone.utc), datetime(2026, 6, 8, 11), MONDAY)
    else:
        expected_times = ("2026-06-08 09:00:00", "2026-06-08 11:00:00", "2026-06-08")
    assert store.database.fetch_all(sql) == [(*expected_times, 1, "North")]


def test_grafana_queries_return_rows(store):
    store_and_roll_up(store, *create_device().send_hours([9]))
    dashboard = json.loads((ROOT / "docs" / "grafana-dashboard.json").read_text())
    queries = [target["rawSql"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) == 4
    for sql in [*queries, dashboard["templating"]["list"][-1]["query"]]:
        expanded = sql.replace("${site:sqlstring}", "'shop'").replace("$__unixEpochFilter(time)", "time >= 0")
        assert len(store.database.fetch_all(expanded)) == 1, sql
