"""Where people stood in each camera's image, and in which direction they walked."""

import math
from datetime import date
from typing import NamedTuple

import numpy as np

from transom.common.protocol.events import HeatMap
from transom.server.db.base import Database
from transom.server.db.queries.events import get_latest_heat_maps
from transom.server.db.queries.sites import DeviceRow
from transom.server.reports.period import Array, Period

MAX_HEAT_MAP_COUNT = 7 * 24
"""One week of hourly maps. An older map can predate a move of the camera or the furniture."""
COLOUR_RAMP_RGB = np.array([(255, 250, 235), (250, 170, 60), (190, 40, 40)])
MIN_ARROW_TRAFFIC_FRACTION = 0.05
"""A cell with less than this fraction of the busiest cell's traffic has no arrow."""
MIN_ONE_WAY_FRACTION = 0.35
"""If the net movement is less than this fraction of a cell's traffic, its arrow points both ways."""


class Cell(NamedTuple):
    column: int
    row: int
    colour_hex: str


class Arrow(NamedTuple):
    column: int
    row: int
    angle_deg: float
    """Clockwise from the x axis of the image."""
    half_length: float
    """In cell widths."""
    is_two_way: bool


class HeatMapFigure(NamedTuple):
    device: str
    first_day: date
    last_day: date
    presence_s: Array
    """Person-seconds, with shape (rows, columns)."""
    column_count: int
    row_count: int
    cells: list[Cell]
    arrows: list[Arrow]


def read_heat_map(database: Database, device: DeviceRow, period: Period) -> HeatMapFigure | None:
    """Sum the device's newest valid heat maps that have the same grid. Return None if there is none."""
    rows = get_latest_heat_maps(database, device.id, period.start_s, period.end_s, MAX_HEAT_MAP_COUNT)
    rows = [row for row in rows if _has_valid_grid(row.heat_map)]
    if not rows:
        return None
    shape = (rows[0].heat_map.rows, rows[0].heat_map.columns)
    rows = [row for row in rows if (row.heat_map.rows, row.heat_map.columns) == shape]
    layers = np.array([_get_layers(row.heat_map) for row in rows], dtype=float).clip(min=0).sum(axis=0)
    presence_s = layers[0].reshape(shape)
    return HeatMapFigure(
        device=device.name,
        first_day=period.calendar.get_business_day(rows[-1].time),
        last_day=period.calendar.get_business_day(rows[0].time),
        presence_s=presence_s,
        column_count=presence_s.shape[1],
        row_count=presence_s.shape[0],
        cells=_build_cells(presence_s),
        arrows=_build_arrows(layers[1:].reshape(-1, *shape)),
    )


def _get_layers(heat_map: HeatMap) -> tuple[list[float] | list[int], ...]:
    return heat_map.presence_s, heat_map.right, heat_map.down, heat_map.left, heat_map.up


def _has_valid_grid(heat_map: HeatMap) -> bool:
    cell_count = heat_map.rows * heat_map.columns
    has_cells = heat_map.rows > 0 and heat_map.columns > 0
    return has_cells and all(len(layer) == cell_count for layer in _get_layers(heat_map))


def _build_cells(presence_s: Array) -> list[Cell]:
    # On a linear scale, one position where staff stand all day would hide everything else.
    intensity = np.sqrt(presence_s / (presence_s.max() or 1))
    ramp_positions = np.linspace(0, 1, len(COLOUR_RAMP_RGB))
    channels = [np.interp(intensity, ramp_positions, levels) for levels in COLOUR_RAMP_RGB.T]
    colours = np.dstack(channels).astype(np.uint8)
    return [
        Cell(column, row, bytes(colours[row, column]).hex()) for row, column in np.ndindex(presence_s.shape)
    ]


def _build_arrows(distances: Array) -> list[Arrow]:
    """`distances` has shape (4, rows, columns): the distance walked right, down, left and up."""
    traffic = distances.sum(axis=0)
    traffic_fractions = traffic / (traffic.max() or 1)
    arrows = []
    for row, column in np.argwhere(traffic_fractions >= MIN_ARROW_TRAFFIC_FRACTION).tolist():
        right, down, left, up = distances[:, row, column].tolist()
        is_two_way = math.hypot(right - left, down - up) < MIN_ONE_WAY_FRACTION * traffic[row, column]
        if is_two_way:
            angle_deg = 0.0 if right + left > down + up else 90.0
        else:
            angle_deg = math.degrees(math.atan2(down - up, right - left))
        half_length = 0.2 + 0.25 * math.sqrt(traffic_fractions[row, column])
        arrows.append(Arrow(column, row, angle_deg, half_length, bool(is_two_way)))
    return arrows
