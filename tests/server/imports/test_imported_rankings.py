"""Imports in rankings and totals. The shop is open 8 hours a day, and 2026-06-09 is a Tuesday."""

from datetime import date

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from tests.server.imports.helpers import NOW_S, create_site, import_file
from transom.server.db.site_filter import ALL_SITES
from transom.server.rankings.sites import get_overview, get_ranking
from transom.server.rankings.totals import compute_totals

TUESDAY = date(2026, 6, 9)
HOURLY_HISTORY = "date,time,in\n" + "".join(f"2026-06-02,{hour}:00,4\n" for hour in range(9, 17))


@pytest.fixture
def database(store):
    """One entry in each hour of Tuesday, with an outage from 15:00."""
    create_site(store.database, opening_hours={"daily": "09:00-17:00"})
    store_and_roll_up(store, *FakeDevice(boot_time_s=parse_utc("2026-06-09 00:00")).send_hours(range(15)))
    return store.database


def test_estimate_and_history_are_added_to_total_and_make_it_comparable(database):
    import_file(database, "date,in\n2026-06-02,5\n2026-06-09,99", "history")
    [before] = get_ranking(database, ALL_SITES, TUESDAY, TUESDAY, NOW_S)
    assert (before.total_entered, before.previous_total_entered, before.change) == (6, 5, None)
    import_file(database, "start,end,in\n2026-06-09 15:00,2026-06-09 17:00,4", "corrections")
    sites = get_ranking(database, ALL_SITES, TUESDAY, TUESDAY, NOW_S)
    for item in (*sites, *compute_totals(sites)):
        assert (item.entered, item.coverage, item.previous_entered) == (6, 0.75, None)
        assert (item.estimated_entered, item.imported_entered, item.total_entered) == (4, None, 10)
        assert item.change == 1


def test_site_with_only_history_is_ranked_by_it(database):
    create_site(database, "former")
    import_file(database, "site,date,in\nformer,2026-06-09,50", "history")
    sites = get_ranking(database, ALL_SITES, TUESDAY, TUESDAY, NOW_S)
    assert [(site.site, site.entered, site.total_entered) for site in sites] == [
        ("former", None, 50),
        ("shop", 6, 6),
    ]


@pytest.mark.parametrize(
    ("history", "expected"), [(HOURLY_HISTORY, (14, True)), ("date,in\n2026-06-02,32", (None, False))]
)
def test_day_so_far_is_compared_with_history_only_up_to_same_time(database, history, expected):
    import_file(database, history, "history")
    [overview] = get_overview(database, ALL_SITES, parse_utc("2026-06-09 12:30"))
    assert (overview.previous_total_entered, overview.is_comparable) == expected
