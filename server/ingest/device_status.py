"""Stores each device's last status, state and health message in the table `latest`."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from transom.common.protocol.messages import Health, State
from transom.server.aggregation.calendar import is_local_timezone
from transom.server.db.base import Database, Row, format_integers
from transom.server.db.clock_status import UNSURE
from transom.server.ingest.clock_correction import ClockCorrector
from transom.server.ingest.decoder import Message


class _StoredStatus(NamedTuple):
    """Columns of `latest` whose new value depends on the old one."""

    heard: float | None = None
    timezone: str | None = None
    timezone_epoch: str | None = None
    state: str | None = None


def update_device_status(
    database: Database, reports_by_device: dict[int, list[Message]], clocks: ClockCorrector, now_s: float
) -> None:
    if not reports_by_device:
        return
    sql = f"""SELECT device_id, {", ".join(_StoredStatus._fields)} FROM latest
        WHERE device_id IN {format_integers(reports_by_device)}"""
    stored_by_device = {device_id: _StoredStatus(*values) for device_id, *values in database.fetch_all(sql)}
    rows_by_columns: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for device_id, reports in reports_by_device.items():
        stored = stored_by_device.get(device_id, _StoredStatus())
        values: dict[str, object] = {}
        for message in reports:
            content = message.content
            if isinstance(content, State):
                stored = _update_timezone(stored, content)._replace(state=message.text)
            elif isinstance(content, Health):
                values |= _get_health_values(message.text, content)
                stored = _follow_reboot(stored, content)
                estimate = clocks.estimate_time(device_id, content.t, content)
                # Only `health` shows that a device is alive: it is periodic, and never part of a backlog.
                if estimate.clock != UNSURE:
                    stored = stored._replace(heard=min(estimate.time, now_s))
                elif not message.raw.is_retained or stored.heard is None:
                    stored = stored._replace(heard=now_s)
            else:
                values["status"] = content
        values |= stored._asdict()
        columns = tuple(sorted(values))
        rows_by_columns[columns].append((device_id, *(values[column] for column in columns)))
    for columns, rows in rows_by_columns.items():
        database.upsert_rows("latest", ("device_id", *columns), rows, key_columns=("device_id",))


def _update_timezone(stored: _StoredStatus, state: State) -> _StoredStatus:
    """Follow a time zone that is edited on a device, but not the one that a replacement device starts with.

    A site's time zone applies to its whole history, so a wrongly configured replacement must not change it.
    """
    is_unset = stored.timezone is None or not is_local_timezone(stored.timezone)
    is_followed = is_local_timezone(state.timezone) and _is_edit(stored, state)
    if is_unset or is_followed or state.timezone == stored.timezone:
        return stored._replace(timezone=state.timezone, timezone_epoch=state.epoch)
    return stored


def _is_edit(stored: _StoredStatus, state: State) -> bool:
    if state.epoch == stored.timezone_epoch:
        return True
    if stored.state is None:
        return False
    previous = msgspec.json.decode(stored.state, type=State)
    return previous.epoch == state.epoch and previous.timezone != state.timezone


def _follow_reboot(stored: _StoredStatus, health: Health) -> _StoredStatus:
    """A device that still holds the epoch that set the time zone is the same device, after a reboot."""
    if stored.state is None or all(
        earlier.epoch != stored.timezone_epoch for earlier in health.earlier_epochs
    ):
        return stored
    last_state = msgspec.json.decode(stored.state, type=State)
    return (
        _update_timezone(stored._replace(timezone_epoch=health.epoch), last_state)
        if last_state.epoch == health.epoch
        else stored
    )


def _get_health_values(text: str, health: Health) -> dict[str, object]:
    return {
        "health": text,
        "camera": health.camera,
        "problems": " ".join(health.problems.values()),
        "fps": health.fps,
        "latency_ms_p99": health.latency_ms_p99,
        "memory_mb": health.memory_mb,
        "temperature_c": health.temperature_c,
        "backlog": health.backlog,
        "synced": int(health.synced),
    }
