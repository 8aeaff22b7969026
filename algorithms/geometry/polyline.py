"""Polylines: distances, sides and crossings.

Left and right are as seen in an image, where y points down. Points are tuples of floats, because a call
handles only a few of them.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from transom.algorithms.types import Point

DISTANCE_TOLERANCE = 1e-12


class Segment(NamedTuple):
    start: Point
    end: Point


class Intersection(NamedTuple):
    """Where a step crosses a polyline."""

    fraction: float
    """Position along the step: 0 at its start, 1 at its end."""
    side: int
    """The side on which the step arrives: 1 for right, -1 for left."""


def compute_cross_product(start: Point, end: Point, point: Point) -> float:
    """Return (end - start) x (point - start), which is positive if `point` is right of the segment."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


def interpolate_point(start: Point, end: Point, fraction: float) -> Point:
    """Interpolate linearly from `start`, at `fraction` 0, to `end`, at 1."""
    return start[0] + fraction * (end[0] - start[0]), start[1] + fraction * (end[1] - start[1])


def _is_right_of(start: Point, end: Point, point: Point, perturbation_sign: int) -> bool:
    """Return whether `point` is right of the segment.

    A collinear point is displaced infinitesimally: down if `perturbation_sign` is 1, up if it is -1.
    For a vertical segment it is displaced right or left.
    """
    cross_product = compute_cross_product(start, end, point)
    if cross_product != 0:
        return cross_product > 0
    if end[0] != start[0]:
        return perturbation_sign * (end[0] - start[0]) > 0
    return perturbation_sign * (start[1] - end[1]) > 0


def _compute_segment_distance(start: Point, end: Point, point: Point) -> float:
    dx = end[0] - start[0]
    dy = end[1] - start[1]
    fraction = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy)
    if fraction <= 0:
        return math.dist(point, start)
    if fraction >= 1:
        return math.dist(point, end)
    return math.dist(point, interpolate_point(start, end, fraction))


class Polyline:
    """A directed line through `points`. `segments` omits those of zero length."""

    def __init__(self, points: Iterable[Iterable[float]]) -> None:
        self.points: list[Point] = [(float(x), float(y)) for x, y in points]
        self.segments = [Segment(start, end) for start, end in pairwise(self.points) if start != end]

    def compute_distance(self, point: Point) -> float:
        """Return the distance from `point` to the nearest segment."""
        return min(_compute_segment_distance(start, end, point) for start, end in self.segments)

    def compute_signed_distance(self, point: Point) -> float:
        """Return the distance from `point` to the extension of the nearest segment, positive on its right."""
        min_distance = self.compute_distance(point)
        signed_distances = [
            compute_cross_product(start, end, point) / math.dist(start, end)
            for start, end in self.segments
            if _compute_segment_distance(start, end, point) <= min_distance + DISTANCE_TOLERANCE
        ]
        # Outside an acute corner two segments are equally near. The larger magnitude has the correct sign.
        return max(signed_distances, key=abs)

    def find_crossings(self, before: Point, after: Point) -> list[Intersection]:
        """Return the intersections of the step from `before` to `after`, in order along the step.

        The step is displaced infinitesimally downwards, so touching a segment or a vertex is no special case.
        """
        intersections = []
        for start, end in self.segments:
            is_after_right = _is_right_of(start, end, after, 1)
            if is_after_right == _is_right_of(start, end, before, 1):
                continue
            if _is_right_of(before, after, start, -1) == _is_right_of(before, after, end, -1):
                continue
            cross_before = compute_cross_product(start, end, before)
            cross_after = compute_cross_product(start, end, after)
            fraction = cross_before / (cross_before - cross_after)
            intersections.append(Intersection(fraction, 1 if is_after_right else -1))
        return sorted(intersections)

    def is_self_intersecting(self) -> bool:
        """Return whether two non-adjacent segments cross."""
        for index, segment in enumerate(self.segments):
            for later_segment in self.segments[index + 2 :]:
                intersections = Polyline(later_segment).find_crossings(segment.start, segment.end)
                if any(0 < intersection.fraction < 1 for intersection in intersections):
                    return True
        return False
