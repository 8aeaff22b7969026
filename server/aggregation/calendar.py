"""A site's local hours and business days."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from zoneinfo import ZoneInfo, available_timezones

from transom.common.units import HOUR_S

UTC_ALIASES = frozenset({"UTC", "UCT", "Universal", "Zulu", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich"})
"""Each also exists with the prefix `Etc/`."""

_get_known_timezones = cache(available_timezones)


@dataclass(frozen=True)
class Calendar:
    """Identifies a local hour by its start in Unix seconds, so daylight saving loses or repeats none."""

    timezone: str = "UTC"
    day_starts: int = 0
    """The local hour, 0 to 23, at which a business day starts."""

    @cached_property
    def _zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def _hour_offset_s(self) -> int:
        """Seconds from the start of a UTC hour to the start of a local hour: 1800 in India."""
        now = datetime.now(self._zone)
        standard_offset = (now.utcoffset() or timedelta()) - (now.dst() or timedelta())
        return -int(standard_offset.total_seconds()) % HOUR_S

    def get_hour_start(self, utc_s: float) -> int:
        """Return the start of the local hour that contains `utc_s`."""
        return int((utc_s - self._hour_offset_s) // HOUR_S) * HOUR_S + self._hour_offset_s

    def to_local_time(self, utc_s: float) -> datetime:
        return datetime.fromtimestamp(utc_s, self._zone)

    def get_business_day(self, utc_s: float) -> date:
        return (self.to_local_time(utc_s) - timedelta(hours=self.day_starts)).date()

    def get_day_start(self, day: date) -> int:
        """Return the first hour of a business day. If daylight saving skips `day_starts`, it is the next."""
        hour = self.get_hour_start(datetime.combine(day, time(self.day_starts), self._zone).timestamp())
        return hour if self.get_business_day(hour) >= day else hour + HOUR_S


def is_local_timezone(name: str) -> bool:
    """Return whether `name` is a known time zone other than UTC, the default of a new system."""
    return name.removeprefix("Etc/") not in UTC_ALIASES and name in _get_known_timezones()


def get_utc_hours(start_s: float, duration_s: int) -> range:
    """Return the starts of the UTC hours that a time span touches, including the hour of its end."""
    first_hour = int(start_s // HOUR_S) * HOUR_S
    last_hour = int((start_s + duration_s) // HOUR_S) * HOUR_S
    return range(first_hour, last_hour + 1, HOUR_S)
