"""Computes one device's hourly crossings and observed time."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from transom.common.protocol.events import Direction, LineCounts
from transom.common.units import HOUR_S
from transom.server.aggregation.hourly_tables import DeviceHour, HourlyRow, LineHour, LineQuarter
from transom.server.aggregation.inner_lines import CrossingRow, find_inner_lines
from transom.server.aggregation.open_quarters import QUARTER_S, QUARTERS_PER_HOUR
from transom.server.aggregation.rollup_range import HourOverlap, Interval, RollupRange


def compute_count_rollups(
    rollup_range: RollupRange, intervals: list[Interval], crossings: list[CrossingRow]
) -> list[HourlyRow]:
    counted_crossings = [crossing for crossing in crossings if not crossing.is_duplicate]
    line_quarters = _compute_line_quarters(rollup_range, counted_crossings)
    return [
        *line_quarters,
        *_compute_device_hours(rollup_range, intervals),
        *_compute_line_hours(rollup_range, intervals, crossings, line_quarters),
    ]


def _compute_device_hours(rollup_range: RollupRange, intervals: list[Interval]) -> list[DeviceHour]:
    """All lines and zones of a device share one camera, so each interval counts once, with its maximum."""
    best_intervals: dict[tuple[str, float], Interval] = {}
    for interval in sorted(intervals, key=lambda interval: interval.counts.observed_s):
        best_intervals[interval.boot, interval.counts.t] = interval
    observed_by_hour: dict[int, list[float]] = defaultdict(lambda: [0.0] * QUARTERS_PER_HOUR)
    overlaps_by_hour: dict[int, list[HourOverlap]] = defaultdict(list)
    for interval in best_intervals.values():
        for overlap in rollup_range.split_interval(interval):
            overlaps_by_hour[overlap.hour].append(overlap)
            observed_fraction = max(0, interval.counts.observed_s) / interval.counts.interval_s
            for quarter, duration_s in _split_into_quarters(overlap):
                observed_by_hour[overlap.hour][quarter] += observed_fraction * duration_s
    return [
        DeviceHour._make(
            [
                hour,
                min(round(sum(observed_by_hour[hour]), 1), HOUR_S),
                min(overlap.start_s for overlap in overlaps),
                max(overlap.end_s for overlap in overlaps),
                *(min(round(observed_s, 2), QUARTER_S) for observed_s in observed_by_hour[hour]),
            ]
        )
        for hour, overlaps in overlaps_by_hour.items()
    ]


def _split_into_quarters(overlap: HourOverlap) -> Iterator[tuple[int, float]]:
    """Yield the index of each quarter hour that `overlap` reaches into, and the duration of that part."""
    for quarter in range(QUARTERS_PER_HOUR):
        start_s = overlap.hour + quarter * QUARTER_S
        duration_s = min(overlap.end_s, start_s + QUARTER_S) - max(overlap.start_s, start_s)
        if duration_s > 0:
            yield quarter, duration_s


def _compute_line_quarters(rollup_range: RollupRange, crossings: list[CrossingRow]) -> list[LineQuarter]:
    counts: dict[tuple[int, str, int], Counter[Direction]] = defaultdict(Counter)
    for crossing in crossings:
        if rollup_range.start_s <= crossing.time < rollup_range.end_s:
            hour = rollup_range.calendar.get_hour_start(crossing.time)
            counts[hour, crossing.line, int((crossing.time - hour) // QUARTER_S)][crossing.direction] += 1
    return [LineQuarter(*key, directions["in"], directions["out"]) for key, directions in counts.items()]


def _compute_line_hours(
    rollup_range: RollupRange,
    intervals: list[Interval],
    crossings: list[CrossingRow],
    line_quarters: list[LineQuarter],
) -> list[LineHour]:
    """The counts come from the crossings. Interval counts add the rows for hours without a crossing."""
    counts: dict[tuple[int, str], Counter[Direction]] = defaultdict(Counter)
    for quarter in line_quarters:
        counts[quarter.hour, quarter.line].update({"in": quarter.entered, "out": quarter.exited})
    keys = set(counts)
    for interval in intervals:
        if isinstance(interval.counts, LineCounts):
            keys.update(
                (overlap.hour, interval.counts.line) for overlap in rollup_range.split_interval(interval)
            )
    inner_lines = find_inner_lines(crossings, rollup_range.calendar)
    return [
        LineHour(*key, counts[key]["in"], counts[key]["out"], is_inner=int(key in inner_lines))
        for key in keys
    ]
