"""Finds the `inside` point of a line of which only the inner side is known."""

import math
from collections.abc import Iterator

from transom.algorithms.geometry.polyline import Polyline, interpolate_point
from transom.algorithms.types import Point
from transom.appliance.settings.lines import LineSettings
from transom.common.config.section import ConfigValidationError
from transom.tools.commissioning.preview.layout import Shape, compute_side

INSIDE_POINT_DISTANCES = (0.1, 0.03, 0.01)
"""Distances of an `inside` point from its line, as fractions of the image, in order of preference."""
POSITION_DECIMALS = 3


def find_inside_point(line: Shape, original: LineSettings | None) -> Point:
    """Return a point in the image on the inside of `line`: the original one, if the line is unchanged.

    Raises:
        ConfigValidationError: The line has no length, or no part of the image is on its inside.
    """
    if not Polyline(line.points).segments:
        raise ConfigValidationError("the line has no length; move its ends apart")
    candidates = [original.inside] if original and original.points == line.points else []
    candidates += _generate_candidates(line)
    for x, y in candidates:
        is_in_image = 0 <= x <= 1 and 0 <= y <= 1
        if is_in_image and compute_side(line.points, (x, y)) == line.inside_sign:
            return x, y
    raise ConfigValidationError("the arrow points outside the image; move the line, or flip it")


def _generate_candidates(line: Shape) -> Iterator[Point]:
    """Yield points on the normals through the midpoints of the line's segments."""
    for distance in INSIDE_POINT_DISTANCES:
        for start, end in Polyline(line.points).segments:
            midpoint_x, midpoint_y = interpolate_point(start, end, 0.5)
            scale = line.inside_sign * distance / math.dist(start, end)
            x = midpoint_x - (end[1] - start[1]) * scale
            y = midpoint_y + (end[0] - start[0]) * scale
            yield round(x, POSITION_DECIMALS), round(y, POSITION_DECIMALS)
