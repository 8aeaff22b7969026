"""Applies the line rules to crossings: `count: visits`, staff zones, and the line alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from transom.algorithms.geometry.regions import PolygonIndex
from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.stitching import Person, PersonUpdates
from transom.algorithms.types import Point
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.line_alerts import LineAlertMonitor
from transom.appliance.analytics.zones import index_zone_polygons
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Crossing, Event

MAX_DEFERRAL_S = 600.0
"""A person's crossings are deferred until the person departs, but no longer than this."""
MAX_DEFERRED_CROSSINGS = 128
"""Per person. At this number they are released early."""


def has_line_rules(settings: Settings) -> bool:
    has_staff_zone = any(zone.kind == "staff" for zone in settings.zones.values())
    return any(
        has_staff_zone or line.count == "visits" or line.one_way or line.tailgating_s
        for line in settings.lines.values()
    )


@dataclass(slots=True)
class _RuleState:
    is_possibly_staff: bool
    deferred_crossings: list[Crossing] = field(default_factory=list)


class AttributedCrossing(NamedTuple):
    """A crossing event and the person who made it."""

    person: Person
    event: Crossing


class LineRules:
    """Passes on each crossing immediately, unless a rule depends on what the person does next."""

    def __init__(self, settings: Settings, view: View, alerts: AlertRegistry) -> None:
        self._lines = settings.lines
        self._staff_polygons = _index_staff_zones(settings, view)
        self._alert_monitor = LineAlertMonitor(settings.lines, alerts)
        self._states: dict[Person, _RuleState] = {}

    def update(self, updates: PersonUpdates, crossings: Sequence[AttributedCrossing]) -> list[Event]:
        """Return the alerts, and the crossings of this or an earlier frame that are now final."""
        t = updates.t
        events = []
        for person, crossing in crossings:
            events += self._alert_monitor.check_crossing(crossing)
            events += self._apply_rules(crossing, person)
        for person in updates.departed:
            if person in self._states:
                events += self._release_crossings(person, self._states.pop(person))
        for person, state in self._states.items():
            deferred = state.deferred_crossings
            if deferred and (t - deferred[0].t > MAX_DEFERRAL_S or len(deferred) >= MAX_DEFERRED_CROSSINGS):
                events += self._release_crossings(person, state)
        return events + self._alert_monitor.clear_expired_alerts(t)

    def reconfigure(self, settings: Settings, view: View) -> list[Event]:
        """Continue with `settings`, and release the crossings of everyone who crossed a removed line."""
        events = []
        for person, state in self._states.items():
            if any(crossing.line not in settings.lines for crossing in state.deferred_crossings):
                events += self._release_crossings(person, state)
        self._lines = settings.lines
        self._alert_monitor.lines = settings.lines
        self._staff_polygons = _index_staff_zones(settings, view)
        return events

    def _apply_rules(self, crossing: Crossing, person: Person) -> list[Event]:
        if person not in self._states:
            self._states[person] = _RuleState(is_possibly_staff=self._is_in_staff_zone(person.first_point))
        state = self._states[person]
        deferred = state.deferred_crossings
        is_visit_line = self._lines[crossing.line].count == "visits"
        previous = next((other for other in reversed(deferred) if other.line == crossing.line), None)
        if is_visit_line and previous is not None and previous.dir != crossing.dir:
            deferred.remove(previous)
            return []
        if is_visit_line or state.is_possibly_staff:
            deferred.append(crossing)
            return []
        return [crossing]

    def _release_crossings(self, person: Person, state: _RuleState) -> list[Event]:
        """Return the deferred crossings, or discard them if the person is back in a staff zone."""
        crossings = state.deferred_crossings
        state.deferred_crossings = []
        if state.is_possibly_staff and self._is_in_staff_zone(person.point):
            return []
        # Once a person's exit is counted, their return must be counted too.
        state.is_possibly_staff = False
        return list(crossings)

    def _is_in_staff_zone(self, point: Point) -> bool:
        return bool(self._staff_polygons.find_containing(point))


def _index_staff_zones(settings: Settings, view: View) -> PolygonIndex:
    return index_zone_polygons((zone for zone in settings.zones.values() if zone.kind == "staff"), view)
