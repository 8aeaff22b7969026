"""Entries and exits: over time, by site and by weekday."""

import time

from fastapi import APIRouter, Response

from transom.server.api.connection_pool import Pool
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import Days, OutputFormat
from transom.server.api.responses import CSV_RESPONSES, create_csv_response
from transom.server.api.site_scope import SelectedSite, SelectedSites, get_site_names
from transom.server.api.site_series import create_series_response
from transom.server.db.site_filter import SiteFilter
from transom.server.imports.counts import CountWithImports, get_counts_with_imports
from transom.server.rankings.sites import Overview, Ranking, get_overview, get_ranking
from transom.server.rankings.totals import Totals, compute_totals
from transom.server.reports import counts
from transom.server.reports.hour_patterns import WeekdayHour, get_busiest_hour, get_weekday_hours

router = APIRouter(tags=["counts"])


@router.get("/counts", response_model=Page[CountWithImports], responses=CSV_RESPONSES)
def list_counts(
    pool: Pool,
    site_filter: SelectedSites,
    days: Days,
    paging: Paging,
    interval: counts.Interval = "day",
    output_format: OutputFormat = "json",
) -> Response:
    """List one item for each site and interval, by site and then by time."""
    now_s = time.time()
    with pool.open_snapshot() as database:

        def read_series(site: str) -> list[CountWithImports]:
            return get_counts_with_imports(database, SiteFilter((site,)), *days, interval, now_s)

        sites = get_site_names(database, site_filter)
        return create_series_response(CountWithImports, sites, read_series, paging, output_format)


@router.get("/overview", response_model=Page[Overview])
def list_overview(pool: Pool, site_filter: SelectedSites, paging: Paging) -> Response:
    """Compare each site's day so far with the same weekday of last week, up to the same time."""
    with pool.open_snapshot() as database:
        items = get_overview(database, site_filter, time.time())
    return paging.create_response(items)


@router.get("/ranking", response_model=Page[Ranking], responses=CSV_RESPONSES)
def list_ranking(
    pool: Pool, site_filter: SelectedSites, days: Days, paging: Paging, output_format: OutputFormat = "json"
) -> Response:
    """List the sites by entries, highest first, with those of the preceding period."""
    with pool.open_snapshot() as database:
        items = get_ranking(database, site_filter, *days, time.time())
    if output_format == "csv":
        return create_csv_response(Ranking, items)
    return paging.create_response(items)


@router.get("/totals", response_model=Page[Totals])
def list_totals(pool: Pool, site_filter: SelectedSites, days: Days, paging: Paging) -> Response:
    """List the sums of the ranking: over all selected sites, and then for each region."""
    with pool.open_snapshot() as database:
        items = get_ranking(database, site_filter, *days, time.time())
    return paging.create_response(compute_totals(items))


@router.get("/weekday-hours", response_model=Page[WeekdayHour])
def list_weekday_hours(pool: Pool, site: SelectedSite, days: Days, paging: Paging) -> Response:
    """List the mean entries of each hour of the week. Weekday 0 is Monday."""
    with pool.open_snapshot() as database:
        items = get_weekday_hours(database, site, *days, time.time())
    return paging.create_response(items)


@router.get("/busiest-hour", response_model=Page[counts.Count])
def list_busiest_hour(pool: Pool, site: SelectedSite, days: Days, paging: Paging) -> Response:
    """List the hour with the most entries, or no item if there were none."""
    with pool.open_snapshot() as database:
        count = get_busiest_hour(database, site, *days, time.time())
    return paging.create_response([count] if count else [])
