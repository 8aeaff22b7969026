"""Reads and writes the site settings in the database, which is their only source of truth."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import yaml

from transom.common.config.decoder import ConfigDecoder
from transom.common.config.section import ConfigValidationError, Name
from transom.common.errors import SettingsError, TransomError
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.opening_hours import OpeningHours, parse_opening_hours
from transom.server.aggregation.site_hours import invalidate_site_days
from transom.server.aggregation.sites import SiteSettings
from transom.server.db.base import Database
from transom.server.db.site_filter import ALL_SITES, SiteFilter

SETTINGS_CACHE_SIZE = 8192
REQUEST_PATH = Path("settings")
SOURCE_LOCATION_PATTERN = re.compile(rf"^{REQUEST_PATH}:\d+: ", re.MULTILINE)


@dataclass(frozen=True)
class Site:
    id: int
    name: str
    calendar: Calendar
    settings: SiteSettings
    opening_hours: OpeningHours
    is_configured: bool
    """Whether the sites file or an admin has given settings, even empty ones."""

    @property
    def display_name(self) -> str:
        return self.settings.display_name or self.name

    def is_open(self, utc_s: float) -> bool:
        return self.get_open_since(utc_s) is not None

    def get_open_since(self, utc_s: float) -> float | None:
        """Return the Unix time at which the site opened, or None if it is closed.

        For a site that has been open for longer, it is the start of the previous calendar day.
        """
        opening_time = self.opening_hours.find_opening_time(self.calendar.to_local_time(utc_s))
        return opening_time.timestamp() if opening_time else None


def read_sites(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[Site]:
    """Return the sites, sorted by name, including those that have never connected."""
    sql = f"""SELECT id, name, timezone, day_starts, settings FROM sites
        WHERE {site_filter.format_condition("name")}"""
    sites = database.fetch_rows(_build_site, sql, *site_filter.names)
    return sorted(sites, key=lambda site: site.name)


def read_site(database: Database, name: str) -> Site:
    """Return one site, or raise `TransomError` if it is unknown."""
    sites = read_sites(database, SiteFilter((name,)))
    if not sites:
        raise TransomError(f"there is no site {name!r}")
    return sites[0]


def parse_site_settings(fields: dict[str, Any]) -> SiteSettings:
    """Validate settings from JSON by the rules of the sites file.

    Raises:
        SettingsError: The message names each invalid key.
    """
    try:
        msgspec.json.encode(fields)
        [document] = yaml.compose_all(yaml.safe_dump(fields, sort_keys=False), yaml.SafeLoader)
    except (UnicodeEncodeError, RecursionError) as error:
        raise SettingsError(f"the settings are not valid text, or are nested too deeply: {error}") from None
    try:
        return ConfigDecoder(REQUEST_PATH).decode(document, SiteSettings)
    except SettingsError as error:
        raise SettingsError(SOURCE_LOCATION_PATTERN.sub("", str(error))) from None


def write_site_settings(database: Database, site_name: str, settings: SiteSettings) -> None:
    """Store `settings` and lock the site. `site_config.save_site_settings` also applies them."""
    site_id = _lock_or_create_site(database, site_name)
    database.execute(
        "UPDATE sites SET settings = ? WHERE id = ?", _encode_fields(_get_fields(settings)), site_id
    )
    invalidate_site_days(database, [site_id])


def find_file_changes(
    database: Database, file_sites: dict[str, SiteSettings], site_filter: SiteFilter
) -> dict[str, SiteSettings | None]:
    """Return each site whose entry in the sites file changed since its last import. None means removed."""
    sql = f"SELECT name, file_settings FROM sites WHERE {site_filter.format_condition('name')}"
    imported = {
        name: _decode_settings(text)[0] for name, text in database.fetch_all(sql, *site_filter.names) if text
    }
    return {
        name: file_sites.get(name)
        for name in sorted(file_sites.keys() | imported.keys())
        if site_filter.includes_site(name) and file_sites.get(name) != imported.get(name)
    }


def import_file_settings(database: Database, site_name: str, file_settings: SiteSettings | None) -> None:
    """Store the keys that have changed in the sites file. Other keys keep the value that an admin saved."""
    site_id = _lock_or_create_site(database, site_name)
    [texts] = database.fetch_all("SELECT settings, file_settings FROM sites WHERE id = ?", site_id)
    fields, old_file_fields = (_get_fields(_decode_settings(text or "{}")[0]) for text in texts)
    file_fields = _get_fields(file_settings or SiteSettings())
    changed_keys = {key for key, value in file_fields.items() if value != old_file_fields[key]}
    # These keys are validated together, so they must come from one source.
    if changed_keys & {"opening_hours", "holidays"} and not _are_hours_valid(
        fields, file_fields, changed_keys
    ):
        changed_keys |= {"opening_hours", "holidays"}
    fields |= {key: file_fields[key] for key in changed_keys}
    is_configured = file_settings is not None or fields != file_fields
    database.execute(
        "UPDATE sites SET settings = ?, file_settings = ? WHERE id = ?",
        _encode_fields(fields) if is_configured else None,
        None if file_settings is None else _encode_fields(file_fields),
        site_id,
    )
    invalidate_site_days(database, [site_id])


def _are_hours_valid(fields: dict[str, Any], file_fields: dict[str, Any], changed_keys: set[str]) -> bool:
    merged = fields | {key: file_fields[key] for key in changed_keys}
    try:
        parse_opening_hours(merged["opening_hours"], merged["holidays"])
    except ConfigValidationError:
        return False
    return True


def _lock_or_create_site(database: Database, name: str) -> int:
    sql = "SELECT id FROM sites WHERE name = ?"
    if database.fetch_value(sql, name) is None:
        try:
            msgspec.convert(name, Name)
        except msgspec.ValidationError:
            raise TransomError(
                f"{name!r} is not a valid site name; use the `device.site` of its devices"
            ) from None
        database.insert_rows("sites", ("name",), [(name,)])
    site_id: int = database.fetch_value(sql, name)
    database.lock_sites([site_id])
    return site_id


def _get_fields(settings: SiteSettings) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(settings)
    return fields


def _encode_fields(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode()


@lru_cache(SETTINGS_CACHE_SIZE)
def _build_site(site_id: int, name: str, timezone: str, day_starts: int, settings_json: str | None) -> Site:
    settings, opening_hours = _decode_settings(settings_json or "{}")
    calendar = _get_calendar(timezone, day_starts)
    return Site(site_id, name, calendar, settings, opening_hours, is_configured=bool(settings_json))


@lru_cache(SETTINGS_CACHE_SIZE)
def _decode_settings(text: str) -> tuple[SiteSettings, OpeningHours]:
    settings = msgspec.json.decode(text, type=SiteSettings)
    return settings, parse_opening_hours(settings.opening_hours, settings.holidays)


_get_calendar = lru_cache(SETTINGS_CACHE_SIZE)(Calendar)
