"""The shops of the simulated chain, their opening hours and their outages."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from transom.common.units import HOUR_S

HISTORY_DAYS = 14
OPENING_HOUR = 9
CLOSING_HOUR = 20
START_HOUR = 15
"""The chain's local hour when the demo starts."""
CURRENT_OUTAGE_AGE_S = 2 * HOUR_S
PAST_OUTAGE_AGE_DAYS = 3
PAST_OUTAGE_HOURS = range(11, 15)


class Shop(NamedTuple):
    site: str
    display_name: str
    region: str
    daily_visits: int
    weekly_growth: float
    conversion: float
    capacity: int
    devices: tuple[str, ...]


class Outage(NamedTuple):
    site: str
    device: str
    start_s: float
    end_s: float


SHOPS = (
    Shop("high-street", "High Street", "City", 520, 0.14, 0.31, 45, ("front", "side")),
    Shop("station", "Central Station", "City", 410, 0.09, 0.42, 35, ("front", "platform")),
    Shop("riverside", "Riverside Mall", "North", 330, 0.05, 0.24, 40, ("front", "car-park")),
    Shop("old-town", "Old Town", "North", 190, -0.09, 0.28, 20, ("front",)),
    Shop("harbour", "Harbour", "Coast", 240, 0.12, 0.22, 25, ("front",)),
    Shop("promenade", "Promenade", "Coast", 140, -0.04, 0.35, 15, ("front",)),
)


def _find_zone(time_s: float) -> ZoneInfo:
    """Return the first time zone in which `time_s` falls into `START_HOUR`. Those in Etc cover every hour."""
    zones = map(ZoneInfo, sorted(available_timezones()))
    return next(zone for zone in zones if datetime.fromtimestamp(time_s, zone).hour == START_HOUR)


class Chain:
    """The chain's calendar. Its time zone is chosen so that the shops are open at `start_s` (Unix time)."""

    def __init__(self, start_s: float) -> None:
        self.zone = _find_zone(start_s)
        self.start_s = start_s
        self.today = datetime.fromtimestamp(start_s, self.zone).date()
        self.first_day = self.today - timedelta(days=HISTORY_DAYS)
        self.past_outage_day = self.today - timedelta(days=PAST_OUTAGE_AGE_DAYS)
        self.past_outage = Outage(
            "harbour",
            "front",
            self.get_hour_start(self.past_outage_day, PAST_OUTAGE_HOURS.start),
            self.get_hour_start(self.past_outage_day, PAST_OUTAGE_HOURS.stop),
        )
        self.current_outage = Outage("riverside", "car-park", start_s - CURRENT_OUTAGE_AGE_S, float("inf"))

    def get_hour_start(self, day: date, hour: int) -> int:
        """Return the Unix time of the local `hour` of `day`."""
        return int(datetime.combine(day, time(hour), self.zone).timestamp())

    def is_down(self, site: str, device: str, time_s: float) -> bool:
        return any(
            (outage.site, outage.device) == (site, device) and outage.start_s < time_s <= outage.end_s
            for outage in (self.past_outage, self.current_outage)
        )
