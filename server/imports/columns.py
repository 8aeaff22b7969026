"""Recognises the columns of an imported file by their headers."""

import re

from transom.common.spreadsheet import Row, TableError
from transom.server.imports.kinds import ImportKind

ColumnIndices = dict[str, int]
"""The index of each column, by its role."""

# For each role, the headers in order of preference, as `_normalize_header` returns them.
PERIOD_HEADERS = {
    "site": "site, store, shop, branch, location, outlet",
    "date": "date, start date, from date, business date, business day, trading date, transaction date, "
    "sale date, order date, receipt date, day",
    "start": "start, from, begin, start time, from time, period start, timestamp, time stamp, datetime, "
    "date time, date and time, local time, time, transaction time, sale time, hour, time of day, created at, "
    "period, interval",
    "end_date": "end date, to date",
    "end": "end, to, until, end time, to time, period end",
}
COUNT_HEADERS = {
    "source": "door, entrance, line, counter, sensor, device",
    "entered": "entered, in, ins, entries, enter, enters, entering, inbound, incoming, visitors, visits, "
    "footfall, traffic, people, count",
    "exited": "exited, out, outs, exits, exit, exiting, leaving, outbound, outgoing",
}
TRANSACTION_HEADERS = {
    "source": "till, register, terminal, pos, checkout",
    "receipt": "receipt, transaction, order, ticket, invoice, sale",
    "transactions": "transactions, receipts, orders, tickets, txns, trans, purchases, customers, count",
    "revenue": "revenue, total, amount, turnover, takings, gross sales, net sales, sales amount, "
    "sales value, sale amount, transaction amount, gross amount, net amount, gross, net, value",
    "sales": "sales",
}
HEADERS_BY_KIND: dict[ImportKind, dict[str, str]] = {
    "transactions": PERIOD_HEADERS | TRANSACTION_HEADERS,
    "history": PERIOD_HEADERS | COUNT_HEADERS,
    "corrections": PERIOD_HEADERS | COUNT_HEADERS,
}
VALUE_ROLES = ("entered", "exited", "transactions", "revenue", "sales")
PER_SALE_COUNTS = ("count", "customers")
"""Beside a receipt number, these headers mean the items or guests of one sale."""
REWRITE_RULES = (
    (r"\(.*\)|\[.*\]", " "),
    (r"[\W_]+", " "),
    (r"^ | $", ""),
    (r"^(?:number of|no of|num|total|estimated|missed) ", ""),
    (r" (?:id|no|nr|number|name|code|eur|usd|gbp|chf)$", ""),
    (r"^(?:people|visitors|count|traffic) (in|out)$", r"\1"),
    (r"^(transaction|receipt|order|ticket|customer|visitor)s? count$", r"\1s"),
    (r"^sales? count$", "transactions"),
    (r" count$", ""),
)


def parse_header(row: Row, kind: ImportKind) -> ColumnIndices:
    """Return the columns that `row` names, or nothing if it is not a header.

    Raises:
        TableError: Two columns have the same header.
    """
    headers = [_normalize_header(cell) for cell in row.cells]
    columns = {}
    for role, known_headers in HEADERS_BY_KIND[kind].items():
        matches = [header for header in known_headers.split(", ") if header in headers]
        if matches:
            columns[role] = headers.index(matches[0])
    if (
        "receipt" in columns
        and "transactions" in columns
        and headers[columns["transactions"]] in PER_SALE_COUNTS
    ):
        del columns["transactions"]
    has_time = "date" in columns or "start" in columns
    has_value = any(role in columns for role in (*VALUE_ROLES, "receipt"))
    if not (has_time and has_value):
        return {}
    for role, index in columns.items():
        if role in (*VALUE_ROLES, "date", "start") and headers.count(headers[index]) > 1:
            raise TableError(f"two columns could be `{role}`; rename or remove one", row.number)
    return columns


def describe_required_columns(kind: ImportKind) -> str:
    if kind == "transactions":
        return "`date`, and `amount` (a row for each sale) or `transactions` (totals)"
    return "`date` or `start`, and `in` or `out`"


def _normalize_header(cell: str) -> str:
    for pattern, replacement in REWRITE_RULES:
        cell = re.sub(pattern, replacement, cell)
    return cell
