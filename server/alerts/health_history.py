"""Samples of each device's health over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from transom.common.units import DAY_S, MINUTE_S
from transom.server.aggregation.calendar import Calendar
from transom.server.alerts.devices import DeviceCondition, HealthFields
from transom.server.alerts.outages import Outage
from transom.server.db.base import Database, Row, format_integers
from transom.server.db.queries.sites import get_sites
from transom.server.db.site_filter import SiteFilter

SAMPLE_INTERVAL_S = 5 * MINUTE_S
RETENTION_S = 35 * DAY_S
HEALTH_COLUMNS = ("camera", "fps", "latency_ms_p99", "memory_mb", "temperature_c", "backlog", "version")
UNKNOWN_STATUS = "unknown"


@dataclass(frozen=True)
class HealthSample:
    """Unless `status` is `online`, the fields after it are None."""

    site: str
    device: str
    time: datetime
    status: str
    """`online`, `offline`, `stopped`, `silent`, or `unknown` during a broker outage."""
    camera: str | None
    fps: float | None
    latency_ms_p99: float | None
    memory_mb: float | None
    temperature_c: float | None
    backlog: int | None
    version: str | None


class _LastSample(NamedTuple):
    time: int
    status: str
    camera: str | None


def record_health(
    database: Database, devices: Sequence[DeviceCondition], outages: Mapping[str, Outage], now_s: float
) -> None:
    """Add a sample for each device whose status or camera state has changed, or whose last one is old."""
    last_samples = _get_last_samples(database)
    rows: list[Row] = []
    for device in devices:
        outage = outages.get(device.site)
        status = UNKNOWN_STATUS if outage and outage.ended is None else device.status
        health = device.health if status == "online" else HealthFields()
        last = last_samples.get(device.id)
        is_recent = last is not None and now_s - last.time < SAMPLE_INTERVAL_S
        if last and is_recent and (last.status, last.camera) == (status, health.camera):
            continue
        rows.append((device.id, int(now_s), status, *(getattr(health, name) for name in HEALTH_COLUMNS)))
    if rows:
        columns = ("device_id", "time", "status", *HEALTH_COLUMNS)
        database.upsert_rows("health_history", columns, rows, key_columns=("device_id", "time"))
        _delete_expired_samples(database, now_s)


def get_health_history(
    database: Database, site: str, first_day: date, last_day: date, device: str | None = None
) -> list[HealthSample]:
    """Return the samples of these business days, inclusive, by device and then by time."""
    sites = get_sites(database, SiteFilter((site,)))
    if not sites:
        return []
    calendar = Calendar(sites[0].timezone, sites[0].day_starts)
    sql = f"""SELECT device, time, status, {", ".join(HEALTH_COLUMNS)}
        FROM fleet {database.dialect.ordered_join} health_history USING (device_id)
        WHERE site = ? AND device = COALESCE(?, device) AND time >= ? AND time < ? ORDER BY device, time"""
    start_s = calendar.get_day_start(first_day)
    end_s = calendar.get_day_start(last_day + timedelta(days=1))
    return [
        HealthSample(site, device_name, calendar.to_local_time(time_s), *values)
        for device_name, time_s, *values in database.fetch_all(sql, site, device, start_s, end_s)
    ]


def _get_last_samples(database: Database) -> dict[int, _LastSample]:
    """One subquery for each column. With a join, PostgreSQL reads the whole table."""
    subqueries = [
        f"(SELECT {column} FROM health_history WHERE device_id = d.id ORDER BY time DESC LIMIT 1)"
        for column in _LastSample._fields
    ]
    rows = database.fetch_all(f"SELECT d.id, {', '.join(subqueries)} FROM devices d")
    return {
        device_id: _LastSample(time_s, *values) for device_id, time_s, *values in rows if time_s is not None
    }


def _delete_expired_samples(database: Database, now_s: float) -> None:
    """The list of devices lets the statement use the primary key."""
    device_ids = format_integers(database.fetch_column("SELECT id FROM devices"))
    sql = f"DELETE FROM health_history WHERE device_id IN {device_ids} AND time < ?"
    database.execute(sql, int(now_s - RETENTION_S))
