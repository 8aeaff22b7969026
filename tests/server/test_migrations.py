"""Schema migrations, and the databases that release 8e8cdbf wrote."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jinja2 import ChoiceLoader, DictLoader

from tests.server.conftest import DATABASE_TYPES
from tests.server.database_helpers import fetch_all, store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice
from transom.common.units import DAY_S
from transom.server.aggregation.calendar import get_utc_hours
from transom.server.aggregation.retention import expire_tracks
from transom.server.aggregation.site_hours import mark_hours_stale
from transom.server.aggregation.sites import CollectorConfig, load_sites
from transom.server.db import schema
from transom.server.db.base import DatabaseError, open_database
from transom.server.db.queries.sites import get_devices
from transom.server.db.schema import NewerSchemaError
from transom.server.db.site_filter import ALL_SITES
from transom.server.ingest.history_repair import repair_history
from transom.server.ingest.store import MessageStore
from transom.tools.cli import main

FORMAT_1_DIRECTORY = Path(__file__).parent / "data" / "format-1"
FORMAT_1_SITES = FORMAT_1_DIRECTORY / "sites.yaml"


@pytest.fixture(params=DATABASE_TYPES)
def released_target(request, tmp_path):
    """The --db of a copy of the database that 8e8cdbf wrote."""
    if request.param == "sqlite":
        return shutil.copy(FORMAT_1_DIRECTORY / "counts.db", str(tmp_path / "counts.db"))
    return request.getfixturevalue("postgres").load_dump(
        (FORMAT_1_DIRECTORY / "counts.sql").read_text("utf-8")
    )


def add_migration(monkeypatch, script):
    """Simulate a later release that has one more migration."""
    loader = ChoiceLoader([DictLoader({"999_test.sql": script}), schema._templates.loader])
    monkeypatch.setattr(schema, "_templates", schema._templates.overlay(loader=loader))
    monkeypatch.setattr(schema, "MIGRATION_NAMES", [*schema.MIGRATION_NAMES, "999_test.sql"])
    monkeypatch.setattr(schema, "SCHEMA_VERSION", schema.SCHEMA_VERSION + 1)


def assert_views_equal_released_output(database):
    database_type = "postgres" if database.name.startswith("PostgreSQL") else "sqlite"
    expected_views = json.loads((FORMAT_1_DIRECTORY / f"views-{database_type}.json").read_text("utf-8"))
    assert len(expected_views) == 24
    for view, expected in expected_views.items():
        assert database.get_columns(view) == expected["columns"], view
        columns = ", ".join(column for column in expected["columns"] if column != "silent_s")
        rows = database.fetch_all(f"SELECT {columns} FROM {view} WHERE site IN ('shop', 'kiosk')")
        assert expected["rows"] or view == "conflicts", view
        assert len(rows) == len(expected["rows"]), view
        assert set(rows) == set(map(tuple, expected["rows"])), view


def test_migration_files_are_numbered_without_gaps():
    numbers = [int(name.partition("_")[0]) for name in schema.MIGRATION_NAMES]
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize("write", [False, True])
def test_released_database_opens_with_unchanged_views(released_target, write):
    with open_database(released_target, write=write) as database, database.transaction():
        assert_views_equal_released_output(database)


def test_rollups_of_released_database_are_unchanged_when_recomputed(released_target):
    with open_database(released_target, write=True) as database:
        for device in get_devices(database):
            mark_hours_stale(
                database, [(device.id, hour) for hour in get_utc_hours(NOON_S - DAY_S, 2 * DAY_S)]
            )
        repair_and_roll_up(database)
        assert_views_equal_released_output(database)


def test_released_database_accepts_new_messages(released_target):
    with open_database(released_target, write=True) as database:
        store_and_roll_up(
            MessageStore(database), FakeDevice().send_crossing(1), sites=load_sites(FORMAT_1_SITES)
        )
        assert database.fetch_column("SELECT entered FROM visits_by_day WHERE site = 'shop'") == [14]


def repair_and_roll_up(database):
    list(repair_history(database, ALL_SITES))
    store_and_roll_up(MessageStore(database), sites=load_sites(FORMAT_1_SITES))


@pytest.mark.parametrize("run_count", [1, 2])
def test_repair_corrects_the_faults_in_released_database(released_target, run_count):
    for _ in range(run_count):
        with open_database(released_target, write=True) as database:
            repair_and_roll_up(database)
    days = fetch_all(released_target, "SELECT site, day, entered, exited, observed_s FROM visits_by_day")
    assert sorted(row for row in days if row[0] not in ("shop", "kiosk")) == [
        ("clock-jump", "2026-06-10", 3, 0, 0),
        ("cloned", "2026-06-10", 2, 1, 3600),
        ("dead-door", "2026-06-10", 6, 3, 5400),
        ("indoor-line", "2026-06-10", 3, 0, 0),
        ("renamed-line", "2026-06-10", 4, 2, 7200),
        ("restored", "2026-06-10", 8, 3, 10800),
        ("retired", "2026-06-10", 6, 3, 7200),
    ]
    sql = (
        "SELECT site, device, entered, exited FROM totals WHERE site IN ('cloned', 'restored') ORDER BY site"
    )
    assert fetch_all(released_target, sql) == [("cloned", "front", 2, 1), ("restored", "front", 8, 3)]


def test_migration_deletes_hours_that_a_clock_correction_emptied(released_target):
    assert fetch_all(released_target, "SELECT DISTINCT day FROM site_hours WHERE day < '2026'") == []


def test_report_on_released_database_asks_to_count_its_conflicts(released_target, capsys):
    assert main(["report", "--db", released_target, "--output", "-"]) == 0
    assert "4 conflicting messages are not counted yet" in capsys.readouterr().out


@pytest.mark.postgres
@pytest.mark.slow
def test_migration_keeps_grants_and_dependent_views(postgres):
    url = postgres.load_dump((FORMAT_1_DIRECTORY / "counts.sql").read_text("utf-8"))
    postgres.run_script(
        url,
        """CREATE ROLE analyst LOGIN; GRANT SELECT ON visits_by_day TO analyst;
        CREATE VIEW own_view AS SELECT site, entered FROM visits_by_day;""",
    )
    open_database(url, write=True).close()
    sql = "SELECT entered FROM {} WHERE site = 'shop'"
    assert (
        postgres.run_script(url.replace("transom@", "analyst@"), sql.format("visits_by_day")).strip() == "13"
    )
    assert postgres.run_script(url, sql.format("own_view")).strip() == "13"


def test_released_database_keeps_its_track_detail(released_target):
    with open_database(released_target, write=True) as database:
        list(expire_tracks(database, CollectorConfig(), NOON_S + 9999 * DAY_S))
        assert database.fetch_value("SELECT COUNT(*) FROM events WHERE type = 'track_path'") == 1


def test_report_reads_released_database(released_target, capsys):
    assert main(["report", "--db", released_target, "--site", "shop", "--output", "-"]) == 0
    assert "<dt>Visits</dt><dd>13</dd>" in capsys.readouterr().out


def test_reader_does_not_migrate_stored_database(target, monkeypatch):
    open_database(target, write=True).close()
    with monkeypatch.context() as patch:
        add_migration(patch, "CREATE VIEW added AS SELECT 7 AS value;")
        assert fetch_all(target, "SELECT value FROM added") == [(7,)]
    assert fetch_all(target, "SELECT format FROM collector") == [(schema.SCHEMA_VERSION,)]


def test_failed_migration_is_rolled_back(target, monkeypatch):
    open_database(target, write=True).close()
    with monkeypatch.context() as patch:
        add_migration(patch, "CREATE TABLE added (value INTEGER);\nSELECT missing_column FROM added;")
        with pytest.raises(DatabaseError, match="missing_column"):
            open_database(target, write=True)
    with open_database(target) as database:
        assert not database.has_table("added")


@pytest.mark.parametrize("is_existing", [False, True])
def test_concurrent_collectors_apply_each_migration_once(target, monkeypatch, is_existing):
    if is_existing:
        open_database(target, write=True).close()
    add_migration(monkeypatch, "CREATE TABLE added (value INTEGER);\nINSERT INTO added VALUES (1);")
    barrier = threading.Barrier(4)

    def open_as_collector(_):
        barrier.wait()
        open_database(target, write=True).close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(open_as_collector, range(4)))
    assert fetch_all(target, "SELECT format, value FROM collector, added") == [(schema.SCHEMA_VERSION, 1)]


@pytest.mark.parametrize("write", [False, True])
def test_newer_database_is_refused(store, target, write):
    store.database.execute("UPDATE collector SET format = 99")
    with pytest.raises(NewerSchemaError, match="has format 99, from a newer Transom"):
        open_database(target, write=write)


def test_running_collector_stops_writing_when_newer_release_migrates(store, target, monkeypatch):
    with monkeypatch.context() as patch:
        add_migration(patch, "CREATE TABLE added (value INTEGER);")
        open_database(target, write=True).close()
    with pytest.raises(NewerSchemaError):
        store_and_roll_up(store, FakeDevice().send_crossing(1))
    assert store.database.fetch_all("SELECT * FROM events") == []


def test_get_columns_lists_only_the_columns_of_one_table(store):
    store.database.execute("CREATE TABLE shelf (width INTEGER, height INTEGER)")
    assert store.database.get_columns("shelf") == ["width", "height"]
