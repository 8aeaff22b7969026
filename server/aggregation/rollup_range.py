"""The time range of one device that is rolled up at once, and the interval counts that overlap it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from transom.common.protocol.events import LineCounts, ZoneCounts
from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.hourly_tables import HourlyRow
from transom.server.db.queries.events import EVENT_DECODERS


class MessageRow(NamedTuple):
    time: float
    type: str
    location_name: str
    boot: str
    body: str


class Interval(NamedTuple):
    """The valid revision of one interval count."""

    start_s: float
    boot: str
    counts: LineCounts | ZoneCounts


class HourOverlap(NamedTuple):
    """The part of an interval that lies in one hour."""

    hour: int
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class RollupRange:
    """Consecutive whole local hours of one device."""

    site_id: int
    device_id: int
    calendar: Calendar
    start_s: int
    end_s: int
    max_interval_s: int
    """The longest interval count that the device has sent."""

    @property
    def hours(self) -> range:
        return range(self.start_s, self.end_s, HOUR_S)

    def split_interval(self, interval: Interval) -> Iterator[HourOverlap]:
        """Yield the part of `interval` in each hour of this range that it overlaps."""
        if not interval.counts.interval_s:
            return
        end_s = min(interval.start_s + interval.counts.interval_s, self.end_s)
        hour = max(self.calendar.get_hour_start(interval.start_s), self.start_s)
        while hour < end_s:
            yield HourOverlap(hour, max(interval.start_s, hour), min(end_s, hour + HOUR_S))
            hour += HOUR_S


RowsByRange = dict[RollupRange, list[HourlyRow]]


def select_intervals(rows: Iterable[MessageRow]) -> list[Interval]:
    """Return the highest revision of each interval count in `rows`."""
    revisions: dict[tuple[str, float, str, str], list[Interval]] = {}
    for row in rows:
        counts = EVENT_DECODERS[row.type].decode(row.body)
        key = (row.boot, counts.t, row.type, row.location_name)
        revisions.setdefault(key, []).append(Interval(row.time, row.boot, counts))
    return [max(intervals, key=_get_revision_order) for intervals in revisions.values()]


def _get_revision_order(interval: Interval) -> tuple[int, float]:
    return interval.counts.revision, interval.counts.observed_s
