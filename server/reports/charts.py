"""The data of bar charts and weekday grids. `templates/charts.html` draws them as SVG.

An unknown value is NaN, and is never drawn as zero.
"""

import math
from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from transom.server.reports.formatting import format_number
from transom.server.reports.period import HOURS_PER_DAY, Array, Period

MAX_TICK_COUNT = 12
MAX_GRID_STEP_COUNT = 5
MAX_DAYS_WITH_DAY_TICKS = 92
WEEKDAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Axis(NamedTuple):
    labels: Sequence[str]
    """The tooltip label of each value."""
    ticks: dict[int, str]
    """Tick labels by the index of their value."""


class Bar(NamedTuple):
    position: int
    height_percent: float
    value_text: str


class BarChart(NamedTuple):
    caption: str
    axis: Axis
    bars: list[Bar]
    grid_labels: list[str]
    """The labels of the equally spaced grid lines, from zero to the top of the chart."""
    unobserved_positions: list[int]
    limit_percent: float | None


class WeekCell(NamedTuple):
    hour_of_day: int
    value: float
    fraction_of_max: float


class WeekGrid(NamedTuple):
    caption: str
    axis: Axis
    cells_by_weekday: dict[str, list[WeekCell]]


@cache
def build_day_axis(period: Period) -> Axis:
    days = period.days
    if len(days) > MAX_DAYS_WITH_DAY_TICKS:
        ticks = {index: f"{day:%b %Y}" for index, day in enumerate(days) if day.day == 1}
    else:
        ticks = {index: _format_day(day) for index, day in enumerate(days)}
    return _build_axis([f"{day:%a %Y-%m-%d}" for day in days], ticks)


@cache
def build_hour_axis(period: Period) -> Axis:
    hours = period.hours.tolist()
    if len(period.days) == 1:
        ticks = {index: f"{period.calendar.to_local_time(hour):%H:%M}" for index, hour in enumerate(hours)}
    else:
        ticks = dict(zip(period.first_hour_indices.tolist(), map(_format_day, period.days), strict=True))
    return _build_axis([period.format_time(hour) for hour in hours], ticks)


def build_hour_of_day_axis(period: Period) -> Axis:
    local_hours = [(period.calendar.day_starts + index) % HOURS_PER_DAY for index in range(HOURS_PER_DAY)]
    labels = [f"{hour:02}:00" for hour in local_hours]
    return _build_axis(labels, dict(enumerate(labels)))


def build_bar_chart(
    caption: str,
    axis: Axis,
    values: Array,
    *,
    is_unobserved: Array | None = None,
    limit: float = 0,
    decimals: int = 0,
) -> BarChart:
    """Scale `values`, one per label of `axis`, to a chart.

    Args:
        is_unobserved: Marks the values whose time the cameras did not observe completely.
        limit: The value at which a horizontal line is drawn, or 0 for none.
        decimals: The precision of the values.
    """
    max_value = float(np.nanmax(values, initial=limit))
    grid_step = _select_grid_step(max_value, min_step=10**-decimals)
    grid_step_count = max(1, math.ceil(max_value / grid_step))
    percent_per_unit = 100 / (grid_step_count * grid_step)
    bars = [
        Bar(position, round(value * percent_per_unit, 1), format_number(value, decimals))
        for position, value in enumerate(values.tolist())
        if value > 0
    ]
    return BarChart(
        caption=caption,
        axis=axis,
        bars=bars,
        grid_labels=[f"{index * grid_step:,.10g}" for index in range(grid_step_count + 1)],
        unobserved_positions=[] if is_unobserved is None else np.flatnonzero(is_unobserved).tolist(),
        limit_percent=limit * percent_per_unit if limit else None,
    )


def build_week_grid(caption: str, axis: Axis, values: Array) -> WeekGrid:
    """Build a grid from `values` of shape (7, 24), with Monday first."""
    max_value = float(np.nanmax(values, initial=0)) or 1
    cells_by_weekday = {}
    for weekday, row in zip(WEEKDAY_NAMES, values.tolist(), strict=True):
        cells_by_weekday[weekday] = [
            WeekCell(hour, value, value / max_value)
            for hour, value in enumerate(row)
            if not math.isnan(value)
        ]
    return WeekGrid(caption, axis, cells_by_weekday)


def _build_axis(labels: list[str], ticks: dict[int, str]) -> Axis:
    stride = math.ceil(len(ticks) / MAX_TICK_COUNT)
    return Axis(labels, dict(list(ticks.items())[::stride]))


def _format_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _select_grid_step(max_value: float, min_step: float) -> float:
    """Return the smallest step of 1, 2 or 5 times a power of ten that needs few enough grid lines."""
    required_step = max(max_value / MAX_GRID_STEP_COUNT, min_step)
    power_of_ten: float = 10.0 ** math.floor(math.log10(required_step))
    return next(power_of_ten * factor for factor in (1, 2, 5, 10) if power_of_ten * factor >= required_step)
