"""The server's alerts, and the device data from which they are derived."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields
from typing import NamedTuple

from transom.server.db.base import Database, format_integers, format_placeholders
from transom.server.db.site_filter import SiteFilter

MAX_ROW_COUNT = 2**62


@dataclass(frozen=True)
class AlertRow:
    """A row of `server_alerts`. The field names are the column names, and times are Unix seconds."""

    rule: str
    site: str | None
    device: str | None
    location: str | None
    kind: str
    message: str
    started: float
    lowest_missing: int | None = None
    """For `missing_messages`, the lowest number of missing messages during the grace period."""
    cleared: float | None = None
    """Since when the condition has been absent."""
    resolved: float | None = None
    raise_number: int | None = None
    recovery_number: int | None = None
    is_active: int = 1
    """0 once the row will not change again, except by an acknowledgement."""
    id: int = 0
    acknowledged: float | None = None
    acknowledged_by: str | None = None


COLUMNS = [field.name for field in fields(AlertRow)]
ENGINE_COLUMNS = COLUMNS[: COLUMNS.index("id")]


class EngineState(NamedTuple):
    evaluated: float | None
    last_number: int


class LastReportRow(NamedTuple):
    """The last messages of a device. `health` and `state` are JSON."""

    device_id: int
    site: str
    device: str
    status: str | None
    last_seen_s: float | None
    health: str | None
    state: str | None


class MissingRow(NamedTuple):
    site: str
    device: str
    epoch: str
    missing: int


class CapacityEventRow(NamedTuple):
    """An `over_capacity` event of a device."""

    device_id: int
    location: str
    body: str


def lock_engine(database: Database) -> EngineState:
    """Block the evaluations of other processes until the transaction ends."""
    sql = "UPDATE alert_engine SET last_number = last_number RETURNING evaluated, last_number"
    return database.fetch_rows(EngineState, sql)[0]


def save_engine_state(database: Database, state: EngineState) -> None:
    database.execute("UPDATE alert_engine SET evaluated = ?, last_number = ?", *state)


def get_last_number(database: Database) -> int:
    return int(database.fetch_value("SELECT last_number FROM alert_engine"))


def get_active_alerts(database: Database) -> list[AlertRow]:
    return _fetch_alerts(database, "is_active = 1 ORDER BY id")


def get_raised_alert(database: Database, alert_id: int) -> AlertRow | None:
    rows = _fetch_alerts(database, "raise_number IS NOT NULL AND id = ?", alert_id)
    return rows[0] if rows else None


def get_raised_alerts(
    database: Database,
    site_filter: SiteFilter,
    *,
    device: str | None,
    is_open_only: bool,
    limit: int | None,
    offset: int,
) -> list[AlertRow]:
    """Return open alerts, then resolved ones, the newest first. Fleet-wide alerts match every filter."""
    conditions = ["raise_number IS NOT NULL", _format_site_condition(site_filter)]
    parameters: list[object] = [*site_filter.names]
    if device is not None:
        conditions.append("device = ?")
        parameters.append(device)
    if is_open_only:
        conditions.append("resolved IS NULL")
    clause = f"{' AND '.join(conditions)} ORDER BY resolved IS NOT NULL, raise_number DESC LIMIT ? OFFSET ?"
    return _fetch_alerts(database, clause, *parameters, MAX_ROW_COUNT if limit is None else limit, offset)


def get_changed_alerts(database: Database, site_filter: SiteFilter, after_number: int) -> list[AlertRow]:
    """Return the alerts whose raise or recovery has a number above `after_number`."""
    clause = f"(raise_number > ? OR recovery_number > ?) AND {_format_site_condition(site_filter)}"
    return _fetch_alerts(database, clause, after_number, after_number, *site_filter.names)


def insert_alerts(database: Database, rows: Sequence[AlertRow]) -> None:
    database.insert_rows("server_alerts", ENGINE_COLUMNS, [_get_engine_values(row) for row in rows])


def update_alert(database: Database, row: AlertRow) -> None:
    """Store `row` without its acknowledgement, which a request can set at the same time."""
    sql = f"""UPDATE server_alerts SET ({", ".join(ENGINE_COLUMNS)}) = {format_placeholders(ENGINE_COLUMNS)}
        WHERE id = ?"""
    database.execute(sql, *_get_engine_values(row), row.id)


def delete_alert(database: Database, alert_id: int) -> None:
    database.execute("DELETE FROM server_alerts WHERE id = ?", alert_id)


def save_acknowledgement(database: Database, alert_id: int, actor: str, now_s: float) -> None:
    sql = """UPDATE server_alerts SET acknowledged = ?, acknowledged_by = ?
        WHERE id = ? AND raise_number IS NOT NULL AND acknowledged IS NULL"""
    database.execute(sql, now_s, actor, alert_id)


def get_last_reports(database: Database) -> list[LastReportRow]:
    """Return the devices that are not retired. One that has only replayed recordings is left out."""
    sql = """SELECT device_id, site, device, status, heard, health, state
        FROM fleet JOIN latest USING (device_id)
        WHERE retired = 0 AND (status IS NOT NULL OR heard IS NOT NULL) ORDER BY site, device"""
    return database.fetch_rows(LastReportRow, sql)


def get_unseen_devices(database: Database) -> list[tuple[str, str | None]]:
    """Return (site, device) for what is configured but has never connected. None is a whole site."""
    return database.fetch_all("SELECT site, device FROM unseen_devices ORDER BY site, device")


def get_missing_messages(database: Database) -> list[MissingRow]:
    sql = "SELECT site, device, epoch, missing FROM completeness WHERE missing > 0"
    return database.fetch_rows(MissingRow, sql)


def get_capacity_events(
    database: Database, device_ids: Iterable[int], since_s: float
) -> list[CapacityEventRow]:
    """Return the events from `since_s` on, the oldest first."""
    json_field = database.dialect.json_field
    sql = f"""SELECT device_id, {json_field("body", "place")}, body FROM messages
        WHERE device_id IN {format_integers(device_ids)} AND type = 'alert' AND time >= ?
            AND {json_field("body", "name")} = 'over_capacity'
        ORDER BY time, seq"""
    return database.fetch_rows(CapacityEventRow, sql, since_s)


def is_queue_zone(database: Database, device_id: int, zone: str) -> bool:
    """Return whether the last interval count of `zone` was that of a queue."""
    sql = "SELECT queue FROM zone_hours WHERE device_id = ? AND zone = ? ORDER BY hour DESC LIMIT 1"
    return bool(database.fetch_value(sql, device_id, zone))


def _format_site_condition(site_filter: SiteFilter) -> str:
    return f"(site IS NULL OR {site_filter.format_condition()})"


def _get_engine_values(row: AlertRow) -> tuple[object, ...]:
    return astuple(row)[: len(ENGINE_COLUMNS)]


def _fetch_alerts(database: Database, clause: str, *parameters: object) -> list[AlertRow]:
    sql = f"SELECT {', '.join(COLUMNS)} FROM server_alerts WHERE {clause}"
    return database.fetch_rows(AlertRow, sql, *parameters)
