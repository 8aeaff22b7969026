"""Sites, their devices and their doors."""

from collections.abc import Iterable
from typing import NamedTuple

from transom.server.db.base import Database, format_integers
from transom.server.db.site_filter import ALL_SITES, SiteFilter

DOOR_ROLE = "door"
INDOOR_ROLE = "indoor"
AUTO_ROLE = "auto"
"""The sites file does not decide. The line is a door in each hour in which it is not behind another line."""


class SiteRow(NamedTuple):
    id: int
    name: str
    timezone: str
    day_starts: int
    """The local hour at which the business day starts."""


class DeviceRow(NamedTuple):
    id: int
    site_id: int
    site: str
    name: str
    is_retired: bool
    timezone: str | None
    """The time zone that the device contributes to its site. A replacement device does not change it."""


class DoorRow(NamedTuple):
    """A line that the sites file lists as a door."""

    site_id: int
    device: str
    line: str


class LineRow(NamedTuple):
    """A row of the table `lines`. The field names are the column names."""

    device_id: int
    line: str
    first_hour: int
    last_hour: int
    role: str


class ReportedTimezoneRow(NamedTuple):
    site: str
    device: str
    timezone: str


def get_sites(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[SiteRow]:
    """Return the sites, sorted by name."""
    sql = f"SELECT id, name, timezone, day_starts FROM sites WHERE {site_filter.format_condition('name')}"
    return sorted(database.fetch_rows(SiteRow, sql, *site_filter.names), key=lambda site: site.name)


def get_site_revisions(database: Database, site_ids: Iterable[int]) -> dict[int, float]:
    """Return a number that changes with the site's door counts, for those sites that have had any."""
    sql = f"SELECT id, revision FROM sites WHERE id IN {format_integers(site_ids)} AND revision IS NOT NULL"
    return dict(database.fetch_all(sql))


def renew_site_revisions(database: Database, site_ids: Iterable[int]) -> None:
    """The number is random, so that no restored or other database repeats it. The sites must be locked."""
    database.execute(f"UPDATE sites SET revision = random() WHERE id IN {format_integers(site_ids)}")


def get_devices(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[DeviceRow]:
    """Return the devices in the order in which they first connected."""
    return _fetch_devices(database, site_filter.format_condition(), *site_filter.names)


def get_devices_by_id(database: Database, device_ids: Iterable[int]) -> list[DeviceRow]:
    return _fetch_devices(database, f"device_id IN {format_integers(device_ids)}")


def get_lines(database: Database, device_ids: Iterable[int]) -> list[LineRow]:
    """Return every line that these devices have had, sorted."""
    sql = f"SELECT {', '.join(LineRow._fields)} FROM lines WHERE device_id IN {format_integers(device_ids)}"
    return sorted(database.fetch_rows(LineRow, sql))


def get_reported_timezones(
    database: Database, site_filter: SiteFilter = ALL_SITES
) -> list[ReportedTimezoneRow]:
    """Return the time zone in the last `state` message of each device that is not retired."""
    sql = f"""SELECT site, device, COALESCE({database.dialect.json_field("state", "timezone")}, 'UTC')
        FROM fleet JOIN latest USING (device_id)
        WHERE state IS NOT NULL AND retired = 0 AND {site_filter.format_condition()}"""
    return sorted(database.fetch_rows(ReportedTimezoneRow, sql, *site_filter.names))


def get_listed_doors(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[DoorRow]:
    """Return the doors of the sites file, sorted."""
    sql = f"""SELECT site_id, device, line FROM doors JOIN sites ON sites.id = site_id
        WHERE {site_filter.format_condition("name")}"""
    return sorted(database.fetch_rows(DoorRow, sql, *site_filter.names))


def _fetch_devices(database: Database, condition: str, *parameters: object) -> list[DeviceRow]:
    sql = f"""SELECT device_id, site_id, site, device, retired, timezone
        FROM fleet LEFT JOIN latest USING (device_id) WHERE {condition} ORDER BY device_id"""
    rows = database.fetch_rows(DeviceRow, sql, *parameters)
    return [row._replace(is_retired=bool(row.is_retired)) for row in rows]
