"""Formats numbers for people. A value that is None or NaN is shown as a dash, never as zero."""

import math

from transom.common.units import DAY_S, HOUR_S, MINUTE_S

UNKNOWN_VALUE = "\N{EN DASH}"
ROUNDING_TOLERANCE = 1e-9


def format_number(value: float | None, decimals: int = 0, unit: str = "") -> str:
    if value is None or math.isnan(value):
        return UNKNOWN_VALUE
    return f"{value:,.{decimals}f}{unit}"


def format_percent(fraction: float | None) -> str:
    """Round down to a tenth of a percent, so that only a complete fraction shows as 100.0%."""
    if fraction is None:
        return UNKNOWN_VALUE
    return format_number(int(1000 * fraction + ROUNDING_TOLERANCE) / 10, 1, "%")


def format_duration(duration_s: float | None) -> str:
    if duration_s is None or math.isnan(duration_s) or duration_s < 100:
        return format_number(duration_s, 0, " s")
    if duration_s < 100 * MINUTE_S:
        return format_number(duration_s / MINUTE_S, 1, " min")
    if duration_s < 2 * DAY_S:
        return format_number(duration_s / HOUR_S, 1, " h")
    return format_number(duration_s / DAY_S, 1, " days")
