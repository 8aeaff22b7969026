"""The `lines` section: counting lines."""

from typing import Annotated, Literal

from msgspec import Meta

from transom.algorithms.geometry.validation import InvalidGeometryError, validate_line
from transom.common.config.section import ConfigValidationError, Name, Point, Section

MAX_FORMER_NAMES = 16


class LineSettings(Section, frozen=True):
    points: Annotated[
        tuple[Point, ...], Meta(min_length=2, max_length=64, description="The line's ends and corners.")
    ]
    inside: Annotated[Point, Meta(description="Any point on the side that people enter.")]
    count: Annotated[
        Literal["crossings", "visits"],
        Meta(description="With `visits`, a person who turns back within the image is not counted."),
    ] = "crossings"
    one_way: Annotated[
        Literal["in", "out"] | None,
        Meta(description="The allowed direction. The other is counted too, and raises `wrong_way`."),
    ] = None
    tailgating_s: Annotated[
        Annotated[float, Meta(gt=0, le=60)] | None,
        Meta(description="An entry within this time of the previous one raises `tailgating`."),
    ] = None
    former_names: Annotated[
        tuple[Name, ...],
        Meta(
            max_length=MAX_FORMER_NAMES,
            description="Earlier names, whose lifetime totals this line continues.",
        ),
    ] = ()

    def __post_init__(self) -> None:
        try:
            validate_line(self.points, self.inside)
        except InvalidGeometryError as error:
            raise ConfigValidationError(str(error), error.parameter) from None
