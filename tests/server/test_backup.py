"""`transom backup`, `restore` and `erase`."""

import stat
from collections import Counter
from pathlib import Path

import pytest

from tests.server.database_helpers import fetch_visits_by_site, store_and_roll_up
from tests.server.fake_device import FakeDevice, replace_fields
from transom.server.aggregation.site_config import save_site_settings
from transom.server.aggregation.site_days import refresh_stale_days
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.base import open_database
from transom.server.db.schema import get_table_names
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.store import MessageStore
from transom.tools.cli import main

RELEASED_DATABASE_PATH = Path(__file__).parent / "data" / "format-1" / "counts.db"


def store_site(store, site):
    """Store counts, a gap, a conflict, a rejected message, a status and settings."""
    device = FakeDevice(site, name=f"{site}-door", epoch=f"{site}-epoch")
    first, _, *rest = device.send_hours(range(3))
    extras = [
        replace_fields(first, dir="out"),
        device.send_payload("events", b"junk"),
        device.send_clock_reading(1),
    ]
    store_and_roll_up(store, first, *rest, *extras, device.send_health(), device.send_state())
    with store.database.transaction():
        save_site_settings(store.database, site, SiteSettings(doors={device.name: ("door",)}))


def fetch_tables(database):
    return {table: Counter(database.fetch_all(f"SELECT * FROM {table}")) for table in get_table_names()}


@pytest.fixture
def backup_path(store, target, tmp_path):
    store_site(store, "shop")
    path = tmp_path / "counts.backup"
    assert main(["backup", "--db", target, "--output", str(path)]) == 0
    return path


def test_table_names_are_those_of_the_schema(sqlite_store):
    sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    assert sorted(get_table_names()) == sorted(sqlite_store.database.fetch_column(sql))


def test_restore_returns_every_table_to_the_backup(store, target, backup_path):
    expected = fetch_tables(store.database)
    store_site(store, "later")
    assert main(["restore", str(backup_path), "--db", target, "--replace"]) == 0
    assert fetch_tables(store.database) == expected


def test_backup_is_private_and_is_never_overwritten(target, backup_path):
    content = backup_path.read_bytes()
    assert main(["backup", "--db", target, "--output", str(backup_path)]) == 1
    assert backup_path.read_bytes() == content
    assert stat.S_IMODE(backup_path.stat().st_mode) == 0o600


def test_restore_over_content_needs_replace(store, target, backup_path, capsys):
    store_site(store, "later")
    assert main(["restore", str(backup_path), "--db", target]) == 1
    assert "add --replace" in capsys.readouterr().err
    assert fetch_visits_by_site(target) == {"shop": 3, "later": 3}


def test_truncated_backup_changes_nothing(target, backup_path):
    backup_path.write_bytes(backup_path.read_bytes()[:-8192])
    assert main(["restore", str(backup_path), "--db", target, "--replace"]) == 1
    assert fetch_visits_by_site(target) == {"shop": 3}


def test_released_database_restores_and_accepts_new_sites(target, tmp_path):
    path = tmp_path / "released.db"
    path.write_bytes(RELEASED_DATABASE_PATH.read_bytes())
    assert main(["restore", str(path), "--db", target]) == 0
    with open_database(target, write=True) as database:
        assert fetch_visits_by_site(target)["shop"] == 13
        store_site(MessageStore(database), "new")
    assert fetch_visits_by_site(target)["new"] == 3


def test_erase_leaves_exactly_the_other_sites(store, target):
    store_site(store, "kept")
    expected = fetch_tables(store.database)
    store_site(store, "erased")
    list(refresh_stale_days(store.database, SiteFilter(("erased",))))
    assert main(["erase", "--db", target, "--site", "erased", "--yes"]) == 0
    assert fetch_tables(store.database) == expected


def test_erased_site_is_not_in_the_sqlite_files(sqlite_store, tmp_path):
    store_site(sqlite_store, "confidential")
    assert main(["erase", "--db", sqlite_store.database.name, "--site", "confidential", "--yes"]) == 0
    assert b"confidential" not in b"".join(path.read_bytes() for path in tmp_path.glob("counts.db*"))


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [(["--site", "shop"], "add --yes"), (["--site", "shp", "--yes"], "did you mean")],
)
def test_erase_needs_confirmation_and_the_exact_name(sqlite_store, capsys, arguments, expected_error):
    store_site(sqlite_store, "shop")
    assert main(["erase", "--db", sqlite_store.database.name, *arguments]) == 1
    assert expected_error in capsys.readouterr().err
    assert fetch_visits_by_site(sqlite_store.database.name) == {"shop": 3}
