"""A site's opening hours, in local time."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple

from transom.common.config.scalars import parse_time_of_day
from transom.common.config.section import ConfigValidationError

DAY_MINUTES = 24 * 60
QUARTER_MINUTES = 15
WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKDAY_GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"}
MIN_WEEKDAY_PREFIX_LENGTH = 2
RANGE_SEPARATOR_PATTERN = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]|\bto\b)\s*", re.IGNORECASE)
DATE_PATTERN = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


class OpenSpan(NamedTuple):
    """Minutes since midnight. A span that ends after the next midnight ends above `DAY_MINUTES`."""

    start_minute: int
    end_minute: int


DaySpans = tuple[OpenSpan, ...]
ALL_DAY: DaySpans = (OpenSpan(0, DAY_MINUTES),)


@dataclass(frozen=True)
class OpeningHours:
    weekly: tuple[DaySpans, ...] = (ALL_DAY,) * len(WEEKDAY_NAMES)
    """The spans that start on each weekday, Monday first."""
    exceptions: frozenset[tuple[date, DaySpans]] = frozenset()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Caches look up the opening hours of each site in each query."""
        return hash((self.weekly, self.exceptions))

    @cached_property
    def _exceptions_by_date(self) -> dict[date, DaySpans]:
        return dict(self.exceptions)

    def get_spans_around(self, day: date) -> list[OpenSpan]:
        """Return the spans of `day` and of the days before and after it, in minutes since its midnight."""
        spans = []
        for day_offset in (-1, 0, 1):
            other_day = day + timedelta(days=day_offset)
            shift = day_offset * DAY_MINUTES
            for span in self._exceptions_by_date.get(other_day, self.weekly[other_day.weekday()]):
                spans.append(OpenSpan(span.start_minute + shift, span.end_minute + shift))
        return sorted(spans)

    def find_opening_time(self, local_time: datetime) -> datetime | None:
        """Return when the site opened, or None if it is closed. It looks back to the previous midnight."""
        midnight = datetime.combine(local_time.date(), time(), local_time.tzinfo)
        minute = 60 * local_time.hour + local_time.minute
        opening_minute = None
        for span in reversed(self.get_spans_around(local_time.date())):
            is_current = span.start_minute <= minute < span.end_minute
            if is_current or (opening_minute is not None and span.end_minute >= opening_minute):
                opening_minute = span.start_minute
        return None if opening_minute is None else midnight + timedelta(minutes=opening_minute)


def parse_opening_hours(entries: Mapping[str, str], holidays: Sequence[str]) -> OpeningHours:
    """Parse the keys `opening_hours` and `holidays` of a site.

    Without any weekday in `entries`, the site is open all week. Otherwise an unlisted weekday is closed.

    Raises:
        ConfigValidationError: An entry is invalid, or a day is given twice.
    """
    weekly: dict[int, DaySpans] = {}
    exceptions: dict[date, DaySpans] = {_parse_date(text, "holidays"): () for text in holidays}
    for key, text in entries.items():
        spans = _parse_spans(text, key)
        if key.strip()[:1].isdigit():
            day = _parse_date(key, "opening_hours", key)
            if day in exceptions:
                raise ConfigValidationError(f"{day} is a holiday or is given twice", "opening_hours", key)
            exceptions[day] = spans
            continue
        for weekday in _parse_weekdays(key):
            if weekday in weekly:
                message = f"{WEEKDAY_NAMES[weekday].title()} is given twice; keep one entry for it"
                raise ConfigValidationError(message, "opening_hours", key)
            weekly[weekday] = spans
    default_spans = () if weekly else ALL_DAY
    return OpeningHours(
        weekly=tuple(weekly.get(weekday, default_spans) for weekday in range(len(WEEKDAY_NAMES))),
        exceptions=frozenset(exceptions.items()),
    )


def _parse_date(text: str, *key: str) -> date:
    match = DATE_PATTERN.fullmatch(text.strip())
    if match:
        with contextlib.suppress(ValueError):
            return date(*map(int, match.groups()))
    raise ConfigValidationError(f"`{text}` is not a date; write year-month-day, like 2026-12-25", *key)


def _parse_weekdays(key: str) -> list[int]:
    weekdays = []
    for part in key.casefold().split(","):
        names = RANGE_SEPARATOR_PATTERN.split(WEEKDAY_GROUPS.get(part.strip(), part.strip()), maxsplit=1)
        first = _parse_weekday(names[0], key)
        day_count = (_parse_weekday(names[-1], key) - first) % len(WEEKDAY_NAMES) + 1
        weekdays += [(first + offset) % len(WEEKDAY_NAMES) for offset in range(day_count)]
    return weekdays


def _parse_weekday(text: str, key: str) -> int:
    prefix = text.rstrip(".")
    for weekday, name in enumerate(WEEKDAY_NAMES):
        if len(prefix) >= MIN_WEEKDAY_PREFIX_LENGTH and name.startswith(prefix):
            return weekday
    message = f"`{text}` is not a weekday; write mon, mon-fri, daily, or a date such as 2026-12-24"
    raise ConfigValidationError(message, "opening_hours", key)


def _parse_spans(text: str, key: str) -> DaySpans:
    if text.strip().casefold() == "closed":
        return ()
    return tuple(_parse_span(part.strip(), key) for part in re.split("[,;]", text))


def _parse_span(text: str, key: str) -> OpenSpan:
    parts = RANGE_SEPARATOR_PATTERN.split(text)
    times = [parsed for parsed in map(parse_time_of_day, parts) if parsed is not None]
    if len(parts) != 2 or len(times) != 2:
        message = f"`{text}` is not a time range; write 09:00-18:00, or closed"
        raise ConfigValidationError(message, "opening_hours", key)
    start_minute, end_minute = (60 * parsed.hour + parsed.minute for parsed in times)
    if start_minute % QUARTER_MINUTES or end_minute % QUARTER_MINUTES:
        message = f"`{text}`: counts are kept by quarter hour, so the minutes must be 00, 15, 30 or 45"
        raise ConfigValidationError(message, "opening_hours", key)
    if end_minute <= start_minute:
        is_end_explicit = (
            re.search(r"^0|^24|m\.?$|midnight", parts[1], re.IGNORECASE) or start_minute >= 13 * 60
        )
        if not is_end_explicit and end_minute + 12 * 60 > start_minute:
            message = f"`{text}` is ambiguous; use the 24-hour clock with two digits, as in 09:00-17:00"
            raise ConfigValidationError(message, "opening_hours", key)
        end_minute += DAY_MINUTES
    return OpenSpan(start_minute, end_minute)
