"""Maps imported periods to the buckets of a count query."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from transom.server.aggregation.site_settings import Site
from transom.server.db.base import Database
from transom.server.imports.applicability import select_unmeasured_history, spread_corrections
from transom.server.imports.kinds import Amounts, ImportKind, Period, add_amounts
from transom.server.imports.records import read_periods

MAX_DURATION_RATIO = 1.1
"""Of a period to its bucket. A day can have 23 to 25 hours."""


class Buckets:
    """Consecutive time ranges of one site, limited to the business days from `first_day` to `last_day`."""

    def __init__(self, site: Site, starts: Sequence[datetime], first_day: date, last_day: date) -> None:
        self._site = site
        self._starts_s = [int(start.timestamp()) for start in starts]
        self._start_s = site.calendar.get_day_start(first_day)
        self._end_s = site.calendar.get_day_start(last_day + timedelta(days=1))

    def find_index(self, time_s: float) -> int:
        return bisect_right(self._starts_s, time_s) - 1

    def get_bounds(self, index: int) -> tuple[int, int]:
        """Return the start and the end of a bucket."""
        is_last = index == len(self._starts_s) - 1
        return self._starts_s[index], self._end_s if is_last else self._starts_s[index + 1]

    def read_periods(self, database: Database, kind: ImportKind, now_s: float) -> list[Period]:
        """Return the periods that apply. Corrections are split into quarter hours."""
        periods = read_periods(database, kind, self._site, self._start_s, self._end_s)
        if kind == "history":
            periods = select_unmeasured_history(database, self._site, periods)
        elif kind == "corrections":
            periods = spread_corrections(database, self._site, periods, now_s)
        return [period for period in periods if self._start_s <= period.middle_s < self._end_s]

    def fits_bucket(self, period: Period) -> bool:
        start_s, end_s = self.get_bounds(self.find_index(period.middle_s))
        return period.end_s - period.start_s <= MAX_DURATION_RATIO * (end_s - start_s)

    def sum_periods(self, periods: Iterable[Period]) -> list[Amounts]:
        """Return the total of each bucket. A period that is longer than its bucket is left out."""
        totals = [Amounts()] * len(self._starts_s)
        for period in filter(self.fits_bucket, periods):
            index = self.find_index(period.middle_s)
            totals[index] = add_amounts(totals[index], period.amounts)
        return totals
