"""Site settings in the database: opening hours, saving, and the import of the sites file."""

import msgspec
import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from transom.common.errors import SettingsError, TransomError
from transom.server.aggregation.opening_hours import parse_opening_hours
from transom.server.aggregation.site_config import save_site_settings
from transom.server.aggregation.site_settings import parse_site_settings, read_site
from transom.server.aggregation.sites import CollectorConfig, SiteSettings, load_sites
from transom.server.db.schema import write_transaction
from transom.server.ingest.sites_watcher import SitesFileReloader

FULL_SETTINGS = SiteSettings(
    display_name='<b>Café "Süd"</b> 🛒',
    region="North",
    timezone="Europe/Berlin",
    capacity=120,
    opening_hours={"mon-fri": "09:00-13:00, 14:00-18:00", "sat": "20:00-02:00", "2026-06-12": "10:00-11:00"},
    holidays=("2026-06-11",),
    doors={"front": ("door",)},
)


def save_settings(store, settings, site="shop"):
    with write_transaction(store.database):
        save_site_settings(store.database, site, settings)


@pytest.mark.parametrize(
    "entries",
    [
        {"Monday to Friday": "9am - 5:30pm"},
        {"weekdays": "9.00\N{EN DASH}17.30", "weekend": "Closed"},
        {"mo, tu, we-fr": "0900 to 1730"},
    ],
)
def test_opening_hours_accept_common_notations(entries):
    assert parse_opening_hours(entries, []) == parse_opening_hours({"mon-fri": "09:00-17:30"}, [])


@pytest.mark.parametrize(
    ("utc_time", "expected_opening"),
    [
        ("2026-06-10 06:59", None),
        ("2026-06-10 07:00", "2026-06-10 07:00"),
        ("2026-06-10 11:00", None),
        ("2026-06-10 15:59", "2026-06-10 12:00"),
        ("2026-06-11 08:00", None),
        ("2026-06-12 07:30", None),
        ("2026-06-12 08:30", "2026-06-12 08:00"),
        ("2026-06-13 23:30", "2026-06-13 18:00"),
        ("2026-06-14 10:00", None),
    ],
)
def test_site_is_open_by_local_weekday_date_and_holiday(sqlite_store, utc_time, expected_opening):
    save_settings(sqlite_store, FULL_SETTINGS)
    open_since_s = read_site(sqlite_store.database, "shop").get_open_since(parse_utc(utc_time))
    assert open_since_s == (expected_opening and parse_utc(expected_opening))


def test_settings_survive_a_round_trip_through_json_and_the_database(store):
    save_settings(store, parse_site_settings(msgspec.to_builtins(FULL_SETTINGS)))
    assert read_site(store.database, "shop").settings == FULL_SETTINGS


@pytest.mark.parametrize("display_name", ["\N{LEFT DOUBLE QUOTATION MARK}x", "a\x7fb", "123", "# a: b"])
def test_json_text_is_kept_as_it_is(display_name):
    assert parse_site_settings({"display_name": display_name}).display_name == display_name


def test_empty_json_settings_are_the_defaults():
    assert parse_site_settings({}) == SiteSettings()


def test_json_text_with_a_lone_surrogate_is_refused():
    with pytest.raises(SettingsError, match="not valid text"):
        parse_site_settings({"region": "\ud800"})


def test_invalid_json_settings_name_the_key():
    with pytest.raises(SettingsError, match=r"^opening_hours\.mon: `soon` is not a time range"):
        parse_site_settings({"opening_hours": {"mon": "soon"}})


def test_new_site_needs_a_name_that_is_valid_in_a_topic(sqlite_store):
    with pytest.raises(TransomError, match="not a valid site name"):
        save_settings(sqlite_store, SiteSettings(), site="a/#")


def test_saved_doors_apply_at_once(store):
    device = FakeDevice()
    store_and_roll_up(store, device.send_crossing(1), device.send_crossing(2, line="aisle"))
    save_settings(store, SiteSettings(doors={"front": ("door",)}))
    assert store.database.fetch_column("SELECT entered FROM visits_by_day") == [1]


def test_sites_file_overwrites_only_the_keys_that_change_in_it(store):
    store_and_roll_up(store, sites={"shop": SiteSettings(region="North", capacity=10)})
    save_settings(store, SiteSettings(region="North", capacity=50))
    store_and_roll_up(store, sites={"shop": SiteSettings(region="South", capacity=10)})
    assert read_site(store.database, "shop").settings == SiteSettings(region="South", capacity=50)


def test_holiday_in_the_file_replaces_saved_hours_of_that_date(sqlite_store):
    save_settings(sqlite_store, SiteSettings(opening_hours={"2026-12-24": "09:00-12:00"}))
    file_settings = SiteSettings(holidays=("2026-12-24",))
    store_and_roll_up(sqlite_store, sites={"shop": file_settings})
    assert read_site(sqlite_store.database, "shop").settings == file_settings


def test_collector_without_sites_file_keeps_stored_settings(store):
    store_and_roll_up(store, FakeDevice().send_crossing(1), sites={"shop": FULL_SETTINGS})
    store_and_roll_up(store)
    assert read_site(store.database, "shop").settings == FULL_SETTINGS


@pytest.mark.parametrize(
    ("new_text", "expected_capacity"), [("sites: {shop: {capacity: 20}}", 20), ("sites: {sh", 1), (None, 1)]
)
def test_reloader_keeps_the_last_valid_file(tmp_path, new_text, expected_capacity):
    path = tmp_path / "sites.yaml"
    path.write_text("sites: {shop: {capacity: 1}}")
    reloader = SitesFileReloader(CollectorConfig(sites=load_sites(path), sites_path=path))
    reloader.reload_if_changed()
    if new_text:
        path.write_text(new_text)
    else:
        path.unlink()
    reloader.reload_if_changed()
    reloader.reload_if_changed()
    assert reloader.config.sites["shop"].capacity == expected_capacity
