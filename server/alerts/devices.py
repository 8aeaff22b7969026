"""The last known condition of each device."""

from dataclasses import dataclass
from typing import TypeVar

import msgspec

from transom.server.db.base import Database
from transom.server.db.queries.alerts import LastReportRow, get_last_reports
from transom.server.fleet.device_list import SILENCE_TIMEOUT_S

ONLINE = "online"
SILENT = "silent"

FieldsT = TypeVar("FieldsT")


class HealthFields(msgspec.Struct, frozen=True):
    """The fields of a `health` message that alerts and the health history use."""

    camera: str | None = None
    problems: dict[str, str] = {}
    uptime_s: float = 0
    fps: float | None = None
    latency_ms_p99: float | None = None
    memory_mb: float | None = None
    temperature_c: float | None = None
    backlog: int | None = None
    version: str | None = None


class _Location(msgspec.Struct, frozen=True):
    count: int = 0


class _StateFields(msgspec.Struct, frozen=True):
    zones: dict[str, _Location] = {}
    occupancy: dict[str, _Location] = {}


@dataclass(frozen=True)
class DeviceCondition:
    id: int
    site: str
    name: str
    status: str
    """`online`, `offline`, `stopped` or `silent`."""
    health: HealthFields
    occupied_locations: frozenset[str]
    """The zones and areas that hold at least one person."""

    @property
    def is_online(self) -> bool:
        return self.status == ONLINE


def get_device_conditions(database: Database, now_s: float) -> list[DeviceCondition]:
    """Return the condition of each device that has connected and is not retired."""
    return [
        DeviceCondition(
            id=row.device_id,
            site=row.site,
            name=row.device,
            status=_classify_status(row, now_s),
            health=_decode_fields(row.health, HealthFields),
            occupied_locations=_find_occupied_locations(_decode_fields(row.state, _StateFields)),
        )
        for row in get_last_reports(database)
    ]


def _classify_status(row: LastReportRow, now_s: float) -> str:
    if row.status is not None and row.status != ONLINE:
        return row.status
    if row.last_seen_s is None or now_s - row.last_seen_s > SILENCE_TIMEOUT_S:
        return SILENT
    return ONLINE


def _find_occupied_locations(state: _StateFields) -> frozenset[str]:
    locations = state.zones | state.occupancy
    return frozenset(name for name, location in locations.items() if location.count > 0)


def _decode_fields(text: str | None, fields_type: type[FieldsT]) -> FieldsT:
    """The collector does not validate optional keys, and one device must not stop the alerts of all."""
    try:
        return msgspec.json.decode(text or "{}", type=fields_type)
    except msgspec.DecodeError:
        return fields_type()
