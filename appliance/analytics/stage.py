"""The per-person analytics of the frame step. Only the configured features are built."""

import math
from collections.abc import Callable, Sequence

from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.stitching import Person, PersonUpdates
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.groups import GroupDetector
from transom.appliance.analytics.heat_map import HeatMapper
from transom.appliance.analytics.line_rules import AttributedCrossing, LineRules, has_line_rules
from transom.appliance.analytics.speed import SpeedEstimator
from transom.appliance.analytics.zones import ZoneCounter
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Event


class AnalyticsStage:
    """Runs the line rules, zones, groups, speed and heat map. A feature that is not configured is None."""

    def __init__(
        self, settings: Settings, view: View, alerts: AlertRegistry, get_utc_offset_s: Callable[[], float]
    ) -> None:
        self.heat_map: HeatMapper | None = None
        self._line_rules: LineRules | None = None
        self._zones: ZoneCounter | None = None
        self._groups: GroupDetector | None = None
        self._speed: SpeedEstimator | None = None
        self._scene = settings.scene
        self._alerts = alerts
        self._get_utc_offset_s = get_utc_offset_s
        self._create_missing_features(settings, view)

    @property
    def is_enabled(self) -> bool:
        return any((self._line_rules, self._zones, self._groups, self._speed, self.heat_map))

    def update(self, updates: PersonUpdates, crossings: Sequence[AttributedCrossing]) -> list[Event]:
        """Return the `crossings` that pass the line rules, followed by the frame's analytics events."""
        if self._line_rules is None:
            events: list[Event] = [crossing.event for crossing in crossings]
        else:
            events = self._line_rules.update(updates, crossings)
        for feature in (self._zones, self._groups, self._speed, self.heat_map):
            if feature is not None:
                events += feature.update(updates)
        return events

    def reconfigure(self, t: float, settings: Settings, view: View, people: list[Person]) -> list[Event]:
        """Continue with `settings`, and return the final events of what they remove or invalidate.

        Args:
            t: The time of the change.
            settings: The new settings.
            view: The view of the new settings, with the same image size.
            people: Everyone who has not departed.
        """
        features = settings.analytics
        is_scene_changed = settings.scene != self._scene
        self._scene = settings.scene
        end_of_input = PersonUpdates(math.inf, departed=people)
        events = []
        if self._line_rules is not None:
            events += self._line_rules.reconfigure(settings, view)
        if self._zones is not None:
            events += self._zones.replace_zones(t, settings.zones, has_flows=features.flows)
        if self._groups is not None and (is_scene_changed or not features.groups):
            events += self._groups.update(end_of_input)
            self._groups = None
        if self._speed is not None and (is_scene_changed or not features.speed):
            events += self._speed.update(end_of_input)
            self._speed = None
        if self.heat_map is not None and not features.heat_map:
            events += self.heat_map.update(end_of_input)
            self.heat_map = None
        self._create_missing_features(settings, view)
        return events

    def _create_missing_features(self, settings: Settings, view: View) -> None:
        features = settings.analytics
        if self._line_rules is None and has_line_rules(settings):
            self._line_rules = LineRules(settings, view, self._alerts)
        if self._zones is None and settings.zones:
            self._zones = ZoneCounter(settings.zones, view, self._alerts, has_flows=features.flows)
        if self._groups is None and features.groups:
            self._groups = GroupDetector(view)
        if self._speed is None and features.speed and view.floor is not None:
            self._speed = SpeedEstimator(view.floor)
        if self.heat_map is None and features.heat_map:
            self.heat_map = HeatMapper(view.aspect, self._get_utc_offset_s)
