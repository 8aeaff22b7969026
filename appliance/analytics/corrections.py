"""Validation of a manual occupancy correction, which arrives through the control socket."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from transom.appliance.settings.zones import MAX_PERSON_COUNT
from transom.common.config.scalars import format_suggestion
from transom.common.errors import TransomError


class OccupancyCorrection(NamedTuple):
    """A request to set the occupancy of an area."""

    area_name: str
    person_count: int


def parse_correction(arguments: Mapping[str, object], area_names: Sequence[str]) -> OccupancyCorrection:
    """Return the correction in `arguments`: `count`, and `area` unless there is only one area.

    Raises:
        TransomError: If `count` is out of range, or `area` does not identify one of `area_names`.
    """
    count = arguments.get("count")
    if type(count) is not int or not 0 <= count <= MAX_PERSON_COUNT:
        raise TransomError(f"count must be a whole number from 0 to {MAX_PERSON_COUNT}, got {count!r}")
    if not area_names:
        raise TransomError(
            "the running settings have no `occupancy`; add one, such as `occupancy: {shop: {}}`"
        )
    requested_area = arguments.get("area")
    if requested_area is None and len(area_names) > 1:
        raise TransomError(f"area is required when there are several; give one of {', '.join(area_names)}")
    area_name = area_names[0] if requested_area is None else str(requested_area)
    if area_name not in area_names:
        raise TransomError(f"there is no area `{area_name}`; {format_suggestion(area_name, area_names)}")
    return OccupancyCorrection(area_name, count)
