"""The `zones` section: polygons in which people are counted."""

from typing import Annotated, Literal

from msgspec import Meta

from transom.algorithms.geometry.polyline import Polyline
from transom.common.config.section import ConfigValidationError, Polygon, Section
from transom.common.units import DAY_S

MIN_ZONE_WIDTH = 0.002
"""As a fraction of the image."""
MAX_PERSON_COUNT = 1_000_000
Capacity = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_PERSON_COUNT)] | None,
    Meta(description="More people than this raise `over_capacity`."),
]


class ZoneSettings(Section, frozen=True):
    points: Annotated[Polygon, Meta(description="The zone's corners, in order.")]
    kind: Annotated[
        Literal["plain", "queue", "staff"],
        Meta(
            description="A `queue` counts only people who wait. "
            "Lines exclude people who come from a `staff` zone and return to one."
        ),
    ] = "plain"
    min_stay_s: Annotated[float, Meta(ge=0, le=60, description="A shorter visit is not counted.")] = 0.5
    loitering_s: Annotated[
        Annotated[float, Meta(ge=1, le=DAY_S)] | None, Meta(description="A longer visit raises `loitering`.")
    ] = None
    capacity: Capacity = None

    def __post_init__(self) -> None:
        outline = Polyline([*self.points, self.points[0]])
        if not outline.segments or self._is_collinear_with(Polyline(outline.segments[0])):
            raise ConfigValidationError("the zone has no area; give corners that are not collinear", "points")
        if outline.is_self_intersecting():
            raise ConfigValidationError(
                "its edges cross; list the corners in order around the zone", "points"
            )

    def _is_collinear_with(self, edge: Polyline) -> bool:
        return all(abs(edge.compute_signed_distance(point)) < MIN_ZONE_WIDTH for point in self.points)
