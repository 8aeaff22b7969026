"""Converts a valid layout to the sections of a draft, with the references to its lines updated."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from transom.appliance.settings.lines import MAX_FORMER_NAMES
from transom.appliance.settings.occupancy import AreaSettings
from transom.appliance.settings.schema import Settings
from transom.tools.commissioning.drafts import get_non_default_values
from transom.tools.commissioning.preview.inside_point import find_inside_point
from transom.tools.commissioning.preview.layout import Layout, Shape
from transom.tools.commissioning.preview.layout_check import apply_rings


def build_draft_sections(layout: Layout, settings: Settings) -> dict[str, Any]:
    """Return `lines` and `zones` unless they are and were empty, and the other sections if they change."""
    line_shapes = [shape for shape in layout.shapes if shape.kind == "line"]
    lines = {shape.name: _build_line(shape, settings) for shape in line_shapes}
    zones = {shape.name: _build_zone(shape, settings) for shape in layout.shapes if shape.kind == "zone"}
    masks = tuple(shape.points for shape in layout.shapes if shape.kind == "mask")
    scene = replace(apply_rings(settings.scene, layout.rings), ignore=masks)
    areas = _update_areas(settings.occupancy, line_shapes)
    sections: dict[str, Any] = {}
    if scene != settings.scene:
        # `apply` rejects a draft that omits `ignore` or `reversed` when they had values.
        sections["scene"] = get_non_default_values(scene) | (
            {"ignore": masks} if settings.scene.ignore else {}
        )
    if lines or settings.lines:
        sections["lines"] = lines
    if zones or settings.zones:
        sections["zones"] = zones
    if areas != settings.occupancy:
        sections["occupancy"] = {
            name: get_non_default_values(area) | {"reversed": area.reversed} for name, area in areas.items()
        }
    return sections


def _build_line(shape: Shape, settings: Settings) -> dict[str, Any]:
    original = settings.lines.get(shape.original_name or "")
    keys = get_non_default_values(original) if original else {}
    keys |= {"points": shape.points, "inside": find_inside_point(shape, original)}
    if original and shape.name != shape.original_name:
        former_names = [name for name in (*original.former_names, shape.original_name) if name != shape.name]
        keys["former_names"] = tuple(former_names[-MAX_FORMER_NAMES:])
    return keys


def _build_zone(shape: Shape, settings: Settings) -> dict[str, Any]:
    original = settings.zones.get(shape.original_name or "")
    return (get_non_default_values(original) if original else {}) | {"points": shape.points}


def _update_areas(areas: Mapping[str, AreaSettings], lines: Sequence[Shape]) -> dict[str, AreaSettings]:
    """Return `areas` with their references updated to `lines`. An area without any line is dropped."""
    line_names = [line.name for line in lines]
    # A line that was removed and drawn again under its name is still meant.
    new_names = {line.name: line.name for line in lines if line.original_name is None}
    new_names |= {line.original_name: line.name for line in lines if line.original_name is not None}

    def update_references(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new_names[name] for name in names if name in new_names)

    updated_areas = {}
    for name, area in areas.items():
        inward_lines = None if area.lines is None else update_references(area.lines)
        updated_area = replace(area, lines=inward_lines, reversed=update_references(area.reversed))
        if updated_area.get_line_signs(line_names):
            updated_areas[name] = updated_area
    return updated_areas
