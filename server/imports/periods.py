"""Assigns each row to a period of its site, and sums the rows of each period."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from transom.common.spreadsheet import TableError
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.open_quarters import QUARTER_S
from transom.server.imports.kinds import Amounts, ImportKind, Period, add_amounts
from transom.server.imports.rows import ParsedRow
from transom.server.imports.timestamps import Timestamp
from transom.server.reports.known_values import sum_known

EARLIEST_DAY = date(2000, 1, 1)
MAX_PERIOD_DAYS = 31


class _Span(NamedTuple):
    start_s: float
    end_s: float


def build_sale_periods(rows: Sequence[ParsedRow], now_s: float) -> list[Period]:
    """Return the periods of a file with a row for each sale, or for each item of a receipt.

    A receipt with a negative total is a refund, which reduces the revenue and is not a transaction.
    """
    rows = _remove_midnight_times(rows)
    _check_rows_are_sales(rows)
    rows_by_receipt: dict[tuple[object, ...], list[ParsedRow]] = defaultdict(list)
    for row in rows:
        rows_by_receipt[row.site.id, row.source, row.start.day, row.receipt or row.number].append(row)
    periods = []
    for items in rows_by_receipt.values():
        revenue = sum_known(*(item.amounts.scaled_revenue for item in items))
        is_refund = revenue is not None and revenue < 0
        amounts = Amounts(transactions=int(not is_refund), scaled_revenue=revenue)
        sale = items[0]._replace(amounts=amounts, end=Timestamp())
        periods.append(_create_period(sale, _compute_span(sale, interval_s=1, fold=0, now_s=now_s)))
    return _merge_periods(periods)


def build_total_periods(rows: Sequence[ParsedRow], kind: ImportKind, now_s: float) -> list[Period]:
    """Return the periods of a file whose rows hold totals. A row without values is skipped."""
    rows = _remove_midnight_times(rows)
    interval_s = _infer_interval_s(rows)
    occurrences: Counter[tuple[int, str, Timestamp]] = Counter()
    periods = []
    spans: dict[tuple[int, str], list[tuple[_Span, int]]] = defaultdict(list)
    for row in rows:
        # The second row for a local time is the hour that repeats when daylight saving ends.
        key = (row.site.id, row.source, row.start)
        fold = min(occurrences[key], 1)
        occurrences[key] += 1
        if row.amounts == Amounts():
            continue
        span = _compute_span(row, interval_s, fold, now_s)
        _check_duration(row, span, kind)
        periods.append(_create_period(row, span))
        if any(row.amounts):
            spans[row.site.id, row.source].append((span, row.number))
    if kind != "transactions":
        for source_spans in spans.values():
            _check_spans_disjoint(source_spans)
    return _merge_periods(periods)


def _remove_midnight_times(rows: Sequence[ParsedRow]) -> Sequence[ParsedRow]:
    """A spreadsheet can save a date as `2026-06-10 00:00`. If every row is like that, each is a whole day."""
    if any(row.start.time_of_day or row.end != Timestamp() for row in rows):
        return rows
    return [row._replace(start=Timestamp(row.start.day)) for row in rows]


def _check_rows_are_sales(rows: Sequence[ParsedRow]) -> None:
    """Raise `TableError` if the rows are regular totals, each of which would count as one transaction."""
    if any(row.receipt or _get_second_of_day(row) % QUARTER_S for row in rows):
        return
    if len({(row.site.id, row.source, row.start) for row in rows}) == len(rows):
        raise TableError(
            "each row has a period of its own, so the rows look like totals; add a column `transactions` "
            "with their number, or `receipt` if each row is one sale"
        )


def _get_second_of_day(row: ParsedRow) -> int:
    return int(row.start.time_of_day.total_seconds()) if row.start.time_of_day else 0


def _infer_interval_s(rows: Iterable[ParsedRow]) -> int:
    """Return the duration of a row without an end: the longest step, up to an hour, that fits every start."""
    return math.gcd(HOUR_S, *map(_get_second_of_day, rows))


def _compute_span(row: ParsedRow, interval_s: int, fold: int, now_s: float) -> _Span:
    """A date without a time is a whole business day, and an end date without a time is inclusive."""
    calendar = row.site.calendar
    first_day = row.start.day or EARLIEST_DAY
    last_day = row.end.day or first_day
    latest_day = calendar.get_business_day(now_s) + timedelta(days=1)
    for day in (first_day, last_day):
        if not EARLIEST_DAY <= day <= latest_day:
            raise TableError(f"the date {day} is not between {EARLIEST_DAY} and today", row.number)
    if row.start.time_of_day is None:
        start_s: float = calendar.get_day_start(first_day)
    else:
        start_s = _to_unix_time(row, first_day, row.start, fold)
    if row.end.time_of_day is not None:
        end_s = _to_unix_time(row, last_day, row.end, fold)
        if row.end.day is None and end_s <= start_s:
            end_s = _to_unix_time(row, last_day + timedelta(days=1), row.end, fold)
    elif row.end.day or row.start.time_of_day is None:
        end_s = calendar.get_day_start(last_day + timedelta(days=1))
    else:
        end_s = start_s + interval_s
    return _Span(start_s, end_s)


def _to_unix_time(row: ParsedRow, day: date, timestamp: Timestamp, fold: int) -> float:
    zone = timestamp.utc_offset or ZoneInfo(row.site.calendar.timezone)
    local_time = datetime.combine(day, time(), zone) + (timestamp.time_of_day or timedelta())
    return local_time.replace(fold=fold).timestamp()


def _check_duration(row: ParsedRow, span: _Span, kind: ImportKind) -> None:
    if span.end_s <= span.start_s:
        raise TableError("the end is not after the start", row.number)
    calendar = row.site.calendar
    if kind == "corrections":
        if span.end_s - span.start_s > MAX_PERIOD_DAYS * DAY_S + HOUR_S:
            raise TableError(f"the period is longer than {MAX_PERIOD_DAYS} days; split it", row.number)
    elif calendar.get_business_day(span.start_s) != calendar.get_business_day(span.end_s - 1):
        raise TableError("the period is not within one business day; give a row for each day", row.number)


def _check_spans_disjoint(spans: list[tuple[_Span, int]]) -> None:
    for (previous, previous_number), (span, row_number) in pairwise(sorted(spans)):
        if span.start_s < previous.end_s:
            raise TableError(
                f"the period overlaps that of row {previous_number}; remove one, or add a column `door`",
                row_number,
            )


def _create_period(row: ParsedRow, span: _Span) -> Period:
    start_s = math.floor(span.start_s / QUARTER_S) * QUARTER_S
    end_s = math.ceil(span.end_s / QUARTER_S) * QUARTER_S
    return Period(row.site.id, row.source, start_s, end_s, row.amounts)


def _merge_periods(periods: Iterable[Period]) -> list[Period]:
    """Sum the amounts of equal periods. The result is sorted by site and start."""
    totals: dict[tuple[int, int, int, str], Amounts] = defaultdict(Amounts)
    for period in periods:
        key = (period.site_id, period.start_s, period.end_s, period.source)
        totals[key] = add_amounts(totals[key], period.amounts)
    return [
        Period(site_id, source, start_s, end_s, amounts)
        for (site_id, start_s, end_s, source), amounts in sorted(totals.items())
    ]
