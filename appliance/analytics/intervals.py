"""The counts of each line and zone in clock-aligned intervals.

An interval's index is its start time on that clock, divided by the interval length.
"""

import copy
import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import msgspec

from transom.appliance.analytics.zone_statistics import ZoneAccumulator
from transom.appliance.settings.zones import ZoneSettings
from transom.common.protocol.events import (
    TIME_DECIMALS,
    Crossing,
    Event,
    LineCounts,
    ZoneCounts,
    ZoneEnter,
    ZoneExit,
)

MAX_FRAME_GAP_S = 0.6
"""A longer gap between frames does not count as observed time."""
REPORT_DELAY_S = 3.0
"""Almost every crossing is confirmed within this time, so an interval rarely needs a second revision."""
MAX_RETAINED_INTERVALS = 240
"""A crossing that is confirmed more than this many intervals late is added to the oldest retained one."""
MAX_MISALIGNED_INTERVALS = 8
"""Intervals from before a clock step are retained, and continued if the clock steps back."""

Visibility = Literal["clear", "doubtful", "blind"]
"""Whether a frame shows the scene. A run of doubtful frames counts as observed if a clear frame ends it."""


class LineAccumulator(msgspec.Struct, gc=False):
    """The crossings of one line in one interval, and the revision of its next `LineCounts` event."""

    entered: int = msgspec.field(default=0, name="entered")
    left: int = msgspec.field(default=0, name="left")
    next_revision: int = msgspec.field(default=0, name="revision")


class Interval(msgspec.Struct):
    """Stored as JSON in the outbox: the encoded names must not change, and a new field needs a default."""

    start_t: float = msgspec.field(name="t")
    observed_s: float = msgspec.field(default=0.0, name="observed_s")
    lines: dict[str, LineAccumulator] = msgspec.field(default_factory=dict, name="lines")
    zones: dict[str, ZoneAccumulator] = msgspec.field(default_factory=dict, name="zones")

    def get_line(self, name: str) -> LineAccumulator:
        """Return the line's accumulator, which is created on first use."""
        if name not in self.lines:
            self.lines[name] = LineAccumulator()
        return self.lines[name]

    def get_zone(self, name: str) -> ZoneAccumulator:
        """Return the zone's accumulator, which is created on first use."""
        if name not in self.zones:
            self.zones[name] = ZoneAccumulator()
        return self.zones[name]


class IntervalCheckpoint(NamedTuple):
    """What the next run needs if this one is killed."""

    unreported_counts: list[LineCounts | ZoneCounts]
    """The events that `finish` would return now. The next run reports them."""
    open_intervals: list[Interval]
    """The `previous_intervals` of the next run."""


