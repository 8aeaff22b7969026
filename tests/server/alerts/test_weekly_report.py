"""The schedule and the content of the weekly e-mail. 2026-06-01 is a Monday."""

from datetime import date

import pytest
from bs4 import BeautifulSoup

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from tests.server.imports.helpers import NOW_S, import_file
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.sites import SiteSettings
from transom.server.alerts.delivery import FeedSender
from transom.server.alerts.destinations import create_destinations
from transom.server.alerts.settings import WeeklyReportSettings
from transom.server.alerts.weekly_feed import WeeklyFeed
from transom.server.db.site_filter import ALL_SITES, SiteFilter
from transom.server.rankings.weekly import render_weekly_report

pytestmark = pytest.mark.slow


def create_sender(url, site_filter=ALL_SITES, **schedule):
    feed = WeeklyFeed(WeeklyReportSettings(**schedule))
    return FeedSender(feed, create_destinations("manager", url, site_filter))


def send_days(site, name, entries_by_day):
    """Return the messages of a door that observes 10:00 to 11:00 UTC. Day 0 is 2026-06-01."""
    device = FakeDevice(site, name, f"{site}-{name}", boot_time_s=parse_utc("2026-06-01 10:00"))
    messages = []
    for day, entry_count in entries_by_day.items():
        messages += [device.send_crossing(day * DAY_S + index) for index in range(entry_count)]
        messages.append(device.send_counts(day * DAY_S, HOUR_S))
    return messages


def store_chain(store):
    """Two weeks of a growing shop, of one that loses one of its two doors, and of one that never connects."""
    first_week = range(7)
    second_week = range(7, 14)
    common = {"timezone": "UTC", "opening_hours": {"daily": "10:00-11:00"}}
    store_and_roll_up(
        store,
        *send_days("a", "front", dict.fromkeys(first_week, 4) | dict.fromkeys(second_week, 5)),
        *send_days("b", "front", dict.fromkeys(range(14), 2)),
        *send_days("b", "back", dict.fromkeys(first_week, 2)),
        sites={
            "a": SiteSettings(display_name='<img src=x> & "Co"', region="North", **common),
            "b": SiteSettings(display_name="Harbour", region="<i>South</i>", **common),
            "c": SiteSettings(display_name="Airport", region="North", **common),
        },
    )


def parse_names(html):
    return [line.strong.text for line in BeautifulSoup(html, "html.parser").find_all("p") if line.strong]


def test_email_has_figures_by_region_and_site_and_no_comparison_across_outage(sqlite_store, smtp_server):
    store_chain(sqlite_store)
    sender = create_sender(smtp_server.format_url())
    for time_text in ("2026-06-14 12:00", "2026-06-15 07:00"):
        sender.send_due_notifications(sqlite_store.database, parse_utc(time_text))
    [message] = smtp_server.messages
    html = message.get_body(["html"]).get_content()
    assert message["Subject"] == "[Transom] Weekly report, 2026-06-08 to 2026-06-14"
    assert parse_names(html)[2:4] == ["<i>South</i>", '<img src=x> & "Co"']
    lines = list(filter(None, message.get_body(["plain"]).get_content().splitlines()))
    assert lines[:-1] == [
        "Weekly report, 2026-06-08 to 2026-06-14",
        "All sites: 49 entries, +25.0% over 1 of 3 sites",
        "Coverage 50.0%. Week before: 56, at 66.6% coverage.",
        "By region",
        "North: 35 entries, +25.0% over 1 of 2 sites",
        "Coverage 50.0%. Week before: 28, at 50.0% coverage.",
        "<i>South</i>: 14 entries, not comparable",
        "Coverage 50.0%. Week before: 28.",
        "By site",
        '<img src=x> & "Co": 35 entries, +25.0%',
        "Coverage 100.0%. Week before: 28.",
        "Harbour: 14 entries, not comparable",
        "Coverage 50.0%. Week before: 28.",
        "Airport: no data",
        "Coverage 0.0%. Week before: no data.",
    ]


def test_report_marks_estimate_that_fills_outage(sqlite_store):
    store_chain(sqlite_store)
    import_file(sqlite_store.database, "site,start,end,in\nb,2026-06-08,2026-06-14,21", "corrections")
    report = render_weekly_report(sqlite_store.database, SiteFilter(("b",)), date(2026, 6, 8), NOW_S)
    text = " ".join(BeautifulSoup(report.html.replace("<br>", " "), "html.parser").get_text().split())
    assert "Harbour: 35 entries, +25.0% Coverage 50.0%. Includes 21 estimated. Week before: 28." in text


def test_report_has_only_sites_of_filter(sqlite_store):
    store_chain(sqlite_store)
    now_s = parse_utc("2026-06-15 07:00")
    report = render_weekly_report(sqlite_store.database, SiteFilter(("b",)), date(2026, 6, 8), now_s)
    assert parse_names(report.html) == ["Harbour"]


@pytest.mark.parametrize(
    ("sites", "schedule", "due_time"),
    [
        ([{"timezone": "Europe/Berlin"}], {}, "2026-06-15 05:00"),
        ([{"timezone": "Europe/Berlin"}, {"timezone": "America/New_York"}], {}, "2026-06-15 11:00"),
        ([{"day_starts": "04:00"}], {"time": "01:00"}, "2026-06-15 04:00"),
        ([{}], {"day": "tuesday", "time": "18:30"}, "2026-06-16 18:30"),
    ],
)
def test_report_is_sent_once_when_due_at_all_sites(fleet, webhook, sites, schedule, due_time):
    for index, fields in enumerate(sites):
        fleet.configure_site(f"site-{index}", **fields)
    due_s = parse_utc(due_time)
    sent_counts = []
    for offset_s in (-DAY_S, -1, 0, 1, 7 * DAY_S - 1):
        create_sender(webhook.url, **schedule).send_due_notifications(fleet.database, due_s + offset_s)
        sent_counts.append(len(webhook.payloads))
    assert sent_counts == [0, 0, 1, 1, 1]
    assert webhook.titles == ["[Transom] Weekly report, 2026-06-08 to 2026-06-14"]


def test_last_due_report_is_sent_after_downtime(fleet, webhook):
    fleet.configure_site()
    for time_text in ("2026-06-10 12:00", "2026-07-01 12:00"):
        create_sender(webhook.url).send_due_notifications(fleet.database, parse_utc(time_text))
    assert webhook.titles == ["[Transom] Weekly report, 2026-06-22 to 2026-06-28"]
