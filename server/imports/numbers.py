"""Parses counts and amounts of money, with either decimal mark and any digit grouping."""

import re
from collections.abc import Iterable
from decimal import Decimal

from transom.server.imports.kinds import REVENUE_SCALE

MAX_COUNT = 10_000_000
MAX_AMOUNT = 10**10
MISSING_VALUES = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "null", "none"}
CURRENCY = r"(?:[a-z]{0,3}[$£€¥₹₩₺₽₪]|[a-z]{2,3}\.?|zł|kč)"
AMOUNT_PATTERN = re.compile(
    rf"(?P<prefix>[-+(]? ?{CURRENCY}? ?[-+(]?) ?(?P<digits>[.,]?\d[\d.,' ]*?) ?(?P<suffix>{CURRENCY}? ?[-)]?)"
)
EXPONENT_PATTERN = re.compile(r"-?\d(?:[.,]\d+)?e[-+]?\d\d?")
NUMBER_PATTERNS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d\d\d?)*[{group}' ]\d{{3}})(?:[{mark}]\d+)?")
    for mark, group in ((".", ","), (",", "."))
}
"""By decimal mark. Groups of two digits are the Indian convention."""
PUNCTUATION = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)


class NumberParser:
    """Parses the cells of one column. A cell such as `1.234` takes the decimal mark of the others."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._readings_by_cell = {cell: _list_readings(cell) for cell in set(cells)}
        self._decimal_marks = {
            mark for readings in self._readings_by_cell.values() if len(readings) == 1 for mark in readings
        }

    def parse_count(self, cell: str) -> int | None:
        """Return None for a missing value. Raises `ValueError` unless it is from 0 to `MAX_COUNT`."""
        if cell in MISSING_VALUES:
            return None
        readings = self._readings_by_cell[cell]
        integers = {mark: number for mark, number in readings.items() if number == number.to_integral_value()}
        count = self._select_reading(cell, integers)
        if count is None or not 0 <= count <= MAX_COUNT or re.search(CURRENCY, cell):
            raise ValueError(f"the count {cell!r} is not an integer from 0 to {MAX_COUNT}")
        return int(count)

    def parse_revenue(self, cell: str) -> int | None:
        """Return the amount times `REVENUE_SCALE`, or None for a missing value. Raises `ValueError`."""
        if cell in MISSING_VALUES:
            return None
        amount = self._select_reading(cell, self._readings_by_cell[cell])
        if amount is None or abs(amount) > MAX_AMOUNT:
            raise ValueError(f"the amount {cell!r} is not a number up to {MAX_AMOUNT}, such as 12.50")
        return round(amount * REVENUE_SCALE)

    def _select_reading(self, cell: str, readings: dict[str, Decimal]) -> Decimal | None:
        numbers = set(readings.values())
        if len(numbers) < 2:
            return next(iter(numbers), None)
        if len(self._decimal_marks) != 1:
            raise ValueError(
                f"{cell!r} can mean {min(numbers)} or {max(numbers)}; save it without a thousands separator, "
                "and with at most two decimals"
            )
        return readings[next(iter(self._decimal_marks))]


def _list_readings(cell: str) -> dict[str, Decimal]:
    """Return the value of `cell` for each decimal mark with which it is a valid number."""
    if EXPONENT_PATTERN.fullmatch(cell):
        return dict.fromkeys(NUMBER_PATTERNS, Decimal(cell.replace(",", ".")))
    match = AMOUNT_PATTERN.fullmatch(cell.translate(PUNCTUATION).removeprefix("'"))
    if match is None:
        return {}
    sign = "-" if re.search(r"[-(]", match["prefix"] + match["suffix"]) else ""
    readings = {}
    for mark, pattern in NUMBER_PATTERNS.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"])
            readings[mark] = Decimal(sign + digits.replace(mark, "."))
    return readings
