"""Parsers for scalar values. The schema, not YAML, decides the type of each value."""

import datetime
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from transom.common.config.section import ConfigValidationError

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
DECIMAL_COMMA_PATTERN = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
"""Excludes `1,000`, which can mean one or one thousand."""
TIME_OF_DAY_PATTERN = re.compile(
    r"(?P<hour>\d{1,2}?)(?:[:.h]?(?P<minute>\d\d)(?::00)?)? ?(?:(?P<meridiem>[ap])\.?m\.?|h|uhr)?"
)
NAMED_TIMES = {"midnight": datetime.time(0), "noon": datetime.time(12)}
HALF_DAY_HOURS = 12


def normalize_key(key: str) -> str:
    """Return `key` in lower case, with underscores in place of hyphens and spaces."""
    return re.sub(r"[-_ ]", "_", key.strip().casefold())


def format_suggestion(text: str, valid_values: Iterable[str]) -> str:
    """Return a hint that names the valid value closest to `text`, or lists all if none is close."""
    candidates = list(valid_values)
    if "*" in text or "?" in text:
        return f"wildcards are not supported; use one of: {', '.join(candidates)}"
    matches = get_close_matches(text.casefold(), candidates, n=1)
    if matches:
        return f"did you mean `{matches[0]}`?"
    return f"use one of: {', '.join(candidates)}"


def parse_choice(text: str, choices: Iterable[Any]) -> Any:
    """Return the element of `choices` that equals `text` after `normalize_key`."""
    choices_by_key = {normalize_key(str(choice)): choice for choice in choices}
    key = normalize_key(text)
    if key not in choices_by_key:
        suggestion = format_suggestion(text, map(str, choices_by_key.values()))
        raise ConfigValidationError(f"`{text}` is not a valid choice; {suggestion}")
    return choices_by_key[key]


def parse_boolean(text: str) -> bool:
    if text.casefold() not in BOOLEANS:
        raise ConfigValidationError(f"`{text}` is not a boolean; use true or false")
    return BOOLEANS[text.casefold()]


def parse_number(text: str) -> float:
    """Parse a finite decimal number. A decimal comma is accepted where it is unambiguous."""
    normalized = text.replace(",", ".") if DECIMAL_COMMA_PATTERN.fullmatch(text) else text
    if not NUMBER_PATTERN.fullmatch(normalized):
        raise ConfigValidationError(
            f"`{text}` is not a number; write digits and a decimal point only, with no unit"
        )
    return float(normalized)


def parse_integer(text: str) -> int:
    number = parse_number(text)
    if not number.is_integer():
        raise ConfigValidationError(f"`{text}` is not an integer; round it")
    return int(number)


def parse_time_of_day(text: str) -> datetime.time | None:
    """Parse forms such as `4`, `04:00`, `4.00` and `4 am`. Return None if `text` is not a time of day."""
    normalized = " ".join(text.casefold().split())
    if normalized in NAMED_TIMES:
        return NAMED_TIMES[normalized]
    match = TIME_OF_DAY_PATTERN.fullmatch(normalized)
    if match is None:
        return None
    hour = int(match["hour"])
    minute = int(match["minute"] or 0)
    if match["meridiem"]:
        if not 1 <= hour <= HALF_DAY_HOURS:
            return None
        hour %= HALF_DAY_HOURS
        if match["meridiem"] == "p":
            hour += HALF_DAY_HOURS
    if (hour, minute) == (24, 0):
        return datetime.time(0)
    if hour >= 24 or minute >= 60:
        return None
    return datetime.time(hour, minute)
