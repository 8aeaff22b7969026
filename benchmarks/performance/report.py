"""Measures `transom report` over a year of a fleet, on each database.

Each device is its own site, with a door, a queue, an area, groups and heat maps. The collector ingests one
device's year. Its rollups and newest heat maps, which are all that the page reads, are then copied for the
other devices.
"""

import argparse
import math
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from transom.benchmarks.temporary_postgres import iterate_empty_databases
from transom.common.protocol import events, messages
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.hourly_tables import HOURLY_TABLES
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.site_days import refresh_stale_days
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import Database, open_database
from transom.server.db.queries.sites import renew_site_revisions
from transom.server.db.site_filter import ALL_SITES
from transom.server.ingest.decoder import RawMessage
from transom.server.ingest.store import MessageStore
from transom.server.reports.heat_maps import MAX_HEAT_MAP_COUNT

HEAT_MAP_COLUMNS = 16
HEAT_MAP_ROWS = 12
OPENING_HOURS = range(8, 20)
OUTAGE_PERIOD_HOURS = 500
FIRST_OUTAGE_HOUR = 110
AREA_CAPACITY = 7
BATCH_SIZE = 5000


def generate_shop_events(hour_count: int) -> Iterator[events.Event]:
    """Yield the events of one shop from midnight. One hour in `OUTAGE_PERIOD_HOURS` is unobserved."""
    rng = random.Random(0)
    for hour in range(hour_count):
        is_observed = hour % OUTAGE_PERIOD_HOURS != FIRST_OUTAGE_HOUR
        day, hour_of_day = divmod(hour, 24)
        visitor_count = rng.randint(1, 2 + day % 7) if is_observed and hour_of_day in OPENING_HOURS else 0
        yield from _generate_hour(rng, hour * HOUR_S, visitor_count, HOUR_S if is_observed else 0)
        if hour_count - hour <= MAX_HEAT_MAP_COUNT:
            yield _build_heat_map(hour * HOUR_S)


def _generate_hour(rng: random.Random, t: int, visitor_count: int, observed_s: int) -> Iterator[events.Event]:
    waits_s = [round(rng.uniform(10, 200), 1) for _ in range(visitor_count)]
    for track, wait_s in enumerate(waits_s):
        yield events.Crossing(t + 1, "door", "in", track, 0.5, 0.5)
        yield events.ZoneExit(t + 300, "till", track, 0.5, 0.5, count=0, dwell_s=wait_s)
        yield events.Crossing(t + rng.uniform(400, 2 * HOUR_S), "door", "out", track, 0.5, 0.5)
    if visitor_count:
        yield _build_occupancy(t + 2, entered=visitor_count, exited=0)
        yield _build_occupancy(t + 900, entered=visitor_count, exited=visitor_count)
        yield events.Group(t + 3, size=rng.randint(2, 4), tracks=[])
    yield events.LineCounts(t, "door", t, HOUR_S, visitor_count, visitor_count, observed_s, revision=0)
    yield events.ZoneCounts(
        t=t,
        zone="till",
        queue=True,
        start=t,
        interval_s=HOUR_S,
        entered=visitor_count,
        left=visitor_count,
        peak=visitor_count,
        person_s=sum(waits_s),
        dwell_mean_s=None,
        dwell_p50_s=None,
        dwell_p90_s=None,
        dwell_max_s=None,
        observed_s=observed_s,
        revision=0,
    )


def _build_occupancy(t: float, entered: int, exited: int) -> events.Occupancy:
    inside = entered - exited
    return events.Occupancy(
        t, "hall", "crossing", inside, inside, entered, exited, AREA_CAPACITY, next_reset=None
    )


