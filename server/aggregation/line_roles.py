"""Decides from the site settings which lines are doors."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from transom.common.units import HOUR_S
from transom.server.aggregation.site_settings import Site
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.base import Database
from transom.server.db.queries.counts import get_reporting_span
from transom.server.db.queries.sites import AUTO_ROLE, DOOR_ROLE, INDOOR_ROLE, DeviceRow, LineRow, get_lines


def find_role_changes(
    database: Database, sites: Mapping[int, Site], devices: Sequence[DeviceRow]
) -> list[LineRow]:
    """Return the lines of `devices` whose stored role is out of date, with their new role."""
    lines_by_device: dict[int, list[LineRow]] = defaultdict(list)
    for line in get_lines(database, [device.id for device in devices]):
        lines_by_device[line.device_id].append(line)
    changes = []
    for device in devices:
        lines = lines_by_device[device.id]
        roles = _assign_roles(database, sites[device.site_id].settings, device, lines)
        changes += [line._replace(role=roles[line.line]) for line in lines if line.role != roles[line.line]]
    return changes


def save_line_roles(database: Database, lines: Sequence[LineRow]) -> None:
    for line in lines:
        sql = "UPDATE lines SET role = ? WHERE device_id = ? AND line = ?"
        database.execute(sql, line.role, line.device_id, line.line)


def find_renames(lines: Sequence[LineRow], reported_until_s: float) -> Iterator[tuple[str, str]]:
    """Yield the old and the new name wherever exactly one line of a device ended and exactly one began.

    Args:
        lines: All lines of the device.
        reported_until_s: The end of its last interval count. A line has ended if it lacks that hour.
    """
    ended_lines = [line for line in lines if line.last_hour + HOUR_S < reported_until_s]
    pairs = [(old, new) for old in ended_lines for new in lines if _is_successor(old, new, lines)]
    for old, new in pairs:
        if sum(other_old == old or other_new == new for other_old, other_new in pairs) == 1:
            yield old.line, new.line


def _is_successor(old: LineRow, new: LineRow, lines: Sequence[LineRow]) -> bool:
    is_later = old.first_hour < new.first_hour and old.last_hour < new.last_hour
    if not is_later or new.first_hour < old.last_hour:
        return False
    is_immediate = new.first_hour - old.last_hour <= HOUR_S
    has_line_in_between = any(
        other.first_hour < new.first_hour and other.last_hour > old.last_hour for other in lines
    )
    return is_immediate or not has_line_in_between


def _assign_roles(
    database: Database, settings: SiteSettings, device: DeviceRow, lines: Sequence[LineRow]
) -> dict[str, str]:
    if device.name in settings.retired and device.name not in settings.doors:
        return {line.line: line.role for line in lines}  # Retiring a device must not change its history.
    if not settings.doors:
        return {line.line: AUTO_ROLE for line in lines}
    doors = set(settings.doors.get(device.name, ()))
    if doors and any(line.line not in doors for line in lines):
        doors = _add_other_names(database, device, lines, doors)
    return {line.line: DOOR_ROLE if line.line in doors else INDOOR_ROLE for line in lines}


def _add_other_names(
    database: Database, device: DeviceRow, lines: Sequence[LineRow], doors: Collection[str]
) -> set[str]:
    """Return `doors` with the former and later names of each, so that a renamed door keeps its history."""
    names = set(doors)
    last_start_hour = max(line.first_hour for line in lines)
    if all(line.last_hour > last_start_hour for line in lines):
        return names  # No line ended before another began.
    renames = list(find_renames(lines, get_reporting_span(database, device.id).last_s or 0))
    for _ in renames:
        names.update(name for rename in renames if not names.isdisjoint(rename) for name in rename)
    return names
