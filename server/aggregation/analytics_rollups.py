"""Computes one device's hourly zone, area, flow, group, speed and alert statistics."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from transom.common.protocol.events import (
    Alert,
    Flow,
    Group,
    Occupancy,
    Speed,
    ZoneCounts,
    ZoneEnter,
    ZoneExit,
)
from transom.server.aggregation.hourly_tables import (
    AlertHour,
    AreaHour,
    FlowHour,
    GroupHour,
    HourlyRow,
    SpeedHour,
    ZoneHour,
)
from transom.server.aggregation.rollup_range import Interval, MessageRow, RollupRange
from transom.server.db.queries.events import EVENT_DECODERS

ANALYTICS_EVENT_TYPES = ("zone_enter", "zone_exit", "occupancy", "flow", "group", "speed", "alert")
SUM_DECIMALS = 3


@dataclass
class _ZoneAccumulator:
    is_queue: bool = False
    entered: int = 0
    peak: int = 0
    person_s: float = 0.0
    observed_s: float = 0.0
    dwells_s: list[float] = field(default_factory=list)

    def add_interval(self, counts: ZoneCounts, duration_s: float) -> None:
        """Add the part of an interval count that corresponds to `duration_s` of it."""
        fraction = duration_s / counts.interval_s
        self.is_queue |= counts.queue
        self.peak = max(self.peak, counts.peak)
        self.person_s += fraction * counts.person_s
        self.observed_s += fraction * counts.observed_s

    def build_row(self, hour: int, zone: str) -> ZoneHour:
        dwells_s = sorted(self.dwells_s)
        return ZoneHour(
            hour=hour,
            zone=zone,
            queue=int(self.is_queue),
            entered=self.entered,
            exited=len(dwells_s),
            peak=self.peak,
            person_s=round(self.person_s, SUM_DECIMALS),
            observed_s=round(self.observed_s, SUM_DECIMALS),
            dwell_s=_sum_rounded(dwells_s),
            dwell_p50_s=_get_nearest_rank(dwells_s, 0.5),
            dwell_p90_s=_get_nearest_rank(dwells_s, 0.9),
            dwell_max_s=_get_nearest_rank(dwells_s, 1.0),
        )


class _AnalyticsAccumulator:
    """Groups events, which must be added in time order, by hour and by the key of their table."""

    def __init__(self) -> None:
        self.zones: dict[tuple[int, str], _ZoneAccumulator] = defaultdict(_ZoneAccumulator)
        self._areas: dict[tuple[int, str], list[Occupancy]] = defaultdict(list)
        self._transits_s: dict[tuple[int, str, str], list[float]] = defaultdict(list)
        self._speeds: dict[int, list[Speed]] = defaultdict(list)
        self._group_counts: Counter[tuple[int, int]] = Counter()
        self._alert_counts: Counter[tuple[int, str, str]] = Counter()

    def add_event(self, hour: int, event: object) -> None:
        match event:
            case ZoneEnter():
                zone = self.zones[hour, event.zone]
                zone.entered += 1
                zone.peak = max(zone.peak, event.count)
            case ZoneExit():
                self.zones[hour, event.zone].dwells_s.append(event.dwell_s)
            case Occupancy():
                self._areas[hour, event.area].append(event)
            case Flow():
                self._transits_s[hour, event.from_zone, event.to_zone].append(event.transit_s)
            case Speed():
                self._speeds[hour].append(event)
            case Group():
                self._group_counts[hour, event.size] += 1
            case Alert(active=True):
                self._alert_counts[hour, event.name, event.place or ""] += 1

    def build_rows(self) -> list[HourlyRow]:
        rows: list[HourlyRow] = []
        for (hour, zone_name), zone in self.zones.items():
            rows.append(zone.build_row(hour, zone_name))
        for (hour, area), changes in self._areas.items():
            highest = max(change.count for change in changes)
            last_change = changes[-1]
            rows.append(
                AreaHour(hour, area, highest, last_change.count, last_change.raw, last_change.capacity)
            )
        for (hour, from_zone, to_zone), transits_s in self._transits_s.items():
            rows.append(FlowHour(hour, from_zone, to_zone, len(transits_s), _sum_rounded(transits_s)))
        for hour, speeds in self._speeds.items():
            distance_sum_m = _sum_rounded(speed.distance_m for speed in speeds)
            speed_sum_m_s = _sum_rounded(speed.speed_m_s for speed in speeds)
            rows.append(SpeedHour(hour, len(speeds), distance_sum_m, speed_sum_m_s))
        for (hour, size), group_count in self._group_counts.items():
            rows.append(GroupHour(hour, size, group_count))
        for (hour, name, location_name), raised_count in self._alert_counts.items():
            rows.append(AlertHour(hour, name, location_name, raised_count))
        return rows


def compute_analytics_rollups(
    rollup_range: RollupRange, intervals: list[Interval], event_rows: list[MessageRow]
) -> list[HourlyRow]:
    """Dwell comes from the events. Presence comes from the interval counts, which include open visits."""
    accumulator = _AnalyticsAccumulator()
    for row in event_rows:
        hour = rollup_range.calendar.get_hour_start(row.time)
        accumulator.add_event(hour, EVENT_DECODERS[row.type].decode(row.body))
    for interval in intervals:
        if isinstance(interval.counts, ZoneCounts):
            for overlap in rollup_range.split_interval(interval):
                zone = accumulator.zones[overlap.hour, interval.counts.zone]
                zone.add_interval(interval.counts, overlap.duration_s)
    return accumulator.build_rows()


def _sum_rounded(values: Iterable[float]) -> float:
    return round(math.fsum(values), SUM_DECIMALS)


def _get_nearest_rank(sorted_values: list[float], fraction: float) -> float | None:
    return sorted_values[math.ceil(fraction * len(sorted_values)) - 1] if sorted_values else None
