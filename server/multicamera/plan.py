"""The schema of the site plan. Positions are metres on a floor plan whose x points right and y points up."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from transom.algorithms.geometry.floor import FloorMapping, MountedLens
from transom.algorithms.geometry.validation import InvalidGeometryError, validate_lens, validate_line
from transom.algorithms.multicamera.cameras import CalibratedCamera, OrientedLens, SurveyedFloor
from transom.algorithms.multicamera.hand_over import HandOverOptions
from transom.algorithms.multicamera.overlap_fusion import FusionOptions
from transom.common.config.camera_fields import Fisheye, FloorPoint, Lens, Pixels, Tilt
from transom.common.config.decoder import ConfigDecoder
from transom.common.config.section import MAX_LOCATIONS, ConfigValidationError, Name, Section
from transom.common.config.yaml_loader import parse_document, read_document

MAX_CAMERAS = 64

PlanCoordinate = Annotated[
    float, Meta(ge=-1000, le=1000, extra={"hint": "use metres from a corner of the building"})
]
PlanPoint = tuple[PlanCoordinate, PlanCoordinate]


class SiteCamera(Section, frozen=True):
    at: Annotated[PlanPoint, Meta(description="The point on the plan directly below the camera.")]
    height_m: Annotated[
        float,
        Meta(ge=1.6, le=50, extra={"hint": "use metres"}, description="The camera's height above the floor."),
    ]
    size: Annotated[
        tuple[Pixels, Pixels],
        Meta(description="The image's width and height, as `transom snapshot` writes it."),
    ]
    lens: Lens = None
    facing: Annotated[
        Annotated[float, Meta(ge=-360, le=360)] | None,
        Meta(description="Direction of the top of the image, in degrees clockwise from the top of the plan."),
    ] = None
    tilt: Tilt = 0
    fisheye: Fisheye = False
    floor: Annotated[
        Annotated[tuple[FloorPoint, ...], Meta(min_length=4, max_length=64)] | None,
        Meta(description="Floor marks with known image and plan positions. Replaces `lens` and `facing`."),
    ] = None

    def __post_init__(self) -> None:
        if self.floor and (self.lens or self.facing is not None or self.tilt or self.fisheye):
            raise ConfigValidationError(
                "cannot be combined with `lens`, `facing`, `tilt` or `fisheye`; remove `floor` or those keys",
                "floor",
            )
        try:
            validate_lens(self.lens, is_fisheye=self.fisheye)
        except InvalidGeometryError as error:
            raise ConfigValidationError(str(error), error.parameter) from None
        self.create_calibrated_camera()  # Raises ConfigValidationError for an incomplete calibration.

    def create_calibrated_camera(self) -> CalibratedCamera:
        aspect = self.size[1] / self.size[0]
        return CalibratedCamera(self._create_floor_mapping(aspect), aspect, self.at, self.height_m)

    def _create_floor_mapping(self, aspect: float) -> FloorMapping:
        if self.floor is not None:
            image_points = np.array([mark.image_point for mark in self.floor]) * (1.0, aspect)
            floor_points_m = np.array([mark.metres for mark in self.floor], dtype=np.float64)
            try:
                return SurveyedFloor(image_points, floor_points_m, self.height_m, aspect, self.at)
            except ValueError as error:
                raise ConfigValidationError(
                    f"{error}; use the corners of a large rectangle", "floor"
                ) from None
        if self.lens is None or self.facing is None:
            raise ConfigValidationError("give `lens` and `facing`, both in degrees; or four `floor` marks")
        lens = MountedLens(self.height_m, self.lens, self.tilt, self.fisheye, aspect)
        return OrientedLens(lens, self.at, self.facing)


class SiteLine(Section, frozen=True):
    points: Annotated[
        tuple[PlanPoint, ...],
        Meta(min_length=2, max_length=64, description="The vertices of the entrance line."),
    ]
    inside: Annotated[PlanPoint, Meta(description="Any point on the inner side of the line.")]

    def __post_init__(self) -> None:
        try:
            validate_line(self.points, self.inside)
        except InvalidGeometryError as error:
            raise ConfigValidationError(str(error), error.parameter) from None


class SitePlan(Section, frozen=True):
    site: Annotated[Name, Meta(description="The `device.site` of the cameras.")]
    cameras: Annotated[
        dict[Name, SiteCamera],
        Meta(min_length=1, max_length=MAX_CAMERAS, description="The cameras, by `device.id`."),
    ]
    lines: Annotated[
        dict[Name, SiteLine],
        Meta(max_length=MAX_LOCATIONS, description="All entrances of the site, by name."),
    ] = {}
    overlap_fusion: FusionOptions = msgspec.field(default_factory=FusionOptions)
    hand_over: HandOverOptions = msgspec.field(default_factory=HandOverOptions)

    @property
    def camera_names(self) -> list[str]:
        """Sorted, so that camera indices do not depend on the order in the file."""
        return sorted(self.cameras)

    def create_calibrated_cameras(self) -> list[CalibratedCamera]:
        """Return the cameras in the order of `camera_names`."""
        return [self.cameras[name].create_calibrated_camera() for name in self.camera_names]


def load_plan(path: Path) -> SitePlan:
    """Read and validate a site plan.

    Raises:
        SettingsError: The file is invalid. The message has the line and the key of each error.
    """
    return ConfigDecoder(path).decode(read_document(path), SitePlan)


def decode_plan(content: dict[str, Any]) -> SitePlan:
    """Validate a dictionary that has the structure of the YAML file, as `load_plan` does."""
    path = Path("site.yaml")
    return ConfigDecoder(path).decode(parse_document(json.dumps(content), path), SitePlan)
