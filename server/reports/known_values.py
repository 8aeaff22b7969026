"""Sums and means in which None is an unknown value, not zero."""

from statistics import fmean


def sum_known(*values: int | None) -> int | None:
    """Return the sum of the values that are not None, or None if there is no such value."""
    known_values = [value for value in values if value is not None]
    return sum(known_values) if known_values else None


def average_known(*values: float | None) -> float | None:
    """Return the mean of the values that are not None, or None if there is no such value."""
    known_values = [value for value in values if value is not None]
    return fmean(known_values) if known_values else None
