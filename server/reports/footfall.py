"""A site's visits, occupancy, lines and outages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transom.server.aggregation.open_quarters import QUARTER_S, QUARTERS_PER_HOUR
from transom.server.aggregation.site_days import read_site_days
from transom.server.db.base import Database
from transom.server.db.queries.counts import LineHourRow, get_line_hours
from transom.server.db.queries.fleet import MessageLoss, get_message_loss
from transom.server.db.queries.sites import INDOOR_ROLE, DoorRow, get_lines, get_listed_doors
from transom.server.db.site_filter import SiteFilter
from transom.server.fleet.site_validation import has_undeclared_doors
from transom.server.reports import charts
from transom.server.reports.charts import BarChart, WeekGrid
from transom.server.reports.coverage import Coverage, Outage, build_open_mask, read_coverage, sum_coverages
from transom.server.reports.period import DAYS_PER_WEEK, Array, Period, divide_or_nan, group_rows
from transom.server.reports.scope import SiteScope

MIN_OBSERVED_FRACTION = 0.9
"""An hour with less coverage than this is left out of the weekday means."""


class LineSummary(NamedTuple):
    device: str
    line: str
    door_label: str
    entered: float
    exited: float


class BusiestHour(NamedTuple):
    visit_count: float
    local_time: str


@dataclass(frozen=True)
class Footfall:
    """`entered` and `exited` are the crossings of all doors in each hour of `period`."""

    period: Period
    now_s: float
    entered: Array
    exited: Array
    visits: Array
    """The part of `entered` that is within opening hours."""
    open_s: Array
    loss: MessageLoss
    lines: list[LineSummary]
    silent_doors: list[DoorRow]
    """Doors in the sites file that have never sent data."""
    has_undeclared_doors: bool
    coverage_by_device: dict[str, Coverage]
    door_coverage: Coverage

    @property
    def visit_count(self) -> float:
        return float(self.visits.sum())

    @property
    def outside_visit_count(self) -> float:
        return float(self.entered.sum() - self.visits.sum())

    @property
    def busiest_hour(self) -> BusiestHour | None:
        if not self.visits.any():
            return None
        index = self.visits.argmax()
        return BusiestHour(self.visits[index], self.period.format_time(self.period.hours[index]))

    @property
    def imbalance_fraction(self) -> float:
        """The daily differences between in and out, as a fraction of the visits. It needs a visit."""
        return float(np.abs(self.period.sum_by_day(self.entered - self.exited)).sum() / self.entered.sum())

    @property
    def has_door_outage(self) -> bool:
        return bool(self.door_coverage.is_outage_day.any())

    @property
    def has_known_coverage(self) -> bool:
        return any(coverage.expected_s.any() for coverage in self.coverage_by_device.values())

    def find_outages(self) -> list[Outage]:
        """Return the outages of all devices, longest first."""
        outages = []
        for device, coverage in self.coverage_by_device.items():
            outages += coverage.find_outages(device)
        return sorted(outages, reverse=True)

    def build_visit_charts(self) -> list[BarChart]:
        visit_charts = []
        if len(self.period.days) > 1:
            visit_charts.append(self._build_daily_chart("Visits by day", self.period.sum_by_day(self.visits)))
        if self.period.is_shown_by_hour:
            visit_charts.append(self._build_hourly_chart("Visits by hour", self.visits))
        else:
            axis = charts.build_hour_of_day_axis(self.period)
            totals = self.period.sum_by_hour_of_day(self.visits)
            visit_charts.append(charts.build_bar_chart("Visits by hour of day", axis, totals))
        return visit_charts

    def build_week_grid(self) -> WeekGrid | None:
        """Return None if the period is shorter than a week or has no observed hour."""
        coverage = self.door_coverage
        is_observed = coverage.observed_s >= MIN_OBSERVED_FRACTION * np.maximum(
            coverage.expected_s, self.open_s
        )
        is_observed &= self.open_s > 0
        if len(self.period.days) < DAYS_PER_WEEK or not is_observed.any():
            return None
        sums = self.period.sum_by_weekday_and_hour(self.visits * is_observed)
        means = divide_or_nan(sums, self.period.sum_by_weekday_and_hour(is_observed))
        caption = "Mean visits by weekday and hour, over the observed hours"
        return charts.build_week_grid(caption, charts.build_hour_of_day_axis(self.period), means)

    def build_occupancy_chart(self) -> BarChart:
        period = self.period
        net_entries = self.entered - self.exited
        balance = np.cumsum(net_entries)
        balance_at_day_start = (balance - net_entries)[period.first_hour_indices]
        inside = np.maximum(balance - balance_at_day_start[period.day_indices], 0)
        inside[period.hours > self.now_s] = 0
        if period.is_shown_by_hour:
            return self._build_hourly_chart("People inside at the end of each hour", inside)
        caption = "Maximum of people inside at the end of an hour, by day"
        return self._build_daily_chart(caption, period.find_max_by_day(inside))

    def _build_hourly_chart(self, caption: str, values: Array) -> BarChart:
        axis = charts.build_hour_axis(self.period)
        return charts.build_bar_chart(caption, axis, values, is_unobserved=self.door_coverage.is_outage_hour)

    def _build_daily_chart(self, caption: str, values: Array) -> BarChart:
        axis = charts.build_day_axis(self.period)
        return charts.build_bar_chart(caption, axis, values, is_unobserved=self.door_coverage.is_outage_day)


def read_footfall(database: Database, site: SiteScope, now_s: float) -> Footfall:
    period = site.period
    summaries = []
    for device in site.devices:
        rows_by_line = group_rows(get_line_hours(database, device.id, period.start_s, period.end_s), "line")
        for line, rows in rows_by_line.items():
            entered = sum(row.entered for row in rows)
            exited = sum(row.exited for row in rows)
            summaries.append(LineSummary(device.name, line, _describe_door(rows), entered, exited))
    door_entered, door_exited = _read_door_quarters(database, site)
    is_open = build_open_mask(site)
    device_names = {device.id: device.name for device in site.devices}
    lines = get_lines(database, device_names)
    known_doors = {
        DoorRow(site.id, device_names[line.device_id], line.line)
        for line in lines
        if line.role != INDOOR_ROLE
    }
    listed_doors = get_listed_doors(database, SiteFilter((site.name,)))
    silent_doors = [door for door in listed_doors if door not in known_doors]
    coverage_by_device = {
        device.name: read_coverage(database, site, device, now_s) for device in site.devices
    }
    door_devices = {door.device for door in known_doors}
    retired_devices = {device.name for device in site.devices if device.is_retired}
    silent_devices = {door.device for door in silent_doors} - door_devices - retired_devices
    door_coverages = [coverage_by_device[device] for device in sorted(door_devices)]
    return Footfall(
        period=period,
        now_s=now_s,
        entered=door_entered.sum(axis=1),
        exited=door_exited.sum(axis=1),
        visits=(door_entered * is_open).sum(axis=1),
        open_s=QUARTER_S * is_open.sum(axis=1),
        loss=get_message_loss(database, site.id, period.start_s, period.end_s),
        lines=summaries,
        silent_doors=silent_doors,
        has_undeclared_doors=not listed_doors and has_undeclared_doors(lines),
        coverage_by_device=coverage_by_device,
        door_coverage=sum_coverages(period, door_coverages, silent_device_count=len(silent_devices)),
    )


def _read_door_quarters(database: Database, site: SiteScope) -> tuple[Array, Array]:
    """Return the inward and the outward door crossings, with shape (hours, quarters)."""
    period = site.period
    entered = np.zeros(len(period.hours) * QUARTERS_PER_HOUR)
    exited = np.zeros_like(entered)
    for (_, day), site_day in read_site_days(
        database, [site.site], period.first_day, period.last_day
    ).items():
        if site_day.quarters:
            start_index = period.first_hour_indices[(day - period.first_day).days] * QUARTERS_PER_HOUR
            day_slice = slice(start_index, start_index + len(site_day.quarters.entered))
            entered[day_slice] = site_day.quarters.entered
            exited[day_slice] = site_day.quarters.exited
    return entered.reshape(-1, QUARTERS_PER_HOUR), exited.reshape(-1, QUARTERS_PER_HOUR)


def _describe_door(rows: list[LineHourRow]) -> str:
    """Say whether the line's crossings are visits. Without `doors`, that can differ between hours."""
    rows_with_crossings = [row for row in rows if row.entered or row.exited]
    door_flags = {row.is_door for row in rows_with_crossings or rows}
    if len(door_flags) > 1:
        return "partly"
    return "yes" if door_flags.pop() else "no"
