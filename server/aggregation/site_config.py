"""Applies site settings to the tables that the views read: calendars, doors and retired devices."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from transom.server.aggregation.calendar import Calendar, is_local_timezone
from transom.server.aggregation.line_roles import find_role_changes, save_line_roles
from transom.server.aggregation.site_hours import change_calendar, invalidate_site_days, refresh_door_coverage
from transom.server.aggregation.site_settings import (
    Site,
    find_file_changes,
    import_file_settings,
    read_sites,
    write_site_settings,
)
from transom.server.aggregation.sites import CollectorConfig, SiteSettings, parse_hour
from transom.server.db.base import Database
from transom.server.db.queries.imports import get_import_sites
from transom.server.db.queries.sites import DeviceRow, DoorRow, LineRow, get_devices, get_listed_doors
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _SiteUpdate:
    """What the settings of `site` require. A field is None or empty if the stored state is up to date."""

    site: Site
    calendar: Calendar | None
    doors: set[DoorRow] | None
    toggled_devices: list[DeviceRow]
    role_changes: list[LineRow]
    is_obsolete: bool
    """The site has no settings, devices or imports."""

    @property
    def is_needed(self) -> bool:
        has_changes = self.calendar or self.toggled_devices or self.role_changes or self.is_obsolete
        return bool(has_changes) or self.doors is not None


def save_site_settings(database: Database, site_name: str, settings: SiteSettings) -> None:
    """Store `settings` and apply them to the site's whole history. Call it in a write transaction.

    Raises:
        TransomError: The site is new, and `site_name` is not valid in an MQTT topic.
    """
    write_site_settings(database, site_name, settings)
    _update_locked_site(database, site_name, default_day_starts=None)


def apply_sites_file(database: Database, config: CollectorConfig) -> None:
    """Import and apply what has changed in `config.sites`, in one transaction for each site."""
    if config.sites is not None:
        for name, settings in find_file_changes(database, config.sites, config.site_filter).items():
            with write_transaction(database):
                import_file_settings(database, name, settings)
                _update_locked_site(database, name, default_day_starts=None)


def apply_site_config(database: Database, config: CollectorConfig) -> None:
    """Apply the sites file, the default start of the day, and what the devices have newly reported."""
    apply_sites_file(database, config)
    for update in _plan_updates(database, config.site_filter, config.day_starts):
        if update.is_needed:
            with write_transaction(database):
                database.lock_sites([update.site.id])
                _update_locked_site(database, update.site.name, config.day_starts)


def _update_locked_site(database: Database, name: str, default_day_starts: int | None) -> None:
    for update in _plan_updates(database, SiteFilter((name,)), default_day_starts):
        if update.is_needed:
            _apply_update(database, update)


def _plan_updates(
    database: Database, site_filter: SiteFilter, default_day_starts: int | None
) -> list[_SiteUpdate]:
    """With `default_day_starts` None, a site whose settings give no `day_starts` keeps its current one."""
    sites = {site.id: site for site in read_sites(database, site_filter)}
    devices = {device.id: device for device in get_devices(database, site_filter) if device.site_id in sites}
    devices_by_site: dict[int, list[DeviceRow]] = defaultdict(list)
    for device in devices.values():
        devices_by_site[device.site_id].append(device)
    doors_by_site: dict[int, set[DoorRow]] = defaultdict(set)
    for door in get_listed_doors(database, site_filter):
        doors_by_site[door.site_id].add(door)
    role_changes_by_site: dict[int, list[LineRow]] = defaultdict(list)
    for line in find_role_changes(database, sites, list(devices.values())):
        role_changes_by_site[devices[line.device_id].site_id].append(line)
    updates = []
    for site in sites.values():
        site_devices = devices_by_site[site.id]
        calendar = _select_calendar(site, site_devices, default_day_starts)
        doors = _build_door_rows(site, site_devices)
        retired_names = site.settings.retired
        update = _SiteUpdate(
            site=site,
            calendar=None if calendar == site.calendar else calendar,
            doors=None if doors == doors_by_site[site.id] else doors,
            toggled_devices=[
                device for device in site_devices if device.is_retired != (device.name in retired_names)
            ],
            role_changes=role_changes_by_site[site.id],
            is_obsolete=not site.is_configured
            and not site_devices
            and not get_import_sites(database, [site.id]),
        )
        updates.append(update)
    return updates


def _apply_update(database: Database, update: _SiteUpdate) -> None:
    site = update.site
    if update.doors is not None:
        database.execute("DELETE FROM doors WHERE site_id = ?", site.id)
        database.insert_rows("doors", DoorRow._fields, sorted(update.doors))
    if update.is_obsolete:
        database.execute("DELETE FROM sites WHERE id = ?", site.id)
        return
    if update.calendar:
        change_calendar(database, site.id, update.calendar)
        calendar = update.calendar
        log.info(
            "site %r now uses %s, with days from %02d:00", site.name, calendar.timezone, calendar.day_starts
        )
    for device in update.toggled_devices:
        database.execute("UPDATE devices SET retired = ? WHERE id = ?", int(not device.is_retired), device.id)
    save_line_roles(database, update.role_changes)
    refresh_door_coverage(database, [site.id])
    invalidate_site_days(database, [site.id])


def _build_door_rows(site: Site, devices: Sequence[DeviceRow]) -> set[DoorRow]:
    """A retired device that the database does not know is left out, because it is not expected."""
    absent_devices = set(site.settings.retired) - {device.name for device in devices}
    return {
        DoorRow(site.id, device, line)
        for device, lines in site.settings.doors.items()
        if device not in absent_devices
        for line in lines
    }


def _select_calendar(site: Site, devices: Sequence[DeviceRow], default_day_starts: int | None) -> Calendar:
    settings = site.settings
    if settings.day_starts is not None:
        day_starts = parse_hour(settings.day_starts)
    else:
        day_starts = site.calendar.day_starts if default_day_starts is None else default_day_starts
    return Calendar(settings.timezone or _select_device_timezone(site, devices), day_starts)


def _select_device_timezone(site: Site, devices: Sequence[DeviceRow]) -> str:
    """Keep the site's time zone while any device has it. Otherwise use the first device's that has one."""
    timezones = [
        device.timezone for device in devices if device.timezone and is_local_timezone(device.timezone)
    ]
    if site.calendar.timezone in timezones:
        return site.calendar.timezone
    return timezones[0] if timezones else "UTC"
