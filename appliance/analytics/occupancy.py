"""The number of people in an area, from the crossings of the lines around it."""

import datetime
import math
from collections import deque
from collections.abc import Collection
from typing import NamedTuple
from zoneinfo import ZoneInfo

from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.state import AreaState
from transom.appliance.settings.occupancy import AreaSettings
from transom.common.protocol.events import (
    TIME_DECIMALS,
    Crossing,
    Event,
    Occupancy,
    OccupancyCause,
    OccupancyReset,
)
from transom.common.units import HOUR_S

AREA_ALERT_NAMES = ("over_capacity", "imbalance")
MAX_TOLERATED_IMBALANCE = 2
"""People. An error up to this is not an imbalance, however few people entered."""
MAX_RECENT_CHANGES = 1024
"""Retained so that the crossings after a reset time can be identified when the clock is set late."""
MAX_DAY_LENGTH_S = 26 * HOUR_S


class ResetSchedule:
    """A daily local time.

    If a daylight saving change skips that time, the reset is an hour later. If the time occurs twice, the
    reset is at the first occurrence.
    """

    def __init__(self, local_time: datetime.time, timezone: str) -> None:
        self.name = f"{local_time:%H:%M} {timezone}"
        self._local_time = local_time
        self._timezone = datetime.timezone.utc if timezone == "UTC" else ZoneInfo(timezone)

    def find_adjacent_resets(self, unix_time: float) -> tuple[int, int]:
        """Return the last reset at or before `unix_time` and the first one after it, in Unix seconds."""
        today = datetime.datetime.fromtimestamp(unix_time, self._timezone).date()
        dates = [today + datetime.timedelta(days=day_offset) for day_offset in range(-2, 3)]
        resets = [
            int(datetime.datetime.combine(date, self._local_time, self._timezone).timestamp())
            for date in dates
        ]
        previous_reset = max(reset for reset in resets if reset <= unix_time)
        next_reset = min(reset for reset in resets if reset > unix_time)
        return previous_reset, next_reset


class _OccupancyChange(NamedTuple):
    t: float
    delta: int
    """1 for an entry, -1 for an exit."""


