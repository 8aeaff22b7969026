from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from tests.server.imports.helpers import NOW_S, create_site, import_file, read_file
from transom.common.errors import TransomError
from transom.server.db.erase import erase_site
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import ALL_SITES, SiteFilter
from transom.server.imports.conversion import get_conversion
from transom.server.imports.counts import get_counts_with_imports
from transom.server.imports.preview import preview_import
from transom.server.imports.records import get_import, get_imports, undo_import

MONDAY = date(2026, 6, 8)
THURSDAY = date(2026, 6, 11)
DAILY_SALES = "date,transactions\n2026-06-08,5"
TIMED_SALES = "time,amount\n2026-06-08 09:41,3.50\n2026-06-08 17:05,2.00"
TILL_TOTALS = "date,transactions,revenue\n2026-06-08,5,10\n2026-06-09,4,20.5\n2026-06-10,4,30\n"


@pytest.fixture
def back_door():
    return FakeDevice(name="back", epoch="e2", boot_time_s=parse_utc("2026-06-09 00:00"))


@pytest.fixture
def database(store, back_door):
    """Open 8 hours a day, with an entry for each door and hour from Tuesday. One door fails on Wednesday."""
    create_site(store.database, opening_hours={"daily": "09:00-17:00"})
    front_door = FakeDevice(boot_time_s=back_door.boot_time_s)
    store_and_roll_up(store, *front_door.send_hours(range(72)), *back_door.send_hours(range(24)))
    store_and_roll_up(store, *back_door.send_hours(range(48, 72)))
    return store.database


def list_counts(database, field, interval="day"):
    counts = get_counts_with_imports(database, SiteFilter(("shop",)), MONDAY, THURSDAY, interval, NOW_S)
    return [getattr(count, field) for count in counts]


def list_conversion(database, field="conversion", interval="day"):
    items = get_conversion(database, "shop", MONDAY, THURSDAY, interval, NOW_S)
    return [getattr(item, field) for item in items]


def test_history_fills_only_days_without_measurement(database):
    content = "date,in,out\n2026-06-08,50,49\n2026-06-09,60,59\n"
    [warning] = preview_import(database, read_file(database, content, "history")).warnings
    assert "1 of 2 periods have measured counts" in warning
    assert list_counts(database, "imported_entered") == [None] * 4
    import_file(database, content, "history")
    assert list_counts(database, "imported_entered") == [50, None, None, None]
    assert list_counts(database, "imported_exited", "week") == [49]
    assert list_counts(database, "entered") == [None, 16, 8, 16]
    assert set(list_counts(database, "imported_entered", "hour")) == {None}


def test_correction_applies_until_the_backlog_arrives(database, store, back_door):
    import_file(database, "date,in\n2026-06-09,5\n2026-06-10,7\n", "corrections")
    assert list_counts(database, "estimated_entered") == [None, None, 7, None]
    assert list_counts(database, "entered") == [None, 16, 8, 16]
    assert list_counts(database, "coverage")[2] == 0.5
    store_and_roll_up(store, *back_door.send_hours(range(24, 48)))
    assert list_counts(database, "estimated_entered") == [None] * 4
    assert list_counts(database, "entered") == [None, 16, 16, 16]


def test_correction_shrinks_to_the_outage_that_a_partial_backlog_leaves(database, store, back_door):
    import_file(database, "date,in,out\n2026-06-10,8,16", "corrections")
    store_and_roll_up(store, *back_door.send_hours(range(24, 24 + 16)))
    assert list_counts(database, "entered")[2] == 15
    for interval in ("15m", "hour", "day", "week", "month"):
        assert sum(filter(None, list_counts(database, "estimated_entered", interval))) == 1
        assert sum(filter(None, list_counts(database, "estimated_exited", interval))) == 2
    assert list_counts(database, "estimated_entered", "hour")[48 + 9 : 48 + 17] == [None] * 7 + [1]


def test_correction_applies_in_full_to_an_outage_shorter_than_its_period(database):
    import_file(database, "start,end,in\n2026-06-09,2026-06-11,9", "corrections")
    assert list_counts(database, "estimated_entered") == [None, None, 9, None]


def test_correction_does_not_shrink_when_hours_after_the_import_are_measured(store):
    database = store.database
    create_site(database, opening_hours={"daily": "09:00-17:00"})
    door = FakeDevice(boot_time_s=parse_utc("2026-06-10 00:00"))
    store_and_roll_up(store, *door.send_hours([8, 11]))
    import_file(database, "date,in\n2026-06-10,20", "corrections", now_s=parse_utc("2026-06-10 12:00"))
    store_and_roll_up(store, *door.send_hours(range(12, 17)))
    assert list_counts(database, "estimated_entered", "hour")[48 + 9 : 48 + 12] == [10, 10, None]


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(entered=st.integers(0, 5000), start_hour=st.integers(0, 23), end_hour=st.integers(0, 23))
def test_correction_has_the_same_sum_in_every_interval(sqlite_store, entered, start_hour, end_hour):
    database = sqlite_store.database
    create_site(database, opening_hours={"daily": "09:00-17:00"})
    content = f"start,end,in\n2026-06-08 {start_hour}:10,2026-06-10 {end_hour}:20,{entered}"
    record = import_file(database, content, "corrections")
    for interval in ("15m", "hour", "day", "week", "month"):
        assert sum(filter(None, list_counts(database, "estimated_entered", interval))) == entered
    with write_transaction(database):
        undo_import(database, record.id)


