"""Finds likely mistakes and omissions in the site settings.

They are warnings, because a device can be installed later and every line can really be a door.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from itertools import combinations

from transom.common.config.scalars import format_suggestion
from transom.server.aggregation.calendar import is_local_timezone
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.base import Database
from transom.server.db.queries.sites import (
    AUTO_ROLE,
    DOOR_ROLE,
    DeviceRow,
    LineRow,
    ReportedTimezoneRow,
    get_devices,
    get_lines,
    get_reported_timezones,
)
from transom.server.db.site_filter import SiteFilter

LinesByDevice = dict[str, list[LineRow]]


def find_site_warnings(database: Database, site_filter: SiteFilter) -> Iterator[str]:
    """Yield one sentence for each doubtful setting of these sites."""
    sites = {site.name: site for site in read_sites(database, site_filter)}
    devices = get_devices(database, site_filter)
    lines_by_site = _group_lines(devices, get_lines(database, [device.id for device in devices]))
    configured_names = [site.name for site in sites.values() if site.is_configured]
    yield from _find_unseen_names("site", configured_names, lines_by_site)
    for name in sorted(sites.keys() & lines_by_site.keys()):
        for warning in _check_doors(sites[name].settings, lines_by_site[name]):
            yield f"{name}: {warning}"
    for reported in get_reported_timezones(database, site_filter):
        if reported.site in sites:
            yield from _check_timezone(sites[reported.site], reported)


def has_undeclared_doors(lines: Iterable[LineRow]) -> bool:
    """Return whether a site has simultaneous lines that count as doors only because none is listed."""
    auto_lines = [line for line in lines if line.role == AUTO_ROLE]
    return any(_are_simultaneous(first, second) for first, second in combinations(auto_lines, 2))


def _are_simultaneous(first: LineRow, second: LineRow) -> bool:
    """One shared hour is not enough if a line ends in it and the other begins: that is a rename."""
    if first.first_hour == second.first_hour:
        return True
    return max(first.first_hour, second.first_hour) < min(first.last_hour, second.last_hour)


def _group_lines(devices: list[DeviceRow], lines: list[LineRow]) -> dict[str, LinesByDevice]:
    lines_by_device_id: dict[int, list[LineRow]] = defaultdict(list)
    for line in lines:
        lines_by_device_id[line.device_id].append(line)
    lines_by_site: dict[str, LinesByDevice] = defaultdict(dict)
    for device in devices:
        lines_by_site[device.site][device.name] = lines_by_device_id[device.id]
    return lines_by_site


def _check_doors(settings: SiteSettings, lines_by_device: LinesByDevice) -> Iterator[str]:
    yield from _find_unseen_names(
        "device", dict.fromkeys([*settings.doors, *settings.retired]), lines_by_device
    )
    if not settings.doors:
        if has_undeclared_doors(line for lines in lines_by_device.values() for line in lines):
            yield (
                "it has several lines and no `doors`; list the lines that lead outside, "
                "or indoor lines can add visits"
            )
        return
    for device, lines in sorted(lines_by_device.items()):
        names = [line.line for line in lines]
        for door in sorted(set(settings.doors.get(device, ())) - set(names)) if names else ():
            yield f"{device} has no line `{door}`, so it adds no visits; {format_suggestion(door, names)}"
        for line in lines:
            if line.role == AUTO_ROLE:
                yield (
                    f"{device} is retired and not in `doors`, so its visits stay; "
                    f"list `{device}: []` to remove them"
                )
            elif (
                line.role == DOOR_ROLE
                and device in settings.doors
                and line.line not in settings.doors[device]
            ):
                yield f"{device}: `{line.line}` counts as a door, because it is another name of a listed door"


def _check_timezone(site: Site, reported: ReportedTimezoneRow) -> Iterator[str]:
    timezone = site.calendar.timezone
    if not site.settings.timezone and is_local_timezone(timezone) and reported.timezone != timezone:
        yield (
            f"{site.name}: {reported.device} has the time zone {reported.timezone!r}, but the site keeps "
            f"{timezone}; correct the device, or set the site's `timezone`"
        )


def _find_unseen_names(
    noun: str, listed_names: Collection[str], seen_names: Collection[str]
) -> Iterator[str]:
    candidates = {name.casefold(): name for name in seen_names if name not in listed_names}
    for name in listed_names:
        if name not in seen_names:
            matches = get_close_matches(name.casefold(), candidates, n=1)
            suggestion = f"; did you mean `{candidates[matches[0]]}`?" if matches else ""
            yield f"no {noun} `{name}` has connected{suggestion}"
