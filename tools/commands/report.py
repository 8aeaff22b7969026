"""Write the collector's data as one HTML page, or as CSV.

The page shows footfall, occupancy, zones, queues, heat maps, coverage, fleet health and completeness.
"""

import argparse
import logging
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from transom.common.errors import TransomError
from transom.tools.arguments import parse_date

log = logging.getLogger(__name__)

DEFAULT_CSV_VIEW = "visits_by_hour"
CSV_VIEWS = (
    DEFAULT_CSV_VIEW, "visits_by_day", "lines_by_hour", "occupancy_by_hour", "occupancy_now", "crossings",
    "zones_by_hour", "zones_now", "queues_by_hour", "stays", "areas_by_hour", "areas_now", "area_resets",
    "flows_by_hour", "groups_by_hour", "speed_by_hour", "alerts", "alerts_by_hour", "totals", "completeness",
    "conflicts", "device_health",
)  # fmt: skip
UNSUPPORTED_SUFFIXES = (".pdf", ".xlsx", ".xls", ".ods", ".docx", ".json", ".png")
STANDARD_OUTPUT = Path("-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db", required=True, metavar="FILE_OR_URL", help="the collector's SQLite file or PostgreSQL URL"
    )
    parser.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="default: report.html; for CSV, standard output"
    )
    parser.add_argument("--site", action="append", default=[], help="only this site; can be repeated")
    parser.add_argument(
        "--from",
        dest="first_day",
        type=parse_date,
        metavar="DATE",
        help="the first day (default: up to a year before --to)",
    )
    parser.add_argument(
        "--to",
        dest="last_day",
        type=parse_date,
        metavar="DATE",
        help="the last day, included (default: the newest day with counts)",
    )
    parser.add_argument(
        "--csv",
        nargs="?",
        const=DEFAULT_CSV_VIEW,
        choices=CSV_VIEWS,
        metavar="VIEW",
        help=f"write one of these views as CSV, by default the first: {', '.join(CSV_VIEWS)}",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.server.db.base import open_database
    from transom.server.reports.csv_export import CSV_FILE_ENCODING, write_csv
    from transom.server.reports.page import render_page
    from transom.server.reports.scope import select_scope

    output_path: Path = arguments.output or (STANDARD_OUTPUT if arguments.csv else Path("report.html"))
    suffix = output_path.suffix.lower()
    csv_view = arguments.csv or (DEFAULT_CSV_VIEW if suffix == ".csv" else None)
    if suffix in UNSUPPORTED_SUFFIXES or (csv_view and suffix == ".html"):
        raise TransomError(f"--output {output_path}: use NAME.html for the page, and NAME.csv for CSV")
    now_s = time.time()
    with open_database(arguments.db) as database, database.transaction():
        if output_path.exists() and Path(database.name).exists() and output_path.samefile(database.name):
            raise TransomError(f"--output {output_path} is the database itself; give another file")
        scope = select_scope(database, arguments.site, arguments.first_day, arguments.last_day, now_s)
        if csv_view:
            with _open_output(output_path, CSV_FILE_ENCODING) as stream:
                write_csv(database, scope, csv_view, stream)
        else:
            page = render_page(database, scope, now_s)
            with _open_output(output_path, "utf-8") as stream:
                stream.write(page)
    if output_path != STANDARD_OUTPUT:
        log.info("wrote %s, for %s to %s", output_path, scope.first_day, scope.last_day)
    return 0


def _open_output(path: Path, encoding: str) -> AbstractContextManager[TextIO]:
    return (
        nullcontext(sys.stdout) if path == STANDARD_OUTPUT else path.open("w", encoding=encoding, newline="")
    )