def test_conversion_is_unknown_until_an_import_fills_the_gap(database):
    import_file(database, TILL_TOTALS, "transactions")
    assert list_conversion(database) == [None, 4 / 16, None, None]
    assert list_conversion(database, interval="week") == [4 / 16]
    assert list_conversion(database, "revenue") == [10, 20.5, 30, None]
    assert set(list_conversion(database, "transactions", "hour")) == {None}
    import_file(database, "date,in\n2026-06-08,50", "history")
    import_file(database, "date,from,to,in\n2026-06-10,09:00,10:00,2", "corrections")
    assert list_conversion(database) == [5 / 50, 4 / 16, None, None]
    import_file(database, "date,from,to,in\n2026-06-10,10:00,17:00,10", "corrections")
    assert list_conversion(database) == [5 / 50, 4 / 16, 4 / 20, None]
    assert list_conversion(database, "is_estimated") == [True, False, True, False]
    assert list_conversion(database, interval="month") == [13 / 86]


def test_conversion_is_unknown_if_a_correction_fills_half_of_the_outage(database):
    import_file(database, TILL_TOTALS, "transactions")
    import_file(database, "date,from,to,in\n2026-06-10,09:00,13:00,4", "corrections")
    assert list_conversion(database)[2] is None


@pytest.mark.parametrize(
    ("opening_hours", "history_hours", "sales", "expected_conversion"),
    [
        ("09:00-18:00", [9], DAILY_SALES, None),
        ("09:00-18:00", [9], TIMED_SALES, None),
        ("09:00-18:00", range(9, 17), DAILY_SALES, None),
        ("09:00-18:00", range(9, 18), DAILY_SALES, 5 / 18),
        ("09:00-17:00", range(9, 17), TIMED_SALES, 2 / 16),
        (None, [9], DAILY_SALES, None),
        (None, [9], TIMED_SALES, None),
        (None, [9, 17], DAILY_SALES, None),
        (None, range(9, 17), TIMED_SALES, None),
        (None, range(9, 18), DAILY_SALES, 5 / 18),
        (None, range(9, 18), TIMED_SALES, 2 / 18),
    ],
)
def test_conversion_needs_history_for_the_time_of_the_sales(
    store, opening_hours, history_hours, sales, expected_conversion
):
    database = store.database
    create_site(database, **({"opening_hours": {"daily": opening_hours}} if opening_hours else {}))
    rows = [f"2026-06-08,{hour}:00,2\n" for hour in history_hours]
    import_file(database, "date,time,in\n" + "".join(rows), "history")
    import_file(database, sales, "transactions")
    assert list_conversion(database)[0] == expected_conversion
    assert list_conversion(database, interval="week") == [expected_conversion]


def test_hour_with_history_has_a_conversion_on_an_incomplete_day(database):
    import_file(database, "date,time,in\n2026-06-08,09:00,2\n2026-06-08,10:00,2", "history")
    import_file(database, TIMED_SALES, "transactions")
    assert list_conversion(database, interval="hour")[9:12] == [1 / 2, 0, None]


def test_hour_without_a_sale_has_zero_conversion_on_a_day_with_sales(database):
    import_file(database, "time,amount\n2026-06-09 09:41,3.50", "transactions")
    by_hour = list_conversion(database, interval="hour")
    assert by_hour[24 + 8 : 24 + 11] == [None, 1 / 2, 0]
    assert by_hour[72 + 9] is None


def test_repeated_import_is_refused_until_the_first_is_undone(database):
    record = import_file(database, TILL_TOTALS, "transactions")
    with pytest.raises(TransomError, match=f"already has transactions .* from import {record.id}"):
        import_file(database, "time,amount\n2026-06-09 09:41,3.50", "transactions")
    assert get_imports(database) == [record]
    with write_transaction(database):
        undo_import(database, record.id)
    assert get_import(database, record.id) is None
    assert list_conversion(database, "transactions") == [None] * 4
    import_file(database, TILL_TOTALS, "transactions")
    assert list_conversion(database, "transactions") == [5, 4, 4, None]


def test_files_of_different_tills_are_summed(database):
    import_file(database, "till,date,transactions\n1,2026-06-09,3", "transactions")
    import_file(database, "till,date,transactions\n2,2026-06-09,5", "transactions")
    assert list_conversion(database, "transactions") == [None, 8, None, None]


def test_daily_totals_keep_their_day_when_the_time_zone_changes(database):
    import_file(database, TILL_TOTALS, "transactions")
    create_site(database, timezone="America/Chicago", day_starts="04:00")
    assert list_conversion(database, "transactions") == [5, 4, 4, None]


def test_erasing_a_site_removes_its_imports(database):
    create_site(database, "kiosk")
    import_file(database, TILL_TOTALS, "transactions", default_site="shop")
    shared = import_file(database, "site,date,in\nshop,2026-06-01,3\nkiosk,2026-06-02,4", "history")
    erase_site(database, "shop")
    assert database.fetch_column("SELECT id FROM imports") == [shared.id]
    assert database.fetch_column("SELECT entered FROM imported_periods") == [4]


def test_list_has_only_the_sites_of_the_filter(database):
    create_site(database, "kiosk")
    import_file(database, "site,date,in\nshop,2026-06-01,3\nkiosk,2026-06-02,4", "history")
    assert len(get_imports(database, ALL_SITES)[0].sites) == 2
    [summary] = get_imports(database, SiteFilter(("kiosk",)))[0].sites
    assert (summary.site, summary.first_day, summary.entered) == ("kiosk", date(2026, 6, 2), 4)
