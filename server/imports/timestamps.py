"""Parses dates and times of day as spreadsheets and tills write them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone
from functools import cache
from typing import NamedTuple

from dateutil import parser as date_parser

from transom.common.config.scalars import parse_time_of_day
from transom.common.units import DAY_S
from transom.server.imports.kinds import DateOrder

SERIAL_DATE_EPOCH = datetime(1899, 12, 30)
"""Day 0 of the numbers that a spreadsheet saves for a date cell without a date format."""
SERIAL_DATE_PATTERN = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
DAY_FRACTION_PATTERN = re.compile(r"0[.,]\d{3,}|0[.,]\d")
UNIX_TIME_PATTERN = re.compile(r"(?P<seconds>\d{10})(?:\d{3}|\.\d+)?")
CLOCK_PATTERN = re.compile(
    r"""
    (?: ^ | (?<=\d)t | ,?[ ](?:at[ ])? )
    (?P<clock> \d{1,2} (?: [:h]\d\d | (?=[ ]?[ap]\.?m) ) )
    (?: : (?P<second>[0-5]\d) (?:[.,]\d+)? )?
    [ ]? (?P<meridiem> [ap]\.?m\.? )?
    [ ]? (?P<offset> z | utc | gmt | (?:utc|gmt)? [-+]\d\d (?::?\d\d)? )? $
    """,
    re.VERBOSE,
)
TIME_RANGE_PATTERN = re.compile(r"(\d\d?[:.]\d\d(?: ?[ap]m)?) ?(?:[-\u2013]|to) ?(\d\d?[:.]\d\d(?: ?[ap]m)?)")
NUMERIC_DATE_PATTERN = re.compile(
    r"(?:[a-z]+\.?,? )?(?P<first>\d\d?) ?(?P<mark>[-/. ]) ?(?P<second>\d\d?) ?[-/. ] ?(?P<year>\d{4}|\d\d)\.?"
)
YEAR_FIRST_PATTERN = re.compile(
    r"(?:[a-z]+\.?,? )?(\d{4})([-/. ]+\d\d?[-/. ]+\d\d?\.?|\d{4})(?: \(?[a-z]+\)?)?"
)
MONTH_COUNT = 12


class Timestamp(NamedTuple):
    """The parts that a cell gives."""

    day: date | None = None
    time_of_day: timedelta | None = None
    """Since midnight. `24:00` is one day."""
    utc_offset: timezone | None = None


class TimestampParser:
    """Parses the cells of one file. A date such as `01/02/2026` takes the order of the other dates."""

    def __init__(self, cells: Iterable[str], date_order: DateOrder | None) -> None:
        self._date_order = date_order or _infer_date_order(cells)
        self._parse_date = cache(self._parse_uncached_date)

    def parse_timestamp(self, cell: str) -> Timestamp:
        """Raises `ValueError` if `cell` is neither empty, a date, a time of day nor both."""
        cell = " ".join(cell.removeprefix("'").split())
        if not cell:
            return Timestamp()
        timestamp = _parse_numeric_timestamp(cell)
        if timestamp:
            return timestamp
        clock = CLOCK_PATTERN.search(cell)
        if clock:
            day = self._parse_date(cell[: clock.start()]) if clock.start() else None
            time_of_day = _parse_clock(clock["clock"] + (clock["meridiem"] or ""))
            seconds = timedelta(seconds=int(clock["second"] or 0))
            return Timestamp(day, time_of_day + seconds, _parse_utc_offset(clock["offset"]))
        if parse_time_of_day(cell):
            return Timestamp(time_of_day=_parse_clock(cell))
        return Timestamp(self._parse_date(cell))

    def _parse_uncached_date(self, text: str) -> date:
        error = ValueError(f"{text!r} is not a date; write year-month-day, such as 2026-06-10")
        numeric_date = NUMERIC_DATE_PATTERN.fullmatch(text)
        if numeric_date:
            iso_text = self._reorder_date(numeric_date)
        elif YEAR_FIRST_PATTERN.fullmatch(text) or re.search("[a-z]{3}", text):
            iso_text = re.sub(r"[()]", "", text)
        else:
            raise error
        try:
            # A part that the text omits comes from `default`, so that the two results differ.
            first, second = (
                date_parser.parse(iso_text, default=default, ignoretz=True)
                for default in (datetime(2004, 1, 1), datetime(2008, 3, 3))
            )
        except (ValueError, OverflowError):
            raise error from None
        if first != second or first.time() != time():
            raise error
        return first.date()

    def _reorder_date(self, match: re.Match[str]) -> str:
        first = int(match["first"])
        second = int(match["second"])
        if self._date_order is None and first != second:
            raise ValueError(
                f"the date {match[0]!r} can have the day or the month first; "
                "set `date_order` to dmy or mdy, or write year-month-day"
            )
        month, day = (first, second) if self._date_order == "mdy" else (second, first)
        if month > MONTH_COUNT:
            raise ValueError(f"the date {match[0]!r} does not have the file's date order, {self._date_order}")
        year = match["year"] if len(match["year"]) == 4 else f"20{match['year']}"
        return f"{year}-{month:02}-{day:02}"


def split_time_range(cell: str) -> tuple[str, str]:
    """Return the start and the end of a cell such as `09:00-10:00`. The end of any other cell is empty."""
    match = TIME_RANGE_PATTERN.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")


def _infer_date_order(cells: Iterable[str]) -> DateOrder | None:
    """Return the order of the first date that has only one reading. With dots, the day is first."""
    has_dots = False
    for cell in cells:
        match = NUMERIC_DATE_PATTERN.match(cell.removeprefix("'"))
        if match:
            if int(match["first"]) > MONTH_COUNT:
                return "dmy"
            if int(match["second"]) > MONTH_COUNT:
                return "mdy"
            has_dots |= match["mark"] == "."
    return "dmy" if has_dots else None


def _parse_numeric_timestamp(cell: str) -> Timestamp | None:
    """Parse Unix time, or a spreadsheet's serial number of a date or a time of day."""
    unix_time = UNIX_TIME_PATTERN.fullmatch(cell)
    if unix_time:
        day_count, seconds = divmod(int(unix_time["seconds"]), DAY_S)
        return Timestamp(date(1970, 1, 1) + timedelta(day_count), timedelta(seconds=seconds), timezone.utc)
    is_date = SERIAL_DATE_PATTERN.fullmatch(cell)
    if not is_date and not DAY_FRACTION_PATTERN.fullmatch(cell):
        return None
    day_count, seconds = divmod(round(float(cell.replace(",", ".")) * DAY_S), DAY_S)
    return Timestamp(
        day=(SERIAL_DATE_EPOCH + timedelta(day_count)).date() if is_date else None,
        time_of_day=None if cell.isdigit() else timedelta(seconds=seconds),
    )


def _parse_clock(text: str) -> timedelta:
    clock = parse_time_of_day(text)
    if clock is None:
        raise ValueError(f"{text!r} is not a time of day; write hours and minutes, such as 14:30")
    if text.startswith("24") and clock == time():
        return timedelta(days=1)
    return timedelta(hours=clock.hour, minutes=clock.minute)


def _parse_utc_offset(text: str | None) -> timezone | None:
    if text is None:
        return None
    digits = re.sub(r"\D", "", text).ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return timezone(-offset if "-" in text else offset)
