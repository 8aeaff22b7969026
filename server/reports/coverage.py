"""Coverage: the fraction of the expected time that a camera observed."""

from typing import NamedTuple

import numpy as np

from transom.common.units import HOUR_S
from transom.server.aggregation.open_quarters import QUARTER_S, QUARTERS_PER_HOUR, get_open_mask
from transom.server.db.base import Database
from transom.server.db.queries.counts import ObservedHourRow, get_observed_hours, get_reporting_span
from transom.server.db.queries.sites import DeviceRow
from transom.server.reports.period import Array, Period
from transom.server.reports.scope import SiteScope

MIN_COMPLETE_COVERAGE = 0.98
"""Below this, a count is marked as incomplete and is not compared with another."""
DELIVERY_GRACE_S = 300
"""An interval count is overdue this long after the end of its interval."""
MIN_OUTAGE_S = 60
"""Less unobserved time than this in an hour lowers the coverage, but is not listed as an outage."""
MAX_UNOBSERVED_DAY_FRACTION = 0.01
"""A day with more unobserved time than this is marked in charts."""


class Outage(NamedTuple):
    """Consecutive hours that each have at least `MIN_OUTAGE_S` of unobserved time."""

    unobserved_s: float
    start_s: int
    end_s: int
    device: str


class Coverage(NamedTuple):
    """Seconds in each hour of `period`."""

    period: Period
    expected_s: Array
    observed_s: Array

    @property
    def unobserved_s(self) -> Array:
        return np.asarray(self.expected_s - self.observed_s)

    @property
    def fraction(self) -> float | None:
        """None if no time was expected."""
        return compute_coverage_fraction([self])

    @property
    def is_outage_hour(self) -> Array:
        return self.unobserved_s >= MIN_OUTAGE_S

    @property
    def is_outage_day(self) -> Array:
        daily_expected_s = self.period.sum_by_day(self.expected_s)
        tolerance_s = np.maximum(MAX_UNOBSERVED_DAY_FRACTION * daily_expected_s, MIN_OUTAGE_S)
        return np.asarray(self.period.sum_by_day(self.unobserved_s) > tolerance_s)

    def find_outages(self, device: str) -> list[Outage]:
        unobserved_s = self.unobserved_s
        edges = np.flatnonzero(np.diff(self.is_outage_hour, prepend=False, append=False))
        return [
            Outage(
                unobserved_s=unobserved_s[first_index:end_index].sum(),
                start_s=self.period.start_s + first_index * HOUR_S,
                end_s=self.period.start_s + end_index * HOUR_S,
                device=device,
            )
            for first_index, end_index in edges.reshape(-1, 2).tolist()
        ]


def compute_coverage_fraction(coverages: list[Coverage]) -> float | None:
    """Return observed over expected time, or None if no time was expected."""
    expected_s = sum(float(coverage.expected_s.sum()) for coverage in coverages)
    observed_s = sum(float(coverage.observed_s.sum()) for coverage in coverages)
    return observed_s / expected_s if expected_s else None


def sum_coverages(period: Period, coverages: list[Coverage], silent_device_count: int = 0) -> Coverage:
    """Add `coverages`. A device that has never sent data is expected whenever any other one is."""
    zeros = np.zeros(len(period.hours))
    expected_s = np.array([zeros, *(coverage.expected_s for coverage in coverages)])
    observed_s = np.array([zeros, *(coverage.observed_s for coverage in coverages)])
    total_expected_s = expected_s.sum(axis=0) + silent_device_count * expected_s.max(axis=0)
    return Coverage(period, total_expected_s, observed_s.sum(axis=0))


def read_coverage(database: Database, scope: SiteScope, device: DeviceRow, now_s: float) -> Coverage:
    """A device is expected in opening hours from its first interval count until now, or until it retired."""
    period = scope.period
    span = get_reporting_span(database, device.id)
    if span.first_s is None or span.last_s is None:
        return sum_coverages(period, [])
    interval_s = span.max_interval_s or 0
    start_s = span.first_s
    if span.first_clock_event_s is not None and start_s < span.first_clock_event_s < start_s + interval_s:
        start_s = span.first_clock_event_s  # The device was first started within that interval.
    is_overdue = now_s > span.last_s + interval_s + DELIVERY_GRACE_S
    end_s = now_s if is_overdue and not device.is_retired else span.last_s
    quarter_starts = period.hours[:, np.newaxis] + QUARTER_S * np.arange(QUARTERS_PER_HOUR)
    expected_s = np.maximum(
        np.minimum(quarter_starts + QUARTER_S, end_s) - np.maximum(quarter_starts, start_s), 0
    )
    rows = get_observed_hours(database, device.id, period.start_s, period.end_s)
    observed_s = np.column_stack(period.to_hourly_arrays(rows, *ObservedHourRow._fields[1:]))
    is_open = build_open_mask(scope)
    hourly_expected_s = (expected_s * is_open).sum(axis=1)
    return Coverage(
        period, hourly_expected_s, np.minimum((observed_s * is_open).sum(axis=1), hourly_expected_s)
    )


def build_open_mask(scope: SiteScope) -> Array:
    """Return whether the site is open, with shape (hours, quarters)."""
    masks = [get_open_mask(scope.site.opening_hours, scope.site.calendar, day) for day in scope.period.days]
    return np.concatenate(masks).reshape(-1, QUARTERS_PER_HOUR)
