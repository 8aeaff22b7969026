"""The `scene` section: the apparent size of people, and regions to ignore."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.geometry.floor import FloorMapping, MeasuredFloor, MountedLens
from transom.algorithms.geometry.scale_ramp import ScaleRamp
from transom.algorithms.geometry.validation import InvalidGeometryError, validate_lens
from transom.algorithms.geometry.view import View
from transom.common.config.camera_fields import Fisheye, FloorPoint, Lens, Tilt
from transom.common.config.section import FRACTION_HINT, ConfigValidationError, Point, Polygon, Section

DEFAULT_HEIGHT_M = 3.0
MIN_SHOULDER_WIDTH = 0.005
MAX_SHOULDER_WIDTH = 0.8
MIN_SCALE_POINT_DISTANCE = 0.05
"""As a fraction of the image."""
ShoulderWidth = Annotated[float, Meta(ge=MIN_SHOULDER_WIDTH, le=MAX_SHOULDER_WIDTH, extra=FRACTION_HINT)]


class ScalePoint(Section, frozen=True):
    position: Annotated[Point, Meta(description="A position in the image.")]
    shoulder_width: Annotated[ShoulderWidth, Meta(description="An adult's shoulder width at that position.")]


class SceneSettings(Section, frozen=True):
    shoulder_width: Annotated[
        ShoulderWidth | None,
        Meta(description="An adult's shoulder width near the line, as a fraction of the image width."),
    ] = None
    scale_points: Annotated[
        Annotated[tuple[ScalePoint, ...], Meta(min_length=2, max_length=2)] | None,
        Meta(description="In place of `shoulder_width`: the widths at the near and the far end of the view."),
    ] = None
    height_m: Annotated[
        Annotated[float, Meta(ge=1.9, le=50, extra={"hint": "use metres"})] | None,
        Meta(description="The camera's height above the floor."),
    ] = None
    lens: Lens = None
    fisheye: Fisheye = False
    tilt: Tilt = 0
    floor: Annotated[
        Annotated[tuple[FloorPoint, ...], Meta(min_length=4, max_length=64)] | None,
        Meta(description="Measured marks that map the image to metres."),
    ] = None
    ignore: Annotated[
        tuple[Polygon, ...], Meta(max_length=99, description="Polygons in which detections are discarded.")
    ] = ()

    def __post_init__(self) -> None:
        if self.lens is not None and self.height_m is None:
            raise ConfigValidationError("add `height_m`, the camera's height above the floor", "lens")
        if self.scale_points is not None:
            self._check_scale_points(*self.scale_points)
        elif self.shoulder_width is None and self.lens is None and self.floor is None:
            raise ConfigValidationError(
                "give `shoulder_width`, such as 0.12; or `height_m` and `lens`; or `floor`"
            )
        try:
            validate_lens(self.lens, is_fisheye=self.fisheye)
        except InvalidGeometryError as error:
            raise ConfigValidationError(str(error), error.parameter) from None
        try:
            self._create_floor_mapping(aspect=1)
        except ValueError as error:
            raise ConfigValidationError(f"{error}; use the corners of a large rectangle", "floor") from None

    def create_view(self, size: tuple[int, int]) -> View:
        """Return the scene's geometry for frames of `size`, which is (width, height) in pixels."""
        width, height = size
        aspect = height / width
        scale = self._create_scale_ramp(aspect) or self.shoulder_width
        return View(size, scale, self._create_floor_mapping(aspect), self.ignore)

    def _check_scale_points(self, first: ScalePoint, second: ScalePoint) -> None:
        if self.shoulder_width is not None:
            raise ConfigValidationError("`shoulder_width` is given too; keep one of them", "scale_points")
        distance = math.dist(first.position, second.position)
        if distance < MIN_SCALE_POINT_DISTANCE:
            raise ConfigValidationError(
                f"the two positions are {distance:.3f} of the image apart; "
                f"move them at least {MIN_SCALE_POINT_DISTANCE} apart",
                "scale_points",
            )

    def _create_scale_ramp(self, aspect: float) -> ScaleRamp | None:
        if self.scale_points is None:
            return None
        first, second = self.scale_points
        start = (first.position[0], first.position[1] * aspect)
        end = (second.position[0], second.position[1] * aspect)
        return ScaleRamp(start, first.shoulder_width, end, second.shoulder_width)

    def _create_floor_mapping(self, aspect: float) -> FloorMapping | None:
        if self.floor is not None:
            image_points = np.array([mark.image_point for mark in self.floor]) * (1.0, aspect)
            floor_points_m = np.array([mark.metres for mark in self.floor], dtype=np.float64)
            return MeasuredFloor(image_points, floor_points_m, self.height_m or DEFAULT_HEIGHT_M, aspect)
        if self.lens is not None and self.height_m is not None:
            return MountedLens(self.height_m, self.lens, self.tilt, self.fisheye, aspect)
        return None
