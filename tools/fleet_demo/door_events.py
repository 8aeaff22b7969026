"""The events that one device reports for a day of visits. Their `t` is Unix time."""

import math
from collections.abc import Iterator
from random import Random
from statistics import fmean, median
from typing import NamedTuple

from transom.common.protocol.events import (
    Crossing,
    Event,
    HeatMap,
    LineCounts,
    ZoneCounts,
    ZoneEnter,
    ZoneExit,
)
from transom.common.units import HOUR_S
from transom.tools.fleet_demo.visits import Visit

LINE_NAME = "door"
HEAT_MAP_COLUMNS = 16
HEAT_MAP_ROWS = 12


class Zone(NamedTuple):
    name: str
    is_queue: bool
    visit_fraction: float
    mean_dwell_s: float
    x: float
    y: float


ZONES = (
    Zone("offers", False, 0.18, 38, 0.2, 0.35),
    Zone("new-arrivals", False, 0.1, 64, 0.5, 0.15),
    Zone("till", True, 0.12, 85, 0.82, 0.45),
)


class TimedEvent(NamedTuple):
    publish_s: float
    event: Event


def generate_line_events(visits: list[Visit], interval_starts: range) -> Iterator[TimedEvent]:
    """Yield the crossings of `visits`, and the counts of each interval."""
    for track, visit in enumerate(visits):
        yield TimedEvent(visit.entry_s, Crossing(visit.entry_s, LINE_NAME, "in", track, 0.5, 0.8))
        yield TimedEvent(visit.exit_s, Crossing(visit.exit_s, LINE_NAME, "out", track, 0.5, 0.8))
    interval_s = interval_starts.step
    for start_s in interval_starts:
        end_s = start_s + interval_s
        entered = len(_select_entries(visits, start_s, interval_s))
        exited = sum(start_s <= visit.exit_s < end_s for visit in visits)
        yield TimedEvent(
            end_s, LineCounts(start_s, LINE_NAME, start_s, interval_s, entered, exited, interval_s, 0)
        )


def generate_zone_events(visits: list[Visit], interval_starts: range, rng: Random) -> Iterator[TimedEvent]:
    """Yield the zone visits that begin at the entries of `visits`, and the zones' interval counts."""
    for start_s in interval_starts:
        interval_visits = _select_entries(visits, start_s, interval_starts.step)
        for zone in ZONES:
            dwells_s = []
            for track, visit in enumerate(interval_visits):
                if rng.random() < zone.visit_fraction:
                    dwell_s = round(rng.gammavariate(3, zone.mean_dwell_s / 3), 1)
                    dwells_s.append(dwell_s)
                    exit_s = visit.entry_s + dwell_s
                    yield TimedEvent(
                        visit.entry_s, ZoneEnter(visit.entry_s, zone.name, track, zone.x, zone.y, 1)
                    )
                    yield TimedEvent(exit_s, ZoneExit(exit_s, zone.name, track, zone.x, zone.y, 0, dwell_s))
            counts = _build_zone_counts(zone, start_s, interval_starts.step, sorted(dwells_s))
            yield TimedEvent(start_s + interval_starts.step, counts)


def generate_heat_maps(visits: list[Visit], hour_starts: range) -> Iterator[TimedEvent]:
    for start_s in hour_starts:
        visit_count = len(_select_entries(visits, start_s, HOUR_S))
        yield TimedEvent(start_s + HOUR_S, _build_heat_map(start_s, HOUR_S, visit_count))


def _select_entries(visits: list[Visit], start_s: int, duration_s: int) -> list[Visit]:
    return [visit for visit in visits if start_s <= visit.entry_s < start_s + duration_s]


def _build_zone_counts(zone: Zone, start_s: int, interval_s: int, sorted_dwells_s: list[float]) -> ZoneCounts:
    count = len(sorted_dwells_s)
    return ZoneCounts(
        t=start_s,
        zone=zone.name,
        queue=zone.is_queue,
        start=start_s,
        interval_s=interval_s,
        entered=count,
        left=count,
        peak=round(math.sqrt(count)),
        person_s=sum(sorted_dwells_s),
        dwell_mean_s=fmean(sorted_dwells_s) if count else None,
        dwell_p50_s=median(sorted_dwells_s) if count else None,
        dwell_p90_s=sorted_dwells_s[int(0.9 * count)] if count else None,
        dwell_max_s=sorted_dwells_s[-1] if count else None,
        observed_s=interval_s,
        revision=0,
    )


def _compute_presence_s(x: float, y: float) -> float:
    """Return the seconds that one visit spends in the cell at (`x`, `y`): in the zones and at the door."""
    door_s = 1.2 * y * math.exp(-(((x - 0.5) / 0.12) ** 2))
    return door_s + sum(
        zone.visit_fraction
        * zone.mean_dwell_s
        / 10
        * math.exp(-((math.dist((x, y), (zone.x, zone.y)) / 0.16) ** 2))
        for zone in ZONES
    )


_VISIT_PRESENCE_S = [
    _compute_presence_s((column + 0.5) / HEAT_MAP_COLUMNS, (row + 0.5) / HEAT_MAP_ROWS)
    for row in range(HEAT_MAP_ROWS)
    for column in range(HEAT_MAP_COLUMNS)
]


def _build_heat_map(start_s: int, duration_s: int, visit_count: int) -> HeatMap:
    presence_s = [round(visit_count * cell_s, 1) for cell_s in _VISIT_PRESENCE_S]
    zeros = [0] * len(presence_s)
    return HeatMap(
        start_s, duration_s, HEAT_MAP_COLUMNS, HEAT_MAP_ROWS, presence_s, zeros, zeros, zeros, zeros
    )
