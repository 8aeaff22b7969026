"""What the commissioning page edits: lines, zones, masks and the rings that give the size of people."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from transom.algorithms.geometry.polyline import Polyline
from transom.appliance.settings.scene import SceneSettings, ShoulderWidth
from transom.appliance.settings.schema import Settings
from transom.common.config.section import MAX_LOCATIONS, Point

MAX_CORNER_COUNT = 64
MAX_TEXT_LENGTH = 256
RING_POSITION = (0.3, 0.25)
"""The initial position of the ring for `shoulder_width`, which applies to the whole image."""
Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]


class Shape(msgspec.Struct, frozen=True, rename="camel"):
    """A line, a zone or a mask. Its name and geometry may be invalid. Points are fractions of the image."""

    id: Text
    kind: Literal["line", "zone", "mask"]
    points: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=MAX_CORNER_COUNT)]
    name: Text = ""
    """Empty for a mask."""
    inside_sign: Literal[-1, 1] = 1
    """For a line, the sign of `Polyline.compute_signed_distance` on its inside."""
    original_name: Text | None = None
    """The shape's name in the configuration file, from which it inherits its other keys."""


class Ring(msgspec.Struct, frozen=True):
    point: Point
    width: ShoulderWidth


class Layout(msgspec.Struct, frozen=True):
    shapes: Annotated[tuple[Shape, ...], Meta(max_length=4 * MAX_LOCATIONS)]
    rings: Annotated[tuple[Ring, ...], Meta(max_length=2)]
    """One for `shoulder_width`, two for `scale_points`, and none if the floor mapping gives the size."""


def create_layout(settings: Settings) -> Layout:
    lines = [
        Shape(f"line:{name}", "line", line.points, name, compute_side(line.points, line.inside), name)
        for name, line in settings.lines.items()
    ]
    zones = [
        Shape(f"zone:{name}", "zone", zone.points, name, original_name=name)
        for name, zone in settings.zones.items()
    ]
    masks = [Shape(f"mask:{index}", "mask", points) for index, points in enumerate(settings.scene.ignore)]
    return Layout((*lines, *zones, *masks), _create_rings(settings.scene))


def compute_side(points: tuple[Point, ...], point: Point) -> Literal[-1, 1]:
    return 1 if Polyline(points).compute_signed_distance(point) > 0 else -1


def _create_rings(scene: SceneSettings) -> tuple[Ring, ...]:
    if scene.shoulder_width is not None:
        return (Ring(RING_POSITION, scene.shoulder_width),)
    return tuple(Ring(point.position, point.shoulder_width) for point in scene.scale_points or ())
