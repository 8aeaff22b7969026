"""Finds the parts of the image that change all the time without people: a screen, a fan, an escalator."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import BoolArray, FloatArray, Image, Point
from transom.tools.commissioning.auto_setup.observation import Walk
from transom.tools.commissioning.frame_buffer import FrameBuffer

GRID_WIDTH = 96
SAMPLES_PER_CELL_SIDE = 2
SAMPLE_INTERVAL_S = 0.3
CHANGE_THRESHOLD_LEVELS = 12
MIN_ACTIVE_FRACTION = 0.6
"""A cell always moves if it changes in this fraction of the intervals in which nobody is near it."""
MIN_UNOCCUPIED_FRACTION = 0.25
"""A cell that is free of people for less of the time cannot be judged."""
OCCUPIED_RADIUS_SHOULDERS = 2.5
"""Covers a person's legs and shadow."""
MIN_TRANSIT_LENGTH_SHOULDERS = 3.0
"""A walk of this length is a person. A false track on a screen or a plant is shorter."""
PATH_RADIUS_SHOULDERS = 0.5
MIN_REGION_AREA_SHOULDERS = 0.25
"""In square shoulder widths. A smaller region is not taken for a person."""
MAX_MOVING_FRACTION = 0.4
"""If more of the image always changes, the cause is the camera or the light."""
MAX_MASK_COUNT = 8
OUTLINE_TOLERANCE_FRACTION = 0.02
"""Of the perimeter. It also keeps a mask well below the limit of 64 corners."""
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


class MovingRegions(NamedTuple):
    masks: list[tuple[Point, ...]]
    """Polygons, in fractions of the image, through which nobody walked."""
    obstructs_traffic: bool
    """People walk through a moving region. It has no mask, which would lose their counts."""
    is_image_unsteady: bool


def find_moving_regions(frames: FrameBuffer, walks: Sequence[Walk], view: View) -> MovingRegions:
    transits = [walk for walk in walks if _is_transit(walk, view)]
    is_moving = _find_moving_cells(frames, transits, view)
    if is_moving.mean() > MAX_MOVING_FRACTION:
        return MovingRegions([], obstructs_traffic=False, is_image_unsteady=True)
    path_cells = np.zeros(is_moving.shape, np.uint8)
    for walk in transits:
        _draw_discs(path_cells, walk.positions, PATH_RADIUS_SHOULDERS, view)
    is_on_path = path_cells > 0
    masks = []
    for outline in _outline_regions(is_moving & ~is_on_path, view)[:MAX_MASK_COUNT]:
        corners = (outline.reshape(-1, 2) / np.subtract(is_moving.shape[::-1], 1)).round(3)
        mask = tuple((x, y) for x, y in corners.tolist())
        if not _contains_any_walk(mask, transits, view):
            masks.append(mask)
    obstructs_traffic = bool(_outline_regions(is_moving & is_on_path, view))
    return MovingRegions(masks, obstructs_traffic, is_image_unsteady=False)


def _contains_any_walk(mask: tuple[Point, ...], walks: Sequence[Walk], view: View) -> bool:
    masked_view = View(view.size, view.centre_shoulder_width, ignore_regions=[mask])
    return any(masked_view.compute_ignore_mask(walk.positions).any() for walk in walks)


def _is_transit(walk: Walk, view: View) -> bool:
    shoulder_width = float(np.median(view.compute_shoulder_widths(walk.positions)))
    # In a close view, nobody can walk three shoulder widths.
    min_length = min(MIN_TRANSIT_LENGTH_SHOULDERS * shoulder_width, min(view.aspect, 1) / 2)
    return math.hypot(*np.ptp(walk.positions, axis=0)) >= min_length


def _find_moving_cells(frames: FrameBuffer, transits: Sequence[Walk], view: View) -> BoolArray:
    grid_shape = (max(round(GRID_WIDTH * view.aspect), 2), GRID_WIDTH)
    change_counts = np.zeros(grid_shape)
    unoccupied_counts = np.zeros(grid_shape)
    interval_count = 0
    for (start_t, previous), (end_t, current) in pairwise(_sample_frames(frames, grid_shape)):
        occupied_cells = np.zeros(grid_shape, np.uint8)
        for walk in transits:
            is_current = (walk.times >= start_t - SAMPLE_INTERVAL_S) & (
                walk.times <= end_t + SAMPLE_INTERVAL_S
            )
            _draw_discs(occupied_cells, walk.positions[is_current], OCCUPIED_RADIUS_SHOULDERS, view)
        is_unoccupied = occupied_cells == 0
        unoccupied_counts += is_unoccupied
        change_counts += is_unoccupied & _find_changed_cells(previous, current)
        interval_count += 1
    can_be_judged = unoccupied_counts > MIN_UNOCCUPIED_FRACTION * interval_count
    is_moving = can_be_judged & (change_counts >= MIN_ACTIVE_FRACTION * unoccupied_counts)
    return np.asarray(cv2.morphologyEx(is_moving.astype(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURHOOD), np.bool_)


def _sample_frames(frames: FrameBuffer, grid_shape: tuple[int, int]) -> Iterator[tuple[float, Image]]:
    size = (grid_shape[1] * SAMPLES_PER_CELL_SIDE, grid_shape[0] * SAMPLES_PER_CELL_SIDE)
    sample_times = np.arange(0, frames.timestamps[-1], SAMPLE_INTERVAL_S)
    for index in np.unique(np.searchsorted(frames.timestamps, sample_times)).tolist():
        image = cv2.resize(frames.decode_image(index), size, interpolation=cv2.INTER_AREA)
        yield frames.timestamps[index], np.asarray(image)


def _find_changed_cells(previous: Image, current: Image) -> BoolArray:
    """Return the cells in which, or beside which, a sample changed.

    A sample is compared with the range of its neighbours, so that an edge that vibrates does not count.
    """
    increase = cv2.subtract(current, cv2.dilate(previous, _NEIGHBOURHOOD))
    decrease = cv2.subtract(cv2.erode(previous, _NEIGHBOURHOOD), current)
    is_changed = np.maximum(increase, decrease).max(axis=2) > CHANGE_THRESHOLD_LEVELS
    blocks = is_changed.reshape(-1, SAMPLES_PER_CELL_SIDE, GRID_WIDTH, SAMPLES_PER_CELL_SIDE)
    return np.asarray(cv2.dilate(np.asarray(blocks.any(axis=(1, 3)), np.uint8), _NEIGHBOURHOOD), np.bool_)


def _draw_discs(cells: Image, positions: FloatArray, radius_shoulders: float, view: View) -> None:
    for x, y in positions.tolist():
        radius = math.ceil(radius_shoulders * view.lookup_shoulder_width(x, y) * GRID_WIDTH)
        cv2.circle(cells, (int(x * GRID_WIDTH), int(y * GRID_WIDTH)), radius, (1,), cv2.FILLED)


def _outline_regions(is_moving: BoolArray, view: View) -> list[Image]:
    """Return a simplified outline, in cells, of each region that is large enough. The largest is first."""
    contours, _ = cv2.findContours(is_moving.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    min_area = MIN_REGION_AREA_SHOULDERS * (view.centre_shoulder_width * GRID_WIDTH) ** 2
    outlines = []
    for contour in contours:
        tolerance = OUTLINE_TOLERANCE_FRACTION * cv2.arcLength(contour, closed=True)
        outlines.append(np.asarray(cv2.approxPolyDP(contour, tolerance, closed=True)))
    large_outlines = [outline for outline in outlines if cv2.contourArea(outline) > min_area]
    return sorted(large_outlines, key=cv2.contourArea, reverse=True)
