"""The sites file, and the configuration of one collector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from transom.common.config.decoder import ConfigDecoder
from transom.common.config.scalars import parse_time_of_day
from transom.common.config.section import ConfigValidationError, Name, Section
from transom.common.config.timezone import normalize_timezone
from transom.common.config.yaml_loader import read_document
from transom.server.aggregation.opening_hours import parse_opening_hours
from transom.server.db.site_filter import ALL_SITES, SiteFilter

Label = Annotated[str, Meta(max_length=100)]
Capacity = Annotated[int, Meta(ge=1, le=1_000_000)]


def parse_hour(text: str, key: str = "day_starts") -> int:
    """Return the hour, 0 to 23, of a time of day such as `04:00` or `4 am`.

    Raises:
        ConfigValidationError: `text` is not a time of day on the hour.
    """
    time_of_day = parse_time_of_day(text)
    if time_of_day is None or time_of_day.minute:
        raise ConfigValidationError(f"`{text}` is not a whole hour of the day, such as 04:00", key)
    return time_of_day.hour


class SiteSettings(Section, frozen=True):
    """Stored in the database as JSON, so a new field needs a default."""

    display_name: Annotated[Label | None, Meta(description="The name to show. Default: the site's name.")] = (
        None
    )
    region: Annotated[Label | None, Meta(description="Groups sites in rankings.")] = None
    timezone: Annotated[str | None, Meta(description="Default: the time zone of the site's devices.")] = None
    day_starts: Annotated[str | None, Meta(description="The hour at which a business day starts.")] = None
    opening_hours: Annotated[
        dict[str, str], Meta(description="Time ranges by weekday or date. Default: always open.")
    ] = msgspec.field(default_factory=dict)
    holidays: Annotated[tuple[str, ...], Meta(description="Dates on which the site is closed.")] = ()
    capacity: Annotated[Capacity | None, Meta(description="The number of people allowed inside.")] = None
    occupancy_reset: Annotated[str, Meta(description="The hour at which the site's occupancy is reset.")] = (
        "04:00"
    )
    doors: Annotated[
        dict[Name, tuple[Name, ...]], Meta(description="For each device, the lines that lead outside.")
    ] = msgspec.field(default_factory=dict)
    retired: Annotated[tuple[Name, ...], Meta(description="Devices that were removed permanently.")] = ()

    def __post_init__(self) -> None:
        if self.timezone is not None:
            msgspec.structs.force_setattr(self, "timezone", normalize_timezone(self.timezone))
        if self.day_starts is not None:
            parse_hour(self.day_starts)
        parse_hour(self.occupancy_reset, "occupancy_reset")
        parse_opening_hours(self.opening_hours, self.holidays)
        if self.doors and not any(self.doors.values()):
            raise ConfigValidationError("names no line; list at least one, or remove the key", "doors")


class SitesFile(Section, frozen=True):
    sites: Annotated[dict[Name, SiteSettings], Meta(description="Each site's settings, under its name.")]


def load_sites(path: Path) -> dict[str, SiteSettings]:
    """Return the settings in a sites file by site name.

    Raises:
        SettingsError: The file is invalid. The message gives the line and key.
    """
    return ConfigDecoder(path).decode(read_document(path), SitesFile).sites


@dataclass(frozen=True)
class CollectorConfig:
    site_filter: SiteFilter = ALL_SITES
    sites: dict[str, SiteSettings] | None = None
    """The content of the sites file. None, for no file, leaves the stored settings as they are."""
    day_starts: int = 0
    """The first hour of the business day of a site whose settings give none."""
    keep_tracks_days: float | None = None
    """The retention period of track detail. None selects the default of the database."""
    sites_path: Path | None = None
    """The file from which `sites` is reloaded when it changes."""
