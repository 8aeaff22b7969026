"""The alerts file: the grace period, the destinations and the schedule of the weekly report."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from transom.common.config.decoder import ConfigDecoder
from transom.common.config.scalars import parse_time_of_day
from transom.common.config.section import ConfigValidationError, Name, Section
from transom.common.config.yaml_loader import read_document
from transom.common.errors import SettingsError
from transom.common.units import DAY_S
from transom.server.alerts.destinations import Destination, create_destinations
from transom.server.db.site_filter import SiteFilter

URL_PART_PATTERN = re.compile(r"\S*(://|@)\S*")
"""The decoder quotes a misplaced value or key, which can be a URL, or the part of one after a comma."""

FeedName = Literal["alerts", "weekly_report"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class DestinationSettings(Section, frozen=True):
    url: Annotated[str, Meta(description="An Apprise URL, for example of an SMTP server or a webhook.")]
    sites: Annotated[tuple[Name, ...] | None, Meta(description="Default: all sites.")] = None
    send: Annotated[tuple[FeedName, ...], Meta(min_length=1, description="What it receives.")] = ("alerts",)

    def __post_init__(self) -> None:
        if self.sites == ():
            raise ConfigValidationError("is empty; list at least one site, or remove the key", "sites")
        self.create_destinations("")

    def create_destinations(self, name: str) -> list[Destination]:
        return create_destinations(name, self.url, SiteFilter(self.sites or ()))


class WeeklyReportSettings(Section, frozen=True):
    day: Annotated[Weekday, Meta(description="The day on which the previous week is reported.")] = "monday"
    time: Annotated[str, Meta(description="The time of day, in the sites' time zones.")] = "07:00"

    def __post_init__(self) -> None:
        self.parse_time()

    @property
    def days_after_monday(self) -> int:
        return get_args(Weekday).index(self.day)

    def parse_time(self) -> datetime.time:
        time_of_day = parse_time_of_day(self.time)
        if time_of_day is None:
            raise ConfigValidationError(f"`{self.time}` is not a time of day; write it like 07:00", "time")
        return time_of_day


class AlertSettings(Section, frozen=True):
    grace_s: Annotated[
        float, Meta(ge=1, le=DAY_S, description="How long a condition must last to raise an alert.")
    ] = 120
    destinations: Annotated[
        dict[Name, DestinationSettings], Meta(description="Each destination, under a name of your choice.")
    ] = msgspec.field(default_factory=dict)
    weekly_report: Annotated[WeeklyReportSettings, Meta(description="The schedule.")] = WeeklyReportSettings()

    def create_destinations(self, feed: FeedName | None = None) -> list[Destination]:
        """Return the destinations that receive `feed`, or all of them."""
        return [
            destination
            for name, settings in self.destinations.items()
            if feed is None or feed in settings.send
            for destination in settings.create_destinations(name)
        ]


def load_alert_settings(path: Path) -> AlertSettings:
    """Return the settings in an alerts file.

    Raises:
        SettingsError: The file is invalid. The message gives the line and key, and never a URL.
    """
    try:
        return ConfigDecoder(path).decode(read_document(path), AlertSettings)
    except SettingsError as error:
        lines = [
            URL_PART_PATTERN.sub("[URL]", line.removeprefix(str(path))) for line in str(error).split("\n")
        ]
        raise SettingsError("\n".join(f"{path}{line}" for line in lines)) from None