class IntervalCounter:
    """Accumulates crossings and zone visits. Each method returns the counts events that are due.

    Args:
        line_names: The lines to report.
        zones: The zones to report.
        interval_s: The interval length.
        utc_offset_s: Intervals are aligned to the time `t + utc_offset_s`.
        previous_intervals: The intervals of this boot that were reported before a restart. Those with the
            same alignment are continued.
    """

    def __init__(
        self,
        line_names: Iterable[str],
        zones: Mapping[str, ZoneSettings],
        interval_s: int,
        *,
        utc_offset_s: float = 0.0,
        previous_intervals: Iterable[Interval] = (),
    ) -> None:
        self._line_names = list(line_names)
        self._zones = zones
        self._interval_s = interval_s
        self._utc_offset_s = utc_offset_s
        self._intervals: dict[int, Interval] = {}
        self._misaligned_intervals: deque[Interval] = deque(maxlen=MAX_MISALIGNED_INTERVALS)
        self._first_unreported_index: int | None = None
        self._occupied_zone_counts: dict[str, int] = {}
        self._last_frame_t = -math.inf
        self._accounted_until_t = -math.inf
        self._observed_since_t = -math.inf
        self._restore_intervals(previous_intervals)

    def add_event(self, event: Event) -> list[Event]:
        """Accumulate `event`, and return new revisions of the reported intervals that it changes."""
        if isinstance(event, Crossing):
            return self._add_crossing(event)
        if isinstance(event, ZoneEnter | ZoneExit):
            return self._add_zone_event(event)
        return []

    def record_frame(self, t: float, visibility: Visibility = "clear") -> list[Event]:
        """Add the time since the previous frame to the observed time, if the scene was visible."""
        if visibility == "blind" or t - self._last_frame_t > MAX_FRAME_GAP_S:
            self._accounted_until_t = t
            self._observed_since_t = t
        self._last_frame_t = t
        if visibility == "doubtful":
            return []
        self._add_observed_time(t)
        return self.advance(t)

    def advance(self, t: float) -> list[Event]:
        """Report the intervals that have ended. Call it regularly while there are no frames."""
        if self._first_unreported_index is None:
            self._first_unreported_index = self._compute_index(t)
            self._get_interval(self._first_unreported_index)
        return self._report_until(self._compute_index(t - REPORT_DELAY_S))

    def finish(self, t: float) -> list[Event]:
        """Report all intervals up to and including the one that contains `t`."""
        return self.advance(t) + self._report_until(self._compute_index(t) + 1)

    def realign(self, t: float, utc_offset_s: float) -> list[Event]:
        """Report the open intervals, and align the following ones to a clock that has stepped."""
        events = self.finish(t)
        self._utc_offset_s = utc_offset_s
        return events + self._restart_intervals(t)

    def reconfigure(
        self, t: float, line_names: Iterable[str], zones: Mapping[str, ZoneSettings], interval_s: int
    ) -> list[Event]:
        """Report the open intervals, and continue with other lines, zones or another interval length."""
        events = self.finish(t)
        self._line_names = list(line_names)
        self._zones = zones
        self._interval_s = interval_s
        return events + self._restart_intervals(t)

    def create_checkpoint(self, t: float) -> IntervalCheckpoint:
        """Return the state at time `t`, without reporting any interval."""
        last_index = self._compute_index(t)
        first_index = last_index if self._first_unreported_index is None else self._first_unreported_index
        copies = {
            index: copy.deepcopy(self._get_interval(index))
            for index in range(min(first_index, last_index), last_index + 1)
        }
        unreported_counts = []
        for index in range(first_index, last_index + 1):
            unreported_counts += self._report_interval(index, copies[index])
        open_misaligned = [
            interval for interval in self._misaligned_intervals if interval.start_t + self._interval_s > t
        ]
        return IntervalCheckpoint(unreported_counts, [*open_misaligned, *copies.values()])

    def _restart_intervals(self, t: float) -> list[Event]:
        """Index the retained intervals by the current alignment, and open the one that contains `t`."""
        retained_intervals = [*self._misaligned_intervals, *self._intervals.values()]
        self._intervals.clear()
        self._misaligned_intervals.clear()
        self._first_unreported_index = None
        self._restore_intervals(retained_intervals)
        self._accounted_until_t = max(self._accounted_until_t, t)
        return self.advance(t)

    def _restore_intervals(self, intervals: Iterable[Interval]) -> None:
        for interval in sorted(intervals, key=lambda interval: interval.start_t):
            index = round((interval.start_t + self._utc_offset_s) / self._interval_s)
            if interval.start_t == self._compute_start_t(index):
                self._intervals[index] = interval
            else:
                self._misaligned_intervals.append(interval)

    def _add_crossing(self, crossing: Crossing) -> list[Event]:
        index = self._find_retained_index(crossing.t)
        interval = self._get_interval(index)
        line = interval.get_line(crossing.line)
        if crossing.dir == "in":
            line.entered += 1
        else:
            line.left += 1
        return [self._report_line(index, interval, crossing.line)] if self._is_reported(index) else []

    def _add_zone_event(self, event: ZoneEnter | ZoneExit) -> list[Event]:
        """Accumulate the event, and correct the presence for the time between `event.t` and now."""
        event_index = self._find_retained_index(event.t)
        self._get_interval(event_index).get_zone(event.zone).add_event(event)
        if event.count:
            self._occupied_zone_counts[event.zone] = event.count
        else:
            self._occupied_zone_counts.pop(event.zone, None)
        count_change = 1 if isinstance(event, ZoneEnter) else -1
        start_t = max(event.t, self._compute_start_t(event_index), self._observed_since_t)
        durations_s = {event_index: 0.0} | self._split_by_interval(start_t, self._accounted_until_t)
        revisions: list[Event] = []
        for index, duration_s in durations_s.items():
            interval = self._get_interval(index)
            interval.get_zone(event.zone).add_presence(count_change, duration_s)
            if self._is_reported(index):
                revisions.append(self._report_zone(index, interval, event.zone))
        return revisions

    def _add_observed_time(self, t: float) -> None:
        for index, duration_s in self._split_by_interval(self._accounted_until_t, t).items():
            interval = self._get_interval(index)
            interval.observed_s += duration_s
            for zone_name, person_count in self._occupied_zone_counts.items():
                interval.get_zone(zone_name).add_presence(person_count, duration_s)
        self._accounted_until_t = t

    def _split_by_interval(self, start_t: float, end_t: float) -> dict[int, float]:
        """Return the seconds of the time range that fall in each interval, by interval index."""
        durations_s = {}
        if end_t > start_t:
            for index in range(self._compute_index(start_t), self._compute_index(end_t) + 1):
                interval_start_t = index * self._interval_s - self._utc_offset_s
                interval_end_t = interval_start_t + self._interval_s
                durations_s[index] = min(end_t, interval_end_t) - max(start_t, interval_start_t)
        return durations_s

    def _compute_index(self, t: float) -> int:
        return math.floor((t + self._utc_offset_s) / self._interval_s)

    def _compute_start_t(self, index: int) -> float:
        return round(index * self._interval_s - self._utc_offset_s, TIME_DECIMALS)

    def _find_retained_index(self, t: float) -> int:
        """Return the index of the interval that contains `t`, or of the oldest retained one if later."""
        index = self._compute_index(t)
        return max(index, min(self._intervals, default=index))

    def _get_interval(self, index: int) -> Interval:
        if index not in self._intervals:
            self._intervals[index] = Interval(self._compute_start_t(index))
        return self._intervals[index]

    def _is_reported(self, index: int) -> bool:
        return self._first_unreported_index is not None and index < self._first_unreported_index

    def _report_until(self, end_index: int) -> list[Event]:
        """Report the unreported intervals before `end_index`, and drop those that are too old to retain."""
        events: list[Event] = []
        while self._first_unreported_index is not None and self._first_unreported_index < end_index:
            index = self._first_unreported_index
            events += self._report_interval(index, self._get_interval(index))
            while (oldest_index := min(self._intervals)) <= index - MAX_RETAINED_INTERVALS:
                del self._intervals[oldest_index]
            self._first_unreported_index += 1
        return events

    def _report_interval(self, index: int, interval: Interval) -> list[LineCounts | ZoneCounts]:
        line_counts = [self._report_line(index, interval, name) for name in self._line_names]
        zone_counts = [self._report_zone(index, interval, name) for name in self._zones]
        return [*line_counts, *zone_counts]

    def _report_line(self, index: int, interval: Interval, line_name: str) -> LineCounts:
        line = interval.get_line(line_name)
        revision = line.next_revision
        line.next_revision += 1
        return LineCounts(
            t=interval.start_t,
            line=line_name,
            start=index * self._interval_s,
            interval_s=self._interval_s,
            entered=line.entered,
            left=line.left,
            observed_s=round(interval.observed_s, 1),
            revision=revision,
        )

    def _report_zone(self, index: int, interval: Interval, zone_name: str) -> ZoneCounts:
        zone = interval.get_zone(zone_name)
        revision = zone.next_revision
        zone.next_revision += 1
        person_s = round(zone.person_s, 1)
        # A late exit can remove all presence from an interval, and its peak must then be zero too.
        was_occupied = person_s > 0 or zone.entered > 0 or zone.left > 0
        dwell = zone.compute_dwell_statistics()
        return ZoneCounts(
            t=interval.start_t,
            zone=zone_name,
            queue=self._zones[zone_name].kind == "queue",
            start=index * self._interval_s,
            interval_s=self._interval_s,
            entered=zone.entered,
            left=zone.left,
            peak=zone.peak if was_occupied else 0,
            person_s=person_s,
            dwell_mean_s=dwell.mean_s,
            dwell_p50_s=dwell.p50_s,
            dwell_p90_s=dwell.p90_s,
            dwell_max_s=dwell.max_s,
            observed_s=round(interval.observed_s, 1),
            revision=revision,
        )
