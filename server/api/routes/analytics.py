"""Dwell times, queues and heat maps."""

import time

from fastapi import APIRouter, Response

from transom.server.api.connection_pool import Pool
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import Days, OutputFormat
from transom.server.api.responses import CSV_RESPONSES, create_csv_response
from transom.server.api.site_scope import SelectedSite
from transom.server.reports.site_analytics import (
    HeatMapGrid,
    ZoneStatistics,
    get_heat_maps,
    get_zone_statistics,
)

router = APIRouter(tags=["analytics"])


@router.get("/zones", response_model=Page[ZoneStatistics], responses=CSV_RESPONSES)
def list_zones(
    pool: Pool, site: SelectedSite, days: Days, paging: Paging, output_format: OutputFormat = "json"
) -> Response:
    """List the visitors and dwell times of each zone and queue."""
    with pool.open_snapshot() as database:
        items = get_zone_statistics(database, site, *days, time.time())
    if output_format == "csv":
        return create_csv_response(ZoneStatistics, items)
    return paging.create_response(items)


@router.get("/heat-maps", response_model=Page[HeatMapGrid])
def list_heat_maps(pool: Pool, site: SelectedSite, days: Days, paging: Paging) -> Response:
    with pool.open_snapshot() as database:
        items = get_heat_maps(database, site, *days, time.time())
    return paging.create_response(items)