def _build_heat_map(t: float) -> events.HeatMap:
    """Return a diagonal walkway, with two-way traffic on its right half."""
    offsets = [
        (column - 4 - row / 2) / 2 for row in range(HEAT_MAP_ROWS) for column in range(HEAT_MAP_COLUMNS)
    ]
    presence_s = [round(30 * math.exp(-(offset**2)), 1) for offset in offsets]
    distances = [int(value) for value in presence_s]
    return events.HeatMap(
        t=t,
        duration_s=HOUR_S,
        columns=HEAT_MAP_COLUMNS,
        rows=HEAT_MAP_ROWS,
        presence_s=presence_s,
        right=[distance // 2 for distance in distances],
        down=distances,
        left=[0] * len(offsets),
        up=[distance if offset > 0 else 0 for distance, offset in zip(distances, offsets, strict=True)],
    )


def store_shop(database: Database, midnight_s: int, day_count: float) -> None:
    """Ingest and roll up `day_count` days of the device `front` at `site-1`."""
    raw_messages = []
    for seq, event in enumerate(generate_shop_events(round(24 * day_count)), 1):
        envelope = messages.Envelope(
            messages.PROTOCOL_VERSION, "e", seq, "b", midnight_s + event.t, synced=True
        )
        topic = messages.format_topic("site-1", "front", messages.get_channel(messages.get_event_type(event)))
        raw_messages.append(RawMessage(topic, messages.encode_stored_message(event, envelope)))
    store = MessageStore(database)
    for start_index in range(0, len(raw_messages), BATCH_SIZE):
        store.store_batch(raw_messages[start_index : start_index + BATCH_SIZE], time.time())
    list(update_rollups(database, CollectorConfig()))
    list(refresh_stale_days(database, ALL_SITES))


def copy_shop(database: Database, site_count: int) -> None:
    """Copy what `store_shop` wrote until there are `site_count` sites. A copy has one ID in all tables."""
    new_ids = range(2, site_count + 1)
    with database.transaction():
        database.insert_rows("sites", ("id", "name"), [(new_id, f"site-{new_id}") for new_id in new_ids])
        database.insert_rows(
            "devices", ("id", "site_id", "name"), [(new_id, new_id, "front") for new_id in new_ids]
        )
        renew_site_revisions(database, new_ids)
        copy_rows(database, "epochs", ("device_id", "id"))
        copy_rows(database, "messages", ("device_id", "epoch_id"), "original.type = 'heat_map'")
        for table in ("site_hours", "site_days"):
            copy_rows(database, table, ("site_id",))
        for table in (*HOURLY_TABLES, "lines"):
            copy_rows(database, table, ("device_id",))


def copy_rows(database: Database, table: str, id_columns: tuple[str, ...], condition: str = "1 = 1") -> None:
    """Copy the rows of ID 1 to each other device. Like a real fleet's, they are stored in time order."""
    columns = database.get_columns(table)
    values = ["d.id" if column in id_columns else f"original.{column}" for column in columns]
    time_column = next(column for column in columns if column not in id_columns)
    database.execute(
        f"""INSERT INTO {table} SELECT {", ".join(values)} FROM {table} original CROSS JOIN devices d
        WHERE d.id > 1 AND original.{id_columns[0]} = 1 AND {condition} ORDER BY original.{time_column}"""
    )


def _read_child_cpu_time_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _measure_report(target: str, output_path: Path, *options: str) -> str:
    """Return the table columns for wall time, CPU time and output size."""
    command = [
        sys.executable,
        "-m",
        "transom",
        "report",
        "--db",
        target,
        "--output",
        str(output_path),
        *options,
    ]
    start_s = time.monotonic()
    start_cpu_s = _read_child_cpu_time_s()
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    wall_s = time.monotonic() - start_s
    cpu_s = _read_child_cpu_time_s() - start_cpu_s
    return f"{wall_s:9.1f}{cpu_s:19.1f}{output_path.stat().st_size / 1e6:7.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=100)
    parser.add_argument("--days", type=int, default=365)
    arguments = parser.parse_args()
    midnight_s = (int(time.time()) // DAY_S - arguments.days) * DAY_S
    print("database    output          seconds  command's CPU, s     MB")
    for name, target in iterate_empty_databases():
        with open_database(target, write=True) as database:
            store_shop(database, midnight_s, arguments.days)
            copy_shop(database, arguments.devices)
            if "://" in target:
                database.execute("VACUUM ANALYZE")  # Autovacuum would have run during the year.
        with tempfile.TemporaryDirectory() as directory:
            output_path = Path(directory, "report")
            print(f"{name:12}{'page':14}{_measure_report(target, output_path)}", flush=True)
            for view in ("visits_by_day", "visits_by_hour"):
                print(f"{name:12}{view:14}{_measure_report(target, output_path, '--csv', view)}", flush=True)


if __name__ == "__main__":
    main()
