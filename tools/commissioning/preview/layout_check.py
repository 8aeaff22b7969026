"""Validates each part of a layout separately, so that one error does not hide or block the other parts."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from transom.appliance.settings.lines import LineSettings
from transom.appliance.settings.scene import ScalePoint, SceneSettings
from transom.appliance.settings.schema import Settings
from transom.appliance.settings.zones import ZoneSettings
from transom.common.config.section import NAME_HINT, NAME_PATTERN, ConfigValidationError
from transom.tools.commissioning.preview.inside_point import find_inside_point
from transom.tools.commissioning.preview.layout import Layout, Ring, Shape, create_layout

MIN_POLYGON_CORNER_COUNT = 3


class FieldError(msgspec.Struct, frozen=True, rename="camel"):
    field: Literal["name", "points", "rings", "layout"]
    message: str
    shape_id: str | None = None


class CheckedLayout(NamedTuple):
    valid_layout: Layout
    """An invalid part has its configured value here, or is left out if it is new."""
    errors: list[FieldError]


def check_layout(layout: Layout, settings: Settings) -> CheckedLayout:
    """Validate `layout` as a change of `settings`."""
    configured = create_layout(settings)
    shapes = [replace(shape, name=shape.name.strip()) for shape in layout.shapes]
    errors = [*_check_names(shapes, settings), *_check_geometry(shapes)]
    invalid_ids = {error.shape_id for error in errors}
    ring_errors = list(_check_rings(layout.rings, settings.scene))
    rings = configured.rings if ring_errors else layout.rings
    return CheckedLayout(Layout(_revert_shapes(shapes, invalid_ids, configured), rings), errors + ring_errors)


def _check_names(shapes: list[Shape], settings: Settings) -> Iterator[FieldError]:
    used_names = set()
    # Of two shapes with one name, the error belongs to the one that was renamed.
    for shape in sorted(shapes, key=lambda shape: shape.name != shape.original_name):
        if shape.kind == "mask":
            continue
        if not re.match(NAME_PATTERN, shape.name):
            yield FieldError("name", f"'{shape.name}' cannot be used; {NAME_HINT['hint']}", shape.id)
        elif _get_name_key(shape) in used_names:
            yield FieldError("name", f"another {shape.kind} is called '{shape.name}'", shape.id)
        elif shape.kind == "zone" and shape.name in settings.occupancy:
            yield FieldError("name", f"an occupancy area is called '{shape.name}'", shape.id)
        used_names.add(_get_name_key(shape))


def _check_geometry(shapes: list[Shape]) -> Iterator[FieldError]:
    for shape in shapes:
        try:
            if shape.kind == "line":
                LineSettings(shape.points, find_inside_point(shape, None))
            elif len(shape.points) < MIN_POLYGON_CORNER_COUNT:
                raise ConfigValidationError(f"a {shape.kind} needs {MIN_POLYGON_CORNER_COUNT} corners")
            elif shape.kind == "zone":
                ZoneSettings(shape.points)
        except ConfigValidationError as error:
            yield FieldError("points", str(error), shape.id)


def _check_rings(rings: tuple[Ring, ...], scene: SceneSettings) -> Iterator[FieldError]:
    try:
        apply_rings(scene, rings)
    except ConfigValidationError as error:
        yield FieldError("rings", str(error))


def apply_rings(scene: SceneSettings, rings: tuple[Ring, ...]) -> SceneSettings:
    """Return `scene` with the scale of `rings`. Raises `ConfigValidationError` if the result is invalid."""
    scale_points = tuple(ScalePoint(ring.point, ring.width) for ring in rings)
    scale: dict[str, Any] = {
        "shoulder_width": rings[0].width if len(rings) == 1 else None,
        "scale_points": scale_points if len(rings) == 2 else None,
    }
    # In the oldest supported msgspec, `replace` does not call `__post_init__`.
    return SceneSettings(**(msgspec.structs.asdict(scene) | scale))


def _revert_shapes(
    shapes: list[Shape], invalid_ids: set[str | None], configured: Layout
) -> tuple[Shape, ...]:
    valid_names = {_get_name_key(shape) for shape in shapes if shape.id not in invalid_ids}
    originals = {(shape.kind, shape.name): shape for shape in configured.shapes}
    reverted = []
    for shape in shapes:
        original = originals.get((shape.kind, shape.original_name)) if shape.original_name else None
        if shape.id not in invalid_ids:
            reverted.append(shape)
        elif original and _get_name_key(original) not in valid_names:
            reverted.append(replace(original, id=shape.id))
    return tuple(reverted)


def _get_name_key(shape: Shape) -> tuple[str, str]:
    return shape.kind, shape.name.casefold()
