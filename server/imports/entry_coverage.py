"""The fraction of the time for which entries are known, from measurement, history or a correction."""

from collections.abc import Sequence
from statistics import fmean

from transom.common.units import HOUR_S
from transom.server.aggregation.open_quarters import QUARTER_S
from transom.server.aggregation.site_settings import Site
from transom.server.db.base import Database
from transom.server.imports.applicability import list_open_quarters, read_unobserved_seconds
from transom.server.imports.kinds import Period

MIN_INFERRED_OPENING_S = 6 * HOUR_S
"""At a site without opening hours, entries that span less time are not taken for a whole day."""


class EntryCoverage:
    """Valid for the business days that `imported_periods`, the history and corrections in use, overlap."""

    def __init__(
        self, database: Database, site: Site, imported_periods: Sequence[Period], now_s: float
    ) -> None:
        self._site = site
        self._unobserved_s = read_unobserved_seconds(database, site, imported_periods, now_s)
        for period in imported_periods:
            if period.amounts.entered is not None:
                for quarter in range(period.start_s, period.end_s, QUARTER_S):
                    self._unobserved_s[quarter] = 0

    def compute_open_coverage(self, start_s: int, end_s: int) -> float:
        """Return the covered fraction of the opening hours in the range."""
        return fmean(map(self._get_quarter_coverage, list_open_quarters(self._site, start_s, end_s)))

    def compute_sales_coverage(self, sales: Sequence[Period], start_s: int, end_s: int) -> float:
        """Return the fraction of the transactions within opening hours that are in covered time.

        Without such a transaction, return the coverage of the range from `start_s` to `end_s`.
        """
        transaction_count = 0
        covered_count = 0.0
        for sale in sales:
            is_open = any(map(self._site.is_open, range(sale.start_s, sale.end_s, QUARTER_S)))
            if is_open and sale.amounts.transactions:
                transaction_count += sale.amounts.transactions
                coverage = self._compute_trading_coverage(sale.start_s, sale.end_s)
                covered_count += sale.amounts.transactions * coverage
        if not transaction_count:
            return self._compute_trading_coverage(start_s, end_s)
        return covered_count / transaction_count

    def _compute_trading_coverage(self, start_s: int, end_s: int) -> float:
        """A site without opening hours counts as open from its first to its last covered quarter hour."""
        if not self._site.settings.opening_hours:
            covered = list(filter(self._get_quarter_coverage, range(start_s, end_s, QUARTER_S)))
            if covered and covered[-1] + QUARTER_S - covered[0] >= MIN_INFERRED_OPENING_S:
                return self.compute_open_coverage(covered[0], covered[-1] + QUARTER_S)
        return self.compute_open_coverage(start_s, end_s)

    def _get_quarter_coverage(self, start_s: int) -> float:
        return 1 - self._unobserved_s.get(start_s, QUARTER_S) / QUARTER_S
