"""Suggests a counting line: perpendicular to the traffic, where most walks are visible on both sides.

A walk is an (n, 2) array of one person's positions, in image widths.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray, Point

CLEARANCE_THRESHOLDS_SHOULDERS = (0.5, 1.0, 2.0)
"""A walk scores one point for each of these distances that it reaches on both sides of a candidate line."""
AXIS_SNAP_DEGREES = 12
CANDIDATE_OFFSET_FRACTIONS = np.linspace(-0.5, 0.5, 101)
"""Offsets from the image centre, as fractions of the image's extent in the direction of the traffic."""
INSIDE_POINT_DISTANCE = 0.15
"""From the line, in image widths."""
POSITION_DECIMALS = 3


class SuggestedLine(NamedTuple):
    """The values of a line's YAML keys, in fractions of the image."""

    points: tuple[Point, ...]
    inside: Point


def count_crossing_walks(line: Polyline, walks: Sequence[FloatArray], shoulder_width: float) -> int:
    """Return the number of walks that cross `line` and reach the minimum clearance on both sides."""
    min_clearance = CLEARANCE_THRESHOLDS_SHOULDERS[0] * shoulder_width
    return sum(_is_crossing_walk(line, walk, min_clearance) for walk in walks)


def suggest_line(walks: Sequence[FloatArray], view: View, inward_direction: FloatArray) -> SuggestedLine:
    """Return the best line across the image. Its inside is the side towards `inward_direction`."""
    direction = _estimate_traffic_direction(walks)
    if direction @ inward_direction < 0:
        direction = -direction
    centre = np.array([0.5, view.aspect / 2])
    offset = _find_best_offset(walks, view, centre, direction)
    endpoints = _clip_line_to_image(centre + offset * direction, direction, view.aspect)
    inside = endpoints.mean(axis=0) + INSIDE_POINT_DISTANCE * direction
    points = sorted(round_to_fractions(endpoint, view) for endpoint in endpoints)
    return SuggestedLine(tuple(points), round_to_fractions(inside, view))


def _is_crossing_walk(line: Polyline, walk: FloatArray, min_clearance: float) -> bool:
    points = [(x, y) for x, y in walk.tolist()]
    distances = [line.compute_signed_distance(point) for point in points]
    if min(-min(distances), max(distances)) < min_clearance:
        return False
    return any(line.find_crossings(start, end) for start, end in pairwise(points))


def _estimate_traffic_direction(walks: Sequence[FloatArray]) -> FloatArray:
    """Return a unit vector along the mean axis of the walks, snapped to an image axis if it is close."""
    displacements = np.array([_compute_max_displacement(walk) for walk in walks])
    # Doubling the angles gives opposite directions the same value.
    doubled_angles = 2 * np.arctan2(displacements[:, 1], displacements[:, 0])
    mean_degrees = math.degrees(math.atan2(np.sin(doubled_angles).sum(), np.cos(doubled_angles).sum()) / 2)
    axis_degrees = round(mean_degrees / 90) * 90
    is_near_axis = abs(mean_degrees - axis_degrees) <= AXIS_SNAP_DEGREES
    angle = math.radians(axis_degrees if is_near_axis else mean_degrees)
    # Rounding makes the components of an axis exactly zero.
    return np.array([math.cos(angle), math.sin(angle)]).round(9)


def _compute_max_displacement(walk: FloatArray) -> FloatArray:
    displacements = walk - walk[0]
    farthest: FloatArray = displacements[np.linalg.norm(displacements, axis=1).argmax()]
    return farthest


def _find_best_offset(
    walks: Sequence[FloatArray], view: View, centre: FloatArray, direction: FloatArray
) -> float:
    """Return the line's distance from `centre` along `direction`. Of equal scores, the median one wins."""
    projections = [(walk - centre) @ direction for walk in walks]
    walk_starts = np.array([projection.min() for projection in projections])
    walk_ends = np.array([projection.max() for projection in projections])
    image_extent = float(np.abs(direction) @ (1, view.aspect))
    offsets = CANDIDATE_OFFSET_FRACTIONS * image_extent
    clearances = np.minimum(offsets[:, None] - walk_starts, walk_ends - offsets[:, None])
    clearances_shoulders = clearances / view.centre_shoulder_width
    scores = sum(
        (clearances_shoulders >= threshold).sum(axis=1) for threshold in CLEARANCE_THRESHOLDS_SHOULDERS
    )
    best_offsets = offsets[scores == np.max(scores)]
    return float(best_offsets[np.abs(best_offsets - np.median(best_offsets)).argmin()])


def _clip_line_to_image(point: FloatArray, normal: FloatArray, aspect: float) -> FloatArray:
    """Return the two points, shape (2, 2), at which the line through `point` meets the image border."""
    tangent = np.array([-normal[1], normal[0]])
    min_distance = -math.inf
    max_distance = math.inf
    for axis, extent in enumerate((1, aspect)):
        if tangent[axis]:
            border_distances = [(border - point[axis]) / tangent[axis] for border in (0, extent)]
            min_distance = max(min_distance, min(border_distances))
            max_distance = min(max_distance, max(border_distances))
    endpoints: FloatArray = point + np.outer([min_distance, max_distance], tangent)
    return endpoints


def round_to_fractions(point: FloatArray, view: View) -> Point:
    x, y = view.to_fractions(*point.tolist())
    return round(x, POSITION_DECIMALS), round(y, POSITION_DECIMALS)
