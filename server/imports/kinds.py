"""The options of an import, and the unit in which imported values are stored."""

from typing import Literal, NamedTuple

from transom.server.reports.known_values import sum_known

ImportKind = Literal["transactions", "history", "corrections"]
DateOrder = Literal["dmy", "mdy"]

REVENUE_SCALE = 1000
"""Revenue is stored as an integer, in thousandths of the currency unit."""


class Amounts(NamedTuple):
    """None means that the file does not give the value."""

    entered: int | None = None
    exited: int | None = None
    transactions: int | None = None
    scaled_revenue: int | None = None

    @property
    def revenue(self) -> float | None:
        return None if self.scaled_revenue is None else self.scaled_revenue / REVENUE_SCALE


class Period(NamedTuple):
    """The imported values from `start_s` up to `end_s`. Both are on a quarter hour."""

    site_id: int
    source: str
    """The till or door, or empty for the whole site."""
    start_s: int
    end_s: int
    amounts: Amounts
    unobserved_s: int = 0
    """For a correction, the length of its outage at the time of the import."""

    @property
    def middle_s(self) -> int:
        """Decides the period's day or hour, also after the site's time zone or business day has changed."""
        return (self.start_s + self.end_s) // 2


def add_amounts(first: Amounts, second: Amounts) -> Amounts:
    return Amounts(*map(sum_known, first, second))
