"""Visits to zones and queues, and the flows between zones.

A visit is reported once it has lasted `min_stay_s`. It ends when the person has left a dead band around the
zone, or has been outside the zone for `DEAD_BAND_TIMEOUT_S`. Its events carry the times of the first and the
last observation inside the zone.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from transom.algorithms.counting.line_crossing import DEAD_BAND_SHOULDERS
from transom.algorithms.geometry.regions import PolygonIndex
from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.stitching import MIN_STANDING_S, Person, PersonUpdates
from transom.algorithms.types import Point
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.positions import convert_to_event_position
from transom.appliance.settings.zones import ZoneSettings
from transom.common.protocol.events import TIME_DECIMALS, Event, Flow, ZoneEnter, ZoneExit

DEAD_BAND_TIMEOUT_S = 10.0
MAX_BACKDATING_S = 120.0
"""A visit that is confirmed later, as when a person keeps walking in a queue, starts this long before."""


def index_zone_polygons(zones: Iterable[ZoneSettings], view: View) -> PolygonIndex:
    return PolygonIndex([view.from_fractions(zone.points) for zone in zones])


@dataclass(slots=True, eq=False)
class _ZoneState:
    name: str
    settings: ZoneSettings
    person_count: int = 0
    loiterer_count: int = 0

    def is_same_zone(self, settings: ZoneSettings | None) -> bool:
        return (
            settings is not None
            and settings.points == self.settings.points
            and settings.kind == self.settings.kind
        )


@dataclass(slots=True, eq=False)
class _Visit:
    zone: _ZoneState
    start_t: float
    entry_point: Point
    last_inside_t: float
    last_inside_point: Point
    inside_duration_s: float = 0.0
    is_reported: bool = False
    is_loitering: bool = False


@dataclass(slots=True)
class _Visitor:
    """The last observation and the open visits, by zone index, of one person.

    The visits are updated only when `containing_zones` changes or `next_check_t` is reached, so the cost of
    a frame does not depend on the number of zones that contain the person.
    """

    t: float
    point: Point
    containing_zones: frozenset[int] = frozenset()
    next_check_t: float = math.inf
    visits: dict[int, _Visit] = field(default_factory=dict)
    last_reported_visit: _Visit | None = None

    def extend_visits(self) -> None:
        """Extend the visits in `containing_zones` to the last observation."""
        for index in self.containing_zones:
            visit = self.visits[index]
            visit.inside_duration_s += self.t - visit.last_inside_t
            visit.last_inside_t = self.t
            visit.last_inside_point = self.point


class ZoneCounter:
    """Reports zone entries, exits and flows, and the `over_capacity` and `loitering` alerts of zones."""

    def __init__(
        self, zones: Mapping[str, ZoneSettings], view: View, alerts: AlertRegistry, *, has_flows: bool
    ) -> None:
        self._zones = [_ZoneState(name, zone) for name, zone in zones.items()]
        self._polygons = index_zone_polygons(zones.values(), view)
        self._view = view
        self._alerts = alerts
        self._has_flows = has_flows
        self._visitors: dict[Person, _Visitor] = {}

    def update(self, updates: PersonUpdates) -> list[Event]:
        events = []
        for person in updates.departed:
            events += self._remove_visitor(person)
        for person in updates.arrived:
            self._visitors[person] = _Visitor(person.first_t, person.first_point)
            containing_zones = self._polygons.find_containing(person.first_point)
            events += self._update_visits(person, person.first_t, person.first_point, containing_zones)
        for person in updates.observed:
            if person not in self._visitors:  # The person arrived before the zones were configured.
                self._visitors[person] = _Visitor(person.t, person.point)
            visitor = self._visitors[person]
            containing_zones = self._polygons.find_containing(person.point)
            if containing_zones != visitor.containing_zones or updates.t >= visitor.next_check_t:
                events += self._update_visits(person, person.t, person.point, containing_zones)
            visitor.t = person.t
            visitor.point = person.point
        return events

    def replace_zones(self, t: float, zones: Mapping[str, ZoneSettings], *, has_flows: bool) -> list[Event]:
        """Continue with `zones`. A zone's visits end only if it is removed, moved or changes kind."""
        new_indices = {name: index for index, name in enumerate(zones)}
        retained_zones = {zone.name: zone for zone in self._zones if zone.is_same_zone(zones.get(zone.name))}
        events = []
        for person, visitor in self._visitors.items():
            visitor.extend_visits()
            previous_visits = visitor.visits
            visitor.visits = {}
            containing_zones = set()
            for previous_index, visit in previous_visits.items():
                if visit.zone.name not in retained_zones:
                    events += self._end_visit(person, visit)
                    continue
                visitor.visits[new_indices[visit.zone.name]] = visit
                if previous_index in visitor.containing_zones:
                    containing_zones.add(new_indices[visit.zone.name])
            visitor.containing_zones = frozenset(containing_zones)
            visitor.next_check_t = -math.inf
            if visitor.last_reported_visit and visitor.last_reported_visit.zone.name not in retained_zones:
                visitor.last_reported_visit = None
        for name, zone in retained_zones.items():
            zone.settings = zones[name]
            events += self._check_capacity(t, zone)
        self._zones = [retained_zones.get(name) or _ZoneState(name, zone) for name, zone in zones.items()]
        self._polygons = index_zone_polygons(zones.values(), self._view)
        self._has_flows = has_flows
        return events

    def _remove_visitor(self, person: Person) -> list[Event]:
        visitor = self._visitors.pop(person, None)
        if visitor is None:
            return []
        visitor.extend_visits()
        return [event for visit in visitor.visits.values() for event in self._end_visit(person, visit)]

    def _update_visits(
        self, person: Person, t: float, point: Point, containing_zones: frozenset[int]
    ) -> list[Event]:
        visitor = self._visitors[person]
        visitor.extend_visits()
        visitor.next_check_t = math.inf
        visits = visitor.visits
        events = []
        for index in visits.keys() - containing_zones:
            distance_outside = -self._polygons.compute_signed_distance(index, point)
            has_left_dead_band = distance_outside >= DEAD_BAND_SHOULDERS * person.shoulder_width
            if has_left_dead_band or t - visits[index].last_inside_t > DEAD_BAND_TIMEOUT_S:
                events += self._end_visit(person, visits.pop(index))
            else:
                visitor.next_check_t = t
        for index in containing_zones:
            if index not in visits:
                visits[index] = _Visit(
                    self._zones[index], start_t=t, entry_point=point, last_inside_t=t, last_inside_point=point
                )
            visit = visits[index]
            if index in visitor.containing_zones:
                visit.inside_duration_s += t - visit.last_inside_t
            visit.last_inside_t = t
            visit.last_inside_point = point
            if not visit.is_reported:
                events += self._confirm_visit(person, visitor, visit)
            if visit.is_reported and not visit.is_loitering:
                events += self._check_loitering(person, visitor, visit)
        visitor.containing_zones = containing_zones
        return events

    def _confirm_visit(self, person: Person, visitor: _Visitor, visit: _Visit) -> list[Event]:
        """Report the start of `visit` if it qualifies. Otherwise schedule the next check."""
        settings = visit.zone.settings
        is_queue = settings.kind == "queue"
        min_duration_s = max(settings.min_stay_s, MIN_STANDING_S) if is_queue else settings.min_stay_s
        remaining_s = min_duration_s - visit.inside_duration_s
        if remaining_s > 0 or (is_queue and not person.is_standing):
            visitor.next_check_t = min(visitor.next_check_t, visit.last_inside_t + remaining_s)
            return []
        return self._start_visit(person, visitor, visit)

    def _check_loitering(self, person: Person, visitor: _Visitor, visit: _Visit) -> list[Event]:
        """Raise `loitering` if `visit` has exceeded the zone's limit. Otherwise schedule the next check."""
        zone = visit.zone
        limit_s = zone.settings.loitering_s
        if limit_s is None:
            return []
        if visit.last_inside_t - visit.start_t <= limit_s:
            visitor.next_check_t = min(visitor.next_check_t, visit.start_t + limit_s)
            return []
        visit.is_loitering = True
        zone.loiterer_count += 1
        detail = f"someone has been in {zone.name} for over {limit_s:g} s"
        return self._alerts.report_incident(visit.last_inside_t, "loitering", zone.name, detail, person.id)

    def _start_visit(self, person: Person, visitor: _Visitor, visit: _Visit) -> list[Event]:
        zone = visit.zone
        previous_visit = visitor.last_reported_visit
        visitor.last_reported_visit = visit
        visit.is_reported = True
        visit.start_t = round(max(visit.start_t, person.t - MAX_BACKDATING_S), TIME_DECIMALS)
        zone.person_count += 1
        x, y = convert_to_event_position(self._view, visit.entry_point)
        events: list[Event] = [ZoneEnter(visit.start_t, zone.name, person.id, x, y, zone.person_count)]
        if self._has_flows and previous_visit is not None and previous_visit.zone is not zone:
            transit_s = round(max(visit.start_t - previous_visit.last_inside_t, 0.0), TIME_DECIMALS)
            events.append(Flow(visit.start_t, previous_visit.zone.name, zone.name, person.id, transit_s))
        return events + self._check_capacity(person.t, zone)

    def _end_visit(self, person: Person, visit: _Visit) -> list[Event]:
        if not visit.is_reported:
            return []
        zone = visit.zone
        zone.person_count -= 1
        if visit.is_loitering:
            zone.loiterer_count -= 1
        end_t = round(visit.last_inside_t, TIME_DECIMALS)
        dwell_s = round(end_t - visit.start_t, TIME_DECIMALS)
        x, y = convert_to_event_position(self._view, visit.last_inside_point)
        events: list[Event] = [ZoneExit(end_t, zone.name, person.id, x, y, zone.person_count, dwell_s)]
        events += self._check_capacity(person.t, zone)
        if zone.loiterer_count == 0:
            events += self._alerts.clear_alert(person.t, "loitering", zone.name)
        return events

    def _check_capacity(self, t: float, zone: _ZoneState) -> list[Event]:
        return self._alerts.check_capacity(t, zone.name, zone.person_count, zone.settings.capacity)
