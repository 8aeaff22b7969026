"""The rows of the hourly rollup tables. The field names are the column names."""

from typing import NamedTuple


class DeviceHour(NamedTuple):
    hour: int
    observed_s: float
    first_s: float
    last_s: float
    quarter_0_s: float
    quarter_1_s: float
    quarter_2_s: float
    quarter_3_s: float


class LineHour(NamedTuple):
    hour: int
    line: str
    entered: int
    exited: int
    is_inner: int


class LineQuarter(NamedTuple):
    hour: int
    line: str
    quarter: int
    entered: int
    exited: int


class ZoneHour(NamedTuple):
    hour: int
    zone: str
    queue: int
    entered: int
    exited: int
    peak: int
    person_s: float
    observed_s: float
    dwell_s: float
    dwell_p50_s: float | None
    dwell_p90_s: float | None
    dwell_max_s: float | None


class AreaHour(NamedTuple):
    hour: int
    area: str
    highest: int
    inside: int
    raw: int
    capacity: int | None


class FlowHour(NamedTuple):
    hour: int
    from_zone: str
    to_zone: str
    people: int
    transit_s: float


class GroupHour(NamedTuple):
    hour: int
    size: int
    seen: int


class SpeedHour(NamedTuple):
    hour: int
    people: int
    distance_m: float
    speed_m_s: float


class AlertHour(NamedTuple):
    hour: int
    name: str
    place: str
    raised: int


HourlyRow = (
    DeviceHour | LineHour | LineQuarter | ZoneHour | AreaHour | FlowHour | GroupHour | SpeedHour | AlertHour
)
HOURLY_TABLES: dict[str, type[HourlyRow]] = {
    "device_hours": DeviceHour,
    "line_hours": LineHour,
    "line_quarters": LineQuarter,
    "zone_hours": ZoneHour,
    "area_hours": AreaHour,
    "flow_hours": FlowHour,
    "group_hours": GroupHour,
    "speed_hours": SpeedHour,
    "alert_hours": AlertHour,
}
"""The row type of each table. Each table also has the column `device_id`."""