class AreaCounter:
    """Maintains the occupancy of one area, starting from `state`. Each method returns its events."""

    def __init__(
        self,
        name: str,
        settings: AreaSettings,
        line_names: Collection[str],
        timezone: str,
        state: AreaState,
        alerts: AlertRegistry,
    ) -> None:
        self.state = state
        self._name = name
        self._settings = settings
        self._alerts = alerts
        self._line_signs = settings.get_line_signs(line_names)
        reset_time = settings.parse_reset_time()
        self._schedule = None if reset_time is None else ResetSchedule(reset_time, timezone)
        if self._schedule is None or self._schedule.name != state.schedule_name:
            state.next_reset = None
        self._recent_changes: deque[_OccupancyChange] = deque(maxlen=MAX_RECENT_CHANGES)
        self._last_reset_t = -math.inf
        self._last_correction_t = -math.inf

    def check_reset(self, t: float, unix_time: float, *, is_clock_synced: bool) -> list[Event]:
        """Reset the area if a reset is due at `unix_time`, which is the same instant as `t`.

        A reset that is more than a day ahead is rescheduled, but only by a synchronized clock: an
        unsynchronized one may be behind.
        """
        if self._schedule is None:
            return []
        scheduled_reset = self.state.next_reset
        if scheduled_reset is not None and unix_time < scheduled_reset:
            is_too_far_ahead = is_clock_synced and scheduled_reset - unix_time > MAX_DAY_LENGTH_S
            if not is_too_far_ahead:
                return []
        previous_reset, self.state.next_reset = self._schedule.find_adjacent_resets(unix_time)
        self.state.schedule_name = self._schedule.name
        if scheduled_reset is None:
            return []
        if unix_time >= scheduled_reset:
            return self._reset(t, reset_t=t - (unix_time - previous_reset))
        return self.report_occupancy(t, "start")

    def reschedule_reset(self, t: float, unix_time: float) -> list[Event]:
        """Schedule the next reset after `unix_time`, without making up any that a clock step skipped."""
        if self._schedule is None:
            return []
        _, self.state.next_reset = self._schedule.find_adjacent_resets(unix_time)
        return self.report_occupancy(t, "start")

    def add_crossing(self, t: float, crossing: Crossing) -> list[Event]:
        """Apply a crossing confirmed at time `t`, unless it happened before the last reset."""
        if crossing.line not in self._line_signs or crossing.t < self._last_reset_t:
            return []
        direction_sign = 1 if crossing.dir == "in" else -1
        self._apply_change(_OccupancyChange(crossing.t, self._line_signs[crossing.line] * direction_sign))
        return self.report_occupancy(t, "crossing")

    def set_count(self, t: float, count: int) -> list[Event]:
        """Apply a manual correction. It includes the crossings before `t` that are not yet confirmed."""
        self.state.count = count
        self.state.imbalance_detail = None
        self._last_correction_t = t
        return self.report_occupancy(t, "correction")

    def report_occupancy(self, t: float, cause: OccupancyCause) -> list[Event]:
        """Return the current occupancy, followed by the changes of the area's alerts."""
        state = self.state
        t = round(t, TIME_DECIMALS)
        occupancy = Occupancy(
            t=t,
            area=self._name,
            cause=cause,
            count=state.count,
            raw=state.entered - state.left,
            entered=state.entered,
            left=state.left,
            capacity=self._settings.capacity,
            next_reset=state.next_reset,
        )
        return [
            occupancy,
            *self._alerts.check_capacity(t, self._name, state.count, self._settings.capacity),
            *self._alerts.set_condition(t, "imbalance", self._name, self._describe_imbalance(cause)),
        ]

    def _describe_imbalance(self, cause: OccupancyCause) -> str | None:
        """Return the detail of the `imbalance` alert, or None if there is no imbalance."""
        state = self.state
        excess_exits = state.left - state.entered
        # Hysteresis: an active alert stays active until the excess is zero, so that it does not flap.
        is_latched = (
            cause == "crossing"
            and not state.imbalance_detail
            and self._alerts.is_active("imbalance", self._name)
        )
        if excess_exits > 0 and (is_latched or self._is_imbalance(excess_exits, state.entered)):
            return f"{excess_exits} more people have left {self._name} than entered it"
        return state.imbalance_detail

    def _is_imbalance(self, error: int, entered: int) -> bool:
        return abs(error) > max(MAX_TOLERATED_IMBALANCE, entered * self._settings.imbalance_percent / 100)

    def _apply_change(self, change: _OccupancyChange) -> None:
        self._recent_changes.append(change)
        if change.delta > 0:
            self.state.entered += 1
        else:
            self.state.left += 1
        if change.t >= self._last_correction_t:
            self.state.count = max(self.state.count + change.delta, 0)

    def _reset(self, t: float, reset_t: float) -> list[Event]:
        """End the day at `reset_t`, and move the changes since then to the new day."""
        state = self.state
        later_changes = [change for change in self._recent_changes if change.t >= reset_t]
        entered = state.entered - sum(change.delta > 0 for change in later_changes)
        left = state.left - sum(change.delta < 0 for change in later_changes)
        reset = OccupancyReset(
            t=round(t, TIME_DECIMALS),
            area=self._name,
            leftover=entered - left,
            count=max(state.count - sum(change.delta for change in later_changes), 0),
            entered=entered,
            left=left,
        )
        self.state = AreaState(next_reset=state.next_reset, schedule_name=state.schedule_name)
        if self._last_correction_t >= reset_t:
            self.state.count = state.count
        if self._is_imbalance(entered - left, entered):
            self.state.imbalance_detail = f"the day at {self._name} ended with {entered} in and {left} out"
        self._last_reset_t = reset_t
        self._recent_changes.clear()
        for change in later_changes:
            self._apply_change(change)
        return [reset, *self.report_occupancy(t, "reset")]
