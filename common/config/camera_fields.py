"""Field types for camera geometry, shared by the device settings and the site plan."""

from typing import Annotated

from msgspec import Meta, field

from transom.common.config.section import Point, Section

Pixels = Annotated[int, Meta(ge=32, le=8192)]
Metres = Annotated[float, Meta(ge=-10_000, le=10_000)]
Lens = Annotated[
    Annotated[float, Meta(ge=10, le=220, extra={"hint": "use degrees, not millimetres"})] | None,
    Meta(description="The horizontal field of view, in degrees."),
]
Fisheye = Annotated[bool, Meta(description="The lens has a fisheye projection, which bends straight edges.")]
Tilt = Annotated[
    float, Meta(ge=-80, le=80, description="Degrees from straight down, towards the top of the image.")
]


class FloorPoint(Section, frozen=True):
    image_point: Annotated[Point, Meta(description="The position of a floor mark in the image.")] = field(
        name="picture"
    )
    metres: Annotated[tuple[Metres, Metres], Meta(description="The position of that mark on the floor plan.")]
