"""A range of business days, and arrays with one value for each of its hours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar

HOURS_PER_DAY = 24
DAYS_PER_WEEK = 7
MAX_DAYS_SHOWN_BY_HOUR = 14

Array = NDArray[Any]
RowT = TypeVar("RowT")


@dataclass(frozen=True)
class Period:
    """The business days from `first_day` to `last_day`, both included."""

    calendar: Calendar
    first_day: date
    last_day: date

    @cached_property
    def days(self) -> list[date]:
        day_count = (self.last_day - self.first_day).days + 1
        return [self.first_day + timedelta(days=offset) for offset in range(day_count)]

    @cached_property
    def start_s(self) -> int:
        return self.calendar.get_day_start(self.first_day)

    @cached_property
    def end_s(self) -> int:
        return self.calendar.get_day_start(self.last_day + timedelta(days=1))

    @cached_property
    def hours(self) -> Array:
        """The start of each hour in Unix seconds."""
        return np.arange(self.start_s, self.end_s, HOUR_S)

    @cached_property
    def first_hour_indices(self) -> Array:
        """For each day, the index of its first hour."""
        return self._get_hour_indices(np.array([self.calendar.get_day_start(day) for day in self.days]))

    @cached_property
    def day_indices(self) -> Array:
        """For each hour, the index of its day."""
        return np.searchsorted(self.first_hour_indices, np.arange(len(self.hours)), side="right") - 1

    @cached_property
    def hours_of_day(self) -> Array:
        """For each hour, its local hour counted from the start of the business day, 0 to 23."""
        local_hours = np.array([self.calendar.to_local_time(hour).hour for hour in self.hours.tolist()])
        return np.asarray((local_hours - self.calendar.day_starts) % HOURS_PER_DAY)

    @property
    def is_shown_by_hour(self) -> bool:
        return len(self.days) <= MAX_DAYS_SHOWN_BY_HOUR

    def to_hourly_arrays(self, rows: Sequence[object], *field_names: str) -> list[Array]:
        """Return one array per field of `rows`, which need distinct `hour` fields. Other hours are 0."""
        hour_indices = self._get_hour_indices(np.fromiter(map(attrgetter("hour"), rows), int))
        arrays = []
        for field_name in field_names:
            values = np.zeros(len(self.hours))
            values[hour_indices] = np.fromiter(map(attrgetter(field_name), rows), float)
            arrays.append(values)
        return arrays

    def sum_by_day(self, hourly: Array) -> Array:
        return np.asarray(np.add.reduceat(hourly, self.first_hour_indices))

    def find_max_by_day(self, hourly: Array) -> Array:
        return np.asarray(np.maximum.reduceat(hourly, self.first_hour_indices))

    def sum_by_hour_of_day(self, hourly: Array) -> Array:
        return np.bincount(self.hours_of_day, hourly, HOURS_PER_DAY)

    def sum_by_weekday_and_hour(self, hourly: Array) -> Array:
        """Return sums of shape (7, 24), with Monday first."""
        weekdays = (self.day_indices + self.first_day.weekday()) % DAYS_PER_WEEK
        bins = HOURS_PER_DAY * weekdays + self.hours_of_day
        return np.bincount(bins, hourly, DAYS_PER_WEEK * HOURS_PER_DAY).reshape(DAYS_PER_WEEK, HOURS_PER_DAY)

    def format_time(self, utc_s: float) -> str:
        return self.calendar.to_local_time(utc_s).strftime("%Y-%m-%d %H:%M")

    def _get_hour_indices(self, utc_s: Array) -> Array:
        return np.asarray((utc_s - self.start_s) // HOUR_S, dtype=int)


def group_rows(rows: Iterable[RowT], field_name: str) -> dict[str, list[RowT]]:
    """Group `rows` by a text field, in sorted order of its values."""
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, field_name)].append(row)
    return dict(sorted(groups.items()))


def divide_or_nan(sums: Array, counts: Array) -> Array:
    """Return the means, with NaN where the count is 0."""
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
