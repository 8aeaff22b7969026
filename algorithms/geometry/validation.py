"""Checks of user-supplied lenses and counting lines, shared by the device settings and the site plan."""

from collections.abc import Sequence

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.types import Point

MAX_RECTILINEAR_FIELD_OF_VIEW_DEGREES = 150
MIN_INSIDE_DISTANCE = 0.002
"""Minimum distance from `inside` to its line, in the unit of the line's points."""


class InvalidGeometryError(ValueError):
    """A lens or a line is unusable. `parameter` is the configuration key that holds the invalid value."""

    def __init__(self, message: str, parameter: str) -> None:
        super().__init__(message)
        self.parameter = parameter


def validate_lens(field_of_view_degrees: float | None, *, is_fisheye: bool) -> None:
    """Check that the projection model can cover the field of view. None, for no lens, is valid.

    Raises:
        InvalidGeometryError: With parameter `lens`.
    """
    if field_of_view_degrees is None or is_fisheye:
        return
    if field_of_view_degrees > MAX_RECTILINEAR_FIELD_OF_VIEW_DEGREES:
        raise InvalidGeometryError(
            f"a lens over {MAX_RECTILINEAR_FIELD_OF_VIEW_DEGREES} degrees needs `fisheye: true`, "
            f"got {field_of_view_degrees:g}",
            "lens",
        )


def validate_line(points: Sequence[Point], inside: Point) -> None:
    """Check that `points` form a line with two distinct sides, and that `inside` selects one of them.

    Raises:
        InvalidGeometryError: With parameter `points` or `inside`.
    """
    line = Polyline(points)
    if not line.segments:
        raise InvalidGeometryError("the line has no length; give two different points", "points")
    if line.is_self_intersecting():
        raise InvalidGeometryError("the line crosses itself; list its points in order along it", "points")
    if abs(line.compute_signed_distance(inside)) < MIN_INSIDE_DISTANCE:
        raise InvalidGeometryError(
            f"it lies on the line or its extension: {list(inside)} must be at least {MIN_INSIDE_DISTANCE} "
            "from both; move it to the inner side",
            "inside",
        )
