"""Pages through time series of many sites without computing all of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from fastapi import Response

from transom.common.errors import TransomError
from transom.server.api.paging import Page, PageRequest
from transom.server.api.responses import JsonResponse, create_csv_response

MAX_CSV_ROWS = 500_000
CURSOR_STEP_PER_SITE = 10_000_000
"""The cursor is this times the site's index, plus the index in the site's series, which is shorter."""

SeriesReader = Callable[[str], Sequence[object]]
"""Maps a site's name to its items."""


def create_series_response(
    item_type: type[Any],
    sites: Sequence[str],
    read_series: SeriesReader,
    paging: PageRequest,
    output_format: Literal["json", "csv"],
) -> Response:
    if output_format == "csv":
        return create_csv_response(item_type, _generate_csv_items(sites, read_series))
    entries = list(islice(_generate_entries(sites, read_series, paging.cursor), paging.limit + 1))
    next_cursor = str(entries[-1][0]) if len(entries) > paging.limit else None
    return JsonResponse(Page([item for _, item in entries[: paging.limit]], next_cursor))


def _generate_entries(
    sites: Sequence[str], read_series: SeriesReader, first_cursor: int
) -> Iterator[tuple[int, object]]:
    """Yield each item from `first_cursor` on, with its cursor."""
    for site_index in range(first_cursor // CURSOR_STEP_PER_SITE, len(sites)):
        for cursor, item in enumerate(read_series(sites[site_index]), site_index * CURSOR_STEP_PER_SITE):
            if cursor >= first_cursor:
                yield cursor, item


def _generate_csv_items(sites: Sequence[str], read_series: SeriesReader) -> Iterator[object]:
    for site in sites:
        items = read_series(site)
        # All sites have about the same number of items, so the first one predicts the total.
        row_count = len(items) * len(sites)
        if row_count > MAX_CSV_ROWS:
            raise TransomError(
                f"the CSV file would have about {row_count} rows, and the limit is {MAX_CSV_ROWS}; "
                "select fewer sites or days, or a longer interval"
            )
        yield from items
