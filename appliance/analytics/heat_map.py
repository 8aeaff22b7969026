"""Presence and walking direction on a coarse grid, for each clock hour."""

import math
from collections.abc import Callable

import numpy as np

from transom.algorithms.geometry.polyline import interpolate_point
from transom.algorithms.tracking.stitching import PersonUpdates, Stride
from transom.algorithms.types import FloatArray, Point
from transom.common.protocol.events import TIME_DECIMALS, Event, HeatMap
from transom.common.units import HOUR_S

CELLS_ALONG_LONGER_SIDE = 16
SAMPLE_INTERVAL_S = 0.19
MAX_SAMPLE_INTERVAL_S = 1.5
"""A longer gap between frames adds no presence."""


class _HourTotals:
    """The totals of each cell, in row-major order. Distances are in shoulder widths."""

    def __init__(self, start_t: float, cell_count: int) -> None:
        self.start_t = start_t
        self.presence_s = [0.0] * cell_count
        self.distance_right = [0.0] * cell_count
        self.distance_down = [0.0] * cell_count
        self.distance_left = [0.0] * cell_count
        self.distance_up = [0.0] * cell_count


class HeatMapper:
    """Reports a `HeatMap` for each hour of the time `t + get_utc_offset_s()` in which anyone was present."""

    def __init__(self, aspect: float, get_utc_offset_s: Callable[[], float]) -> None:
        self._aspect = aspect
        self._get_utc_offset_s = get_utc_offset_s
        cells_per_width = CELLS_ALONG_LONGER_SIDE / max(1.0, aspect)
        self._column_count = math.ceil(cells_per_width)
        self._row_count = math.ceil(cells_per_width * aspect)
        self._hour_index: float | None = None
        self._last_sample_t = -math.inf
        self._totals = _HourTotals(0.0, self._column_count * self._row_count)

    def update(self, updates: PersonUpdates) -> list[Event]:
        t = updates.t
        for stride in updates.strides:
            self._add_stride(stride)
        elapsed_s = t - self._last_sample_t
        if elapsed_s < SAMPLE_INTERVAL_S:
            return []
        is_continuous = elapsed_s <= MAX_SAMPLE_INTERVAL_S
        if is_continuous:
            for person in updates.observed:
                self._totals.presence_s[self._locate_cell(person.point)] += elapsed_s
        events = []
        hour_index = None if math.isinf(t) else (t + self._get_utc_offset_s()) // HOUR_S
        if hour_index != self._hour_index:
            events = self._report_hour(end_t=t if is_continuous else self._last_sample_t)
            self._totals = _HourTotals(t, self._column_count * self._row_count)
        self._hour_index = hour_index
        self._last_sample_t = t
        return events

    def get_presence_s(self) -> FloatArray:
        """Return the presence in the current hour, shape (rows, columns)."""
        return np.array(self._totals.presence_s).reshape(self._row_count, self._column_count)

    def _add_stride(self, stride: Stride) -> None:
        totals = self._totals
        cell = self._locate_cell(interpolate_point(stride.start, stride.end, 0.5))
        displacement_x = stride.end[0] - stride.start[0]
        displacement_y = stride.end[1] - stride.start[1]
        horizontal_totals = totals.distance_right if displacement_x > 0 else totals.distance_left
        vertical_totals = totals.distance_down if displacement_y > 0 else totals.distance_up
        horizontal_totals[cell] += abs(displacement_x) / stride.person.shoulder_width
        vertical_totals[cell] += abs(displacement_y) / stride.person.shoulder_width

    def _report_hour(self, end_t: float) -> list[Event]:
        totals = self._totals
        if not any(totals.presence_s):
            return []
        heat_map = HeatMap(
            t=round(totals.start_t, TIME_DECIMALS),
            duration_s=round(end_t - totals.start_t, 1),
            columns=self._column_count,
            rows=self._row_count,
            presence_s=[round(presence_s, 1) for presence_s in totals.presence_s],
            right=[round(distance) for distance in totals.distance_right],
            down=[round(distance) for distance in totals.distance_down],
            left=[round(distance) for distance in totals.distance_left],
            up=[round(distance) for distance in totals.distance_up],
        )
        return [heat_map]

    def _locate_cell(self, point: Point) -> int:
        x, y = point
        return int(y / self._aspect * self._row_count) * self._column_count + int(x * self._column_count)
