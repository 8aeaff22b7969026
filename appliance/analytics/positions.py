"""Converts positions from image widths to the image fractions that events use."""

from transom.algorithms.geometry.view import View
from transom.algorithms.types import Point
from transom.common.protocol.events import POSITION_DECIMALS


def convert_to_event_position(view: View, point: Point, decimals: int = POSITION_DECIMALS) -> Point:
    """Return `point` as rounded fractions of the image's width and height, clamped to the image."""
    x, y = view.to_fractions(*point)
    return round(x, decimals), round(y, decimals)
