"""Derives occupancy, interval counts and running totals from the events of the counting stage."""

import copy
import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.corrections import OccupancyCorrection, parse_correction
from transom.appliance.analytics.intervals import Interval, IntervalCounter, Visibility
from transom.appliance.analytics.occupancy import AREA_ALERT_NAMES, AreaCounter
from transom.appliance.analytics.reset_clock import ResetClock, UtcMapping
from transom.appliance.analytics.state import AreaState
from transom.appliance.analytics.status import AnalyticsStatus, StatusAccumulator
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Crossing, Event

RESET_CHECK_INTERVAL_S = 1.0
MAX_PENDING_CORRECTIONS = 256


class AnalyticsAggregator:
    """The stage after counting. It needs no image size, so it also runs while the camera is unavailable.

    Only `request_occupancy_correction` may be called from a thread other than the frame thread.

    Args:
        settings: The lines, zones, areas and interval length.
        alerts: The registry shared with the counting stage.
        utc_mapping: None for a recording: intervals then start at `t` = 0, and areas are never reset.
        area_states: The state of each area before a restart.
        previous_intervals: The intervals of this boot that were reported before a restart.
    """

    def __init__(
        self,
        settings: Settings,
        alerts: AlertRegistry,
        *,
        utc_mapping: UtcMapping | None = None,
        area_states: Mapping[str, AreaState] | None = None,
        previous_intervals: Iterable[Interval] = (),
    ) -> None:
        self.alerts = alerts
        self._settings = settings
        self._utc_offset_s = 0.0 if utc_mapping is None else utc_mapping.offset_s
        self._reset_clock = None if utc_mapping is None else ResetClock(utc_mapping)
        self.intervals = IntervalCounter(
            settings.lines,
            settings.zones,
            settings.counts.interval_s,
            utc_offset_s=self._utc_offset_s,
            previous_intervals=previous_intervals,
        )
        stored_states = area_states or {}
        self._areas = {
            name: self._create_area(name, copy.copy(stored_states.get(name, AreaState())))
            for name in settings.occupancy
        }
        self._unreported_area_names = set(self._areas)
        self._status = StatusAccumulator(settings, alerts)
        self._pending_corrections: deque[OccupancyCorrection] = deque(maxlen=MAX_PENDING_CORRECTIONS)
        self._t = 0.0
        self._last_reset_check_t = -math.inf
        self._is_started = False

    def advance(self, t: float) -> list[Event]:
        """Apply the resets and corrections that are due. Call it before each frame is processed."""
        self._t = t
        events = []
        if t - self._last_reset_check_t >= RESET_CHECK_INTERVAL_S:
            self._last_reset_check_t = t
            events += self._check_resets(t)
        if not self._is_started:
            self._is_started = True
            events += self._clear_stale_alerts(t)
        while self._pending_corrections:
            correction = self._pending_corrections.popleft()
            if correction.area_name in self._areas:  # A reload may have removed it since the request.
                events += self._areas[correction.area_name].set_count(t, correction.person_count)
        for event in events:
            self._status.add_event(event)
        return events

    def advance_without_frame(self, t: float) -> list[Event]:
        """Like `advance`, and also report the intervals that have ended."""
        return self.intervals.advance(t) + self.advance(t)

    def add_events(self, events: Iterable[Event]) -> list[Event]:
        """Return `events`, each followed by the revised interval counts and the occupancy that it causes."""
        all_events = []
        for event in events:
            all_events.append(event)
            all_events += self.intervals.add_event(event)
            if isinstance(event, Crossing):
                for area in self._areas.values():
                    all_events += area.add_crossing(max(self._t, event.t), event)
        for event in all_events:
            self._status.add_event(event)
        return all_events

    def record_frame(self, t: float, visibility: Visibility) -> list[Event]:
        """Account for the observed time up to a processed frame, and return the intervals that have ended."""
        return self.intervals.record_frame(t, visibility)

    def set_utc_mapping(self, t: float, utc_mapping: UtcMapping) -> list[Event]:
        """Follow a changed clock. A step ends the open intervals, whose counts belong to the old mapping."""
        if self._reset_clock is not None:
            self._reset_clock.follow_wall_clock(t, utc_mapping)
        if utc_mapping.offset_s == self._utc_offset_s:
            return []
        self._utc_offset_s = utc_mapping.offset_s
        return self.intervals.realign(t, utc_mapping.offset_s)

    def reconfigure(self, t: float, settings: Settings) -> list[Event]:
        """Continue with `settings`. Lines, zones and areas that keep their name keep their counts."""
        previous = self._settings
        self._settings = settings
        events = self.intervals.reconfigure(t, settings.lines, settings.zones, settings.counts.interval_s)
        self._status.reconfigure(settings)
        for name in sorted(self._areas.keys() - settings.occupancy.keys()):
            for alert_name in AREA_ALERT_NAMES:
                events += self.alerts.clear_alert(t, alert_name, name)
        has_same_inputs = (
            settings.lines.keys() == previous.lines.keys()
            and settings.device.timezone == previous.device.timezone
        )
        areas = {}
        for name, area_settings in settings.occupancy.items():
            area = self._areas.get(name)
            if area is None or not has_same_inputs or area_settings != previous.occupancy[name]:
                area = self._create_area(name, AreaState() if area is None else area.state)
                self._unreported_area_names.add(name)
            areas[name] = area
        self._areas = areas
        self._last_reset_check_t = -math.inf
        return events + self.advance(t)

    def finish(self, t: float) -> list[Event]:
        """Return the counts of the open intervals."""
        return self.intervals.finish(t)

    def get_utc_offset_s(self) -> float:
        return self._utc_offset_s

    def get_status(self) -> AnalyticsStatus:
        return self._status.get_status()

    def copy_area_states(self) -> dict[str, AreaState]:
        return {name: copy.copy(area.state) for name, area in self._areas.items()}

    def request_occupancy_correction(self, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Queue a correction for the next `advance`, and return the area's name and its count before it.

        Raises:
            TransomError: If `arguments` are invalid. See `parse_correction`.
        """
        correction = parse_correction(arguments, list(self._areas))
        previous_count = self._areas[correction.area_name].state.count
        self._pending_corrections.append(correction)
        return {"area": correction.area_name, "was": previous_count}

    def _create_area(self, name: str, state: AreaState) -> AreaCounter:
        settings = self._settings
        return AreaCounter(
            name, settings.occupancy[name], settings.lines, settings.device.timezone, state, self.alerts
        )

    def _check_resets(self, t: float) -> list[Event]:
        """Apply the resets that are due, and report the initial occupancy of new areas."""
        events = []
        clock = self._reset_clock
        has_stepped = clock is not None and clock.confirm_step(t)
        for name, area in self._areas.items():
            if clock is not None:
                unix_time = t + clock.mapping.offset_s
                if has_stepped:
                    events += area.reschedule_reset(t, unix_time)
                events += area.check_reset(t, unix_time, is_clock_synced=clock.mapping.is_synced)
            if name in self._unreported_area_names:
                events += area.report_occupancy(t, "start")
        self._unreported_area_names.clear()
        return events

    def _clear_stale_alerts(self, t: float) -> list[Event]:
        """Clear the restored alerts that no configured area owns: the tracks that caused them are gone."""
        events = []
        for name, location_name in self.alerts.list_location_alerts():
            if location_name not in self._areas or name not in AREA_ALERT_NAMES:
                events += self.alerts.clear_alert(t, name, location_name)
        return events
