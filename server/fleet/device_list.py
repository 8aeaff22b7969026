"""The status of each device, judged by its site's opening hours."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import msgspec

from transom.common.fleet.messages import FleetDevice, SyncState
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.queries.fleet import DeviceHealthRow, get_device_health
from transom.server.db.queries.fleet_states import get_fleet_devices
from transom.server.db.site_filter import SiteFilter

SILENCE_TIMEOUT_S = 300
HEALTHY_CAMERA_STATES = ("ok", "starting")
UNLIT_CAMERA_STATES = ("dark", "covered")
"""What a camera reports while the lights are off."""

Status = Literal["ok", "degraded", "offline", "never_seen", "retired"]


@dataclass(frozen=True)
class DeviceStatus:
    """The measurements are from the last health message, or None if there is none."""

    site: str
    device: str | None
    """None for a site that has never connected and whose settings name no device."""
    status: Status
    problem: str | None
    last_seen: datetime | None
    version: str | None
    settings_digest: str | None
    camera: str | None
    fps: float | None
    latency_ms_p99: float | None
    memory_mb: float | None
    temperature_c: float | None
    backlog: int | None
    missing: int
    sync_state: SyncState | None
    """None for a device that is not managed remotely."""
    sync_error: str | None
    """Why the last remote change failed."""


class _HealthDetails(msgspec.Struct):
    """Ingest does not validate the fields that older devices lack, so they can have any type."""

    problems: dict[str, str] = {}
    version: object = None
    settings_digest: object = None


def list_devices(database: Database, site_filter: SiteFilter, now_s: float) -> list[DeviceStatus]:
    """Return the devices, sorted by site and name."""
    sites = {site.name: site for site in read_sites(database, site_filter)}
    open_site_names = {site.name for site in sites.values() if site.is_open(now_s)}
    rows = sorted(get_device_health(database, site_filter), key=lambda row: (row.site, row.device or ""))
    managed = {(item.site, item.device): item for item in get_fleet_devices(database, site_filter)}
    return [
        _build_status(
            row,
            managed.get((row.site, row.device or "")),
            sites[row.site],
            row.site in open_site_names,
            now_s,
        )
        for row in rows
        if row.site in sites
    ]


def _build_status(
    row: DeviceHealthRow, managed: FleetDevice | None, site: Site, is_open: bool, now_s: float
) -> DeviceStatus:
    details = msgspec.json.decode(row.health_json or "{}", type=_HealthDetails)
    status, problem = _judge_health(row, details, is_open, now_s)
    return DeviceStatus(
        site=row.site,
        device=row.device,
        status=status,
        problem=problem,
        last_seen=None if row.last_seen_s is None else site.calendar.to_local_time(row.last_seen_s),
        version=details.version if isinstance(details.version, str) else None,
        settings_digest=details.settings_digest if isinstance(details.settings_digest, str) else None,
        camera=row.camera,
        fps=row.fps,
        latency_ms_p99=row.latency_ms_p99,
        memory_mb=row.memory_mb,
        temperature_c=row.temperature_c,
        backlog=row.backlog,
        missing=row.missing,
        sync_state=managed.sync_state if managed else None,
        sync_error=(managed.report.detail or None) if managed and managed.report else None,
    )


def _judge_health(
    row: DeviceHealthRow, details: _HealthDetails, is_open: bool, now_s: float
) -> tuple[Status, str | None]:
    if row.status == "retired":
        return "retired", None
    if row.status == "never_seen":
        return "never_seen", row.problems
    if row.status in ("offline", "stopped"):
        return "offline", f"{row.status.capitalize()}."
    if row.last_seen_s is None:
        return "degraded", "It has sent no health message."
    if now_s - row.last_seen_s > SILENCE_TIMEOUT_S:
        return "offline", "Silent."
    ignored_states = () if is_open else UNLIT_CAMERA_STATES
    ignored_alerts = {f"camera_{state}" for state in ignored_states}
    problems = [detail for name, detail in details.problems.items() if name not in ignored_alerts]
    if problems:
        return "degraded", " ".join(problems)
    if row.camera not in (*HEALTHY_CAMERA_STATES, *ignored_states):
        return "degraded", f"The camera is {row.camera}."
    return "ok", None
