"""Fills a PostgreSQL database with the history of a fleet, in which each device is its own site."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from transom.benchmarks.performance.report import copy_rows, copy_shop, store_shop
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.hourly_tables import HOURLY_TABLES
from transom.server.alerts.health_history import SAMPLE_INTERVAL_S
from transom.server.db.base import Database

LARGE_TABLES = (*HOURLY_TABLES, "site_hours", "health_history")
MAX_VISIT_S = 2 * HOUR_S
"""The history ends this long before the present, so that no exit is in the future."""
HEALTH_HISTORY_S = 7 * DAY_S
RECENT_CROSSINGS_S = 2 * DAY_S
"""Occupancy reads the crossings since the last reset."""


def create_history(database: Database, site_count: int, day_count: int) -> None:
    """Store `day_count` whole days and the current one, for the sites `site-1` to `site-{site_count}`."""
    now_s = int(time.time())
    midnight_s = (now_s // DAY_S - day_count) * DAY_S
    store_shop(database, midnight_s, (now_s - MAX_VISIT_S - midnight_s) // HOUR_S / 24)
    database.execute(
        """INSERT INTO health_history (device_id, time, status, camera, fps, latency_ms_p99, memory_mb)
        SELECT 1, time, 'online', 'ok', 15, 9, 90 FROM generate_series(CAST(? AS BIGINT), ?, ?) time""",
        now_s - HEALTH_HISTORY_S,
        now_s,
        SAMPLE_INTERVAL_S,
    )
    with _defer_indexes(database):
        copy_shop(database, site_count)
        copy_rows(database, "health_history", ("device_id",))
    is_recent_crossing = f"original.type = 'crossing' AND original.time > {now_s - RECENT_CROSSINGS_S}"
    copy_rows(database, "messages", ("device_id", "epoch_id"), is_recent_crossing)
    for table in ("sites", "devices", "epochs"):
        database.advance_id_sequence(table)
    database.execute("VACUUM ANALYZE")  # Autovacuum would have run during the year.


@contextmanager
def _defer_indexes(database: Database) -> Iterator[None]:
    """Build the indexes of `LARGE_TABLES` at the end, which is faster than updating them for each row."""
    indexes = database.fetch_all(
        """SELECT tablename, indexname, indexdef FROM pg_indexes
        WHERE schemaname = current_schema() AND tablename = ANY(?)""",
        list(LARGE_TABLES),
    )
    for table, index, _ in indexes:
        database.execute(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {index}")
        database.execute(f"DROP INDEX IF EXISTS {index}")
    yield
    database.execute("SET maintenance_work_mem = '1GB'")
    for table, index, definition in indexes:
        database.execute(definition)
        if index == f"{table}_pkey":
            database.execute(f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {index}")
