"""The time ranges of a recording in which people cannot be counted reliably."""

from typing import NamedTuple

MAX_LISTED_RANGES = 3
# Counting needs 4 fps. The margin allows for the uneven intervals that the rate limiter leaves at that rate.
MAX_FRAME_INTERVAL_S = 0.3
# Fewer consecutive long intervals are dropped frames or a pause, and not a frame rate.
MIN_SLOW_INTERVAL_COUNT = 5


class TimeRange(NamedTuple):
    start_s: float
    end_s: float


class TimeRangeSummary:
    """The total of any number of time ranges, and the first few of them."""

    def __init__(self) -> None:
        self.range_count = 0
        self._total_s = 0.0
        self._first_ranges: list[TimeRange] = []

    def add_range(self, start_s: float, end_s: float) -> None:
        self.range_count += 1
        self._total_s += end_s - start_s
        if len(self._first_ranges) < MAX_LISTED_RANGES:
            self._first_ranges.append(TimeRange(start_s, end_s))

    def __str__(self) -> str:
        descriptions = [f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in self._first_ranges]
        if self.range_count > MAX_LISTED_RANGES:
            descriptions.append(f"and {self.range_count - MAX_LISTED_RANGES} more")
        return f"{self._total_s:.1f} s ({', '.join(descriptions)})"


class DamageTracker:
    """Finds the damaged ranges. Each lasts from the last intact frame to the next intact keyframe.

    Ranges shorter than `min_duration_s` are ignored.
    """

    def __init__(self, min_duration_s: float) -> None:
        self.ranges = TimeRangeSummary()
        self.last_intact_time_s = 0.0
        self.is_in_damaged_range = False
        self._min_duration_s = min_duration_s

    def add_frame(self, t: float, *, follows_error: bool, is_intact_keyframe: bool) -> None:
        if follows_error:
            self.is_in_damaged_range = True
        if self.is_in_damaged_range:
            if not is_intact_keyframe:
                return
            self.is_in_damaged_range = False
            if t - self.last_intact_time_s >= self._min_duration_s:
                self.ranges.add_range(self.last_intact_time_s, t)
        self.last_intact_time_s = t


class LowFrameRateTracker:
    """Finds the ranges in which the frame rate is too low for counting."""

    def __init__(self) -> None:
        self.ranges = TimeRangeSummary()
        self._previous_time_s: float | None = None
        self._run_start_s = 0.0
        self._run_length = 0
        self._has_short_interval = False

    def add_frame(self, t: float) -> None:
        if self._previous_time_s is None:
            self._run_start_s = t
        elif t - self._previous_time_s > MAX_FRAME_INTERVAL_S:
            self._run_length += 1
        else:
            self._has_short_interval = True
            self.end_run()
            self._run_start_s = t
        self._previous_time_s = t

    def end_run(self) -> None:
        """End the current run of long intervals. Call this after the last frame."""
        min_run_length = MIN_SLOW_INTERVAL_COUNT if self._has_short_interval else 1
        if self._previous_time_s is not None and self._run_length >= min_run_length:
            self.ranges.add_range(self._run_start_s, self._previous_time_s)
        self._run_length = 0
