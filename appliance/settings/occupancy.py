"""The `occupancy` section: areas whose occupancy is derived from the lines around them."""

import datetime
from collections.abc import Collection, Mapping
from typing import Annotated

from msgspec import Meta

from transom.appliance.settings.zones import Capacity
from transom.common.config.scalars import format_suggestion, parse_time_of_day
from transom.common.config.section import ConfigValidationError, Section

NO_RESET_VALUES = ("never", "none", "off", "no", "false")


class AreaSettings(Section, frozen=True):
    lines: Annotated[
        tuple[str, ...] | None,
        Meta(description="The lines whose `inside` is this area. Default: all but the `reversed` ones."),
    ] = None
    reversed: Annotated[
        tuple[str, ...], Meta(description="The lines at which an `in` crossing leaves this area.")
    ] = ()
    capacity: Capacity = None
    reset_at: Annotated[
        str,
        Meta(description="The time of day, in `device.timezone`, at which the area is empty; or `never`."),
    ] = "04:00"
    imbalance_percent: Annotated[
        float,
        Meta(
            ge=0, le=100, description="A counting error over this percentage of entries raises `imbalance`."
        ),
    ] = 5

    def __post_init__(self) -> None:
        self.parse_reset_time()

    def parse_reset_time(self) -> datetime.time | None:
        """Return the local time of the daily reset, or None if there is no reset."""
        reset_time = parse_time_of_day(self.reset_at)
        if reset_time is None and self.reset_at.strip().casefold() not in NO_RESET_VALUES:
            raise ConfigValidationError(
                f"`{self.reset_at}` is not a time of day; write it like 04:00 or 22:30, or `never`",
                "reset_at",
            )
        return reset_time

    def get_line_signs(self, all_lines: Collection[str]) -> dict[str, int]:
        """Return the change in occupancy, +1 or -1, for an `in` crossing of each of this area's lines."""
        inward_lines = all_lines if self.lines is None else self.lines
        return dict.fromkeys(inward_lines, 1) | dict.fromkeys(self.reversed, -1)


def check_areas(
    areas: Mapping[str, AreaSettings], line_names: Collection[str], zone_names: Collection[str]
) -> None:
    """Raise `ConfigValidationError` if an area shares a zone's name or has an invalid list of lines."""
    for name, area in areas.items():
        if name in zone_names:
            raise ConfigValidationError(
                "a zone has this name too; rename one, so that their alerts are distinct", "occupancy", name
            )
        if not line_names or not area.get_line_signs(line_names):
            raise ConfigValidationError(
                "occupancy is derived from lines, and this area has none", "occupancy", name
            )
        _check_line_references(name, area, line_names)


def _check_line_references(area_name: str, area: AreaSettings, line_names: Collection[str]) -> None:
    seen_lines = set()
    for key, referenced_lines in (("lines", area.lines or ()), ("reversed", area.reversed)):
        for index, line in enumerate(referenced_lines):
            key_path = ("occupancy", area_name, f"{key}[{index}]")
            if line not in line_names:
                suggestion = format_suggestion(line, line_names)
                raise ConfigValidationError(f"there is no line `{line}`; {suggestion}", *key_path)
            if line in seen_lines:
                raise ConfigValidationError(f"`{line}` is listed twice in this area; keep one", *key_path)
            seen_lines.add(line)
