"""The analytics fields of the `state` message and of replay's statistics, and their running totals."""

from collections import Counter

import msgspec

from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Event, Flow, Group, Occupancy, Speed, ZoneEnter, ZoneExit


class ZoneStatus(msgspec.Struct, frozen=True):
    """The number of people in a zone, and the dwell time of the last visit that ended."""

    count: int
    dwell_s: float | None


EMPTY_ZONE_STATUS = ZoneStatus(count=0, dwell_s=None)


class OccupancyStatus(msgspec.Struct, frozen=True):
    """The values of an area's last `Occupancy` event."""

    count: int
    raw: int
    entered: int = msgspec.field(name="in")
    left: int = msgspec.field(name="out")
    capacity: int | None
    next_reset: int | None


class GroupStatus(msgspec.Struct, frozen=True):
    """The number of groups, and of the people in them."""

    group_count: int = msgspec.field(name="count")
    person_count: int = msgspec.field(name="people")


class SpeedStatus(msgspec.Struct, frozen=True):
    """The number of people whose speed was measured, and their mean speed."""

    person_count: int = msgspec.field(name="people")
    mean_m_s: float | None


class AnalyticsStatus(msgspec.Struct, frozen=True, omit_defaults=True):
    """A snapshot that any thread may read. A field is None, and not encoded, if its feature is unused.

    Attributes:
        alerts: The names of the active alerts, by location name.
        flows: The number of moves, by source zone and then by destination zone.
    """

    zones: dict[str, ZoneStatus] | None = None
    occupancy: dict[str, OccupancyStatus] | None = None
    alerts: dict[str, list[str]] | None = None
    flows: dict[str, dict[str, int]] | None = None
    groups: GroupStatus | None = None
    speed: SpeedStatus | None = None


class StatusAccumulator:
    """Derives the `AnalyticsStatus` from the events."""

    def __init__(self, settings: Settings, alerts: AlertRegistry) -> None:
        self._features = settings.analytics
        self._alerts = alerts
        self._zones = dict.fromkeys(settings.zones, EMPTY_ZONE_STATUS)
        self._occupancy: dict[str, OccupancyStatus] = {}
        self._flows: dict[str, Counter[str]] = {}
        self._groups = GroupStatus(group_count=0, person_count=0)
        self._speed_count = 0
        self._speed_sum_m_s = 0.0

    def reconfigure(self, settings: Settings) -> None:
        """Keep the totals of the zones and areas that are still in `settings`."""
        self._features = settings.analytics
        self._zones = {name: self._zones.get(name, EMPTY_ZONE_STATUS) for name in settings.zones}
        self._occupancy = {name: area for name, area in self._occupancy.items() if name in settings.occupancy}
        self._flows = {
            source: Counter({name: count for name, count in counts.items() if name in settings.zones})
            for source, counts in self._flows.items()
            if source in settings.zones
        }

    def add_event(self, event: Event) -> None:
        match event:
            case Occupancy():
                self._occupancy[event.area] = OccupancyStatus(
                    count=event.count,
                    raw=event.raw,
                    entered=event.entered,
                    left=event.left,
                    capacity=event.capacity,
                    next_reset=event.next_reset,
                )
            case ZoneEnter():
                self._zones[event.zone] = ZoneStatus(event.count, self._zones[event.zone].dwell_s)
            case ZoneExit():
                self._zones[event.zone] = ZoneStatus(event.count, event.dwell_s)
            case Flow():
                self._flows.setdefault(event.from_zone, Counter())[event.to_zone] += 1
            case Group():
                self._groups = GroupStatus(
                    self._groups.group_count + 1, self._groups.person_count + event.size
                )
            case Speed():
                self._speed_count += 1
                self._speed_sum_m_s += event.speed_m_s

    def get_status(self) -> AnalyticsStatus:
        alerts: dict[str, list[str]] = {}
        for name, location_name in self._alerts.list_location_alerts():
            alerts.setdefault(location_name, []).append(name)
        flows = {zone_name: dict(counts) for zone_name, counts in self._flows.items()}
        mean_m_s = round(self._speed_sum_m_s / self._speed_count, 2) if self._speed_count else None
        return AnalyticsStatus(
            zones=dict(self._zones) or None,
            occupancy=dict(self._occupancy) or None,
            alerts=alerts or None,
            flows=flows if self._features.flows else None,
            groups=self._groups if self._features.groups else None,
            speed=SpeedStatus(self._speed_count, mean_m_s) if self._features.speed else None,
        )
