"""Writes one of the collector's views as CSV."""

import csv
from typing import TextIO

from transom.server.db.base import Database
from transom.server.db.queries.views import stream_view_rows
from transom.server.reports.scope import Scope

CSV_FILE_ENCODING = "utf-8-sig"
"""Without the byte order mark, Excel decodes CSV with the local code page."""
FORMULA_PREFIXES = ("=", "+", "-", "@")
CURRENT_STATE_VIEWS = ("device_health", "conflicts")
"""Views that have the column `time`, but are not limited to the report's period."""
FLOAT_DECIMALS = 3


def write_csv(database: Database, scope: Scope, view: str, stream: TextIO) -> None:
    """Write the rows of `view` in `scope`. All text is quoted, so that no locale's separator splits it."""
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    columns = database.get_columns(view)
    is_time_series = "time" in columns and view not in CURRENT_STATE_VIEWS
    needs_local_time = is_time_series and "day" not in columns
    writer.writerow([*columns, "local_time"] if needs_local_time else columns)
    for site in scope.sites:
        time_range_s = (site.period.start_s, site.period.end_s) if is_time_series else None
        for row in stream_view_rows(database, view, site.name, time_range_s):
            cells = [format_cell(value) for value in row]
            if needs_local_time:
                local_time = site.period.calendar.to_local_time(row[columns.index("time")])
                cells.append(local_time.isoformat(" ", "seconds"))
            writer.writerow(cells)


def format_cell(value: object) -> object:
    """Round numbers, and prefix text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(FORMULA_PREFIXES) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, FLOAT_DECIMALS)
    return value
