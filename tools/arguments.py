"""Command-line arguments and value parsers that several commands share.

Each parser raises `argparse.ArgumentTypeError` for invalid text.
"""

import argparse
import contextlib
import math
import re
from collections.abc import Callable
from datetime import date
from pathlib import Path

from transom.common.config.default_paths import DEFAULT_CONFIG_PATH

MAX_INTEGER_DIGITS = 9
YEAR_FIRST_DATE_PATTERN = re.compile(r"((?:19|20|21)\d\d)(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))")


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=Path,
        default=DEFAULT_CONFIG_PATH,
        metavar="FILE",
        help="the configuration file (default: %(default)s)",
    )


def parse_positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0, written like 3 or 2.5")
    return number


def parse_non_negative_integer(text: str) -> int:
    if not text.isdecimal() or len(text) > MAX_INTEGER_DIGITS:
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer from 0 to {'9' * MAX_INTEGER_DIGITS}")
    return int(text)


def make_integer_parser(min_value: int, max_value: int) -> Callable[[str], int]:
    """Return a parser for non-negative integers from `min_value` to `max_value`, inclusive."""

    def parse_integer(text: str) -> int:
        number = parse_non_negative_integer(text)
        if not min_value <= number <= max_value:
            raise argparse.ArgumentTypeError(f"{text!r} is not between {min_value} and {max_value}")
        return number

    return parse_integer


def parse_fraction(text: str) -> float:
    number = parse_positive_number(text)
    if number >= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 1; 95% is 0.95")
    return number


def parse_date(text: str) -> date:
    """Parse a date with the year first. Other orders are ambiguous: 01/02/2026 has two readings."""
    match = YEAR_FIRST_DATE_PATTERN.fullmatch(text.strip())
    if match:
        year, month, day = (int(group) for group in match.groups() if group)
        with contextlib.suppress(ValueError):
            return date(year, month, day)
    raise argparse.ArgumentTypeError(f"{text!r} is not a date; write year-month-day, like 2026-01-31")
