"""Device status, completeness and health history."""

import time
from dataclasses import dataclass

from fastapi import APIRouter, Response

from transom.server.aggregation.site_settings import read_site
from transom.server.alerts.health_history import HealthSample, get_health_history
from transom.server.api.connection_pool import Pool
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import Days, OutputFormat, Text
from transom.server.api.responses import CSV_RESPONSES, create_csv_response
from transom.server.api.site_scope import SelectedSite, SelectedSites
from transom.server.db.queries.fleet import get_completeness
from transom.server.db.site_filter import SiteFilter
from transom.server.fleet import device_list, image_accesses
from transom.server.reports.visit_sums import resolve_days

router = APIRouter(tags=["devices"])


@dataclass(frozen=True)
class Completeness:
    site: str
    device: str
    stored: int
    missing: int
    dropped: int
    conflicts: int
    rejected: int
    unsure_crossings: int


@router.get("/devices", response_model=Page[device_list.DeviceStatus], responses=CSV_RESPONSES)
def list_devices(
    pool: Pool,
    site_filter: SelectedSites,
    paging: Paging,
    device: Text | None = None,
    output_format: OutputFormat = "json",
) -> Response:
    with pool.open_snapshot() as database:
        all_items = device_list.list_devices(database, site_filter, time.time())
    items = [item for item in all_items if device in (None, item.device)]
    if output_format == "csv":
        return create_csv_response(device_list.DeviceStatus, items)
    return paging.create_response(items)


@router.get("/completeness", response_model=Page[Completeness])
def list_completeness(pool: Pool, site: SelectedSite, paging: Paging) -> Response:
    """List how many of each device's messages are stored, missing or dropped."""
    with pool.open_snapshot() as database:
        rows = get_completeness(database, SiteFilter((site,)))
    return paging.create_response([Completeness(**row._asdict()) for row in sorted(rows)])


@router.get("/image-accesses", response_model=Page[image_accesses.ImageAccessEntry])
def list_image_accesses(
    pool: Pool, site: SelectedSite, paging: Paging, device: Text | None = None
) -> Response:
    """List the snapshots, previews and recordings that were taken on the devices, newest first."""
    with pool.open_snapshot() as database:
        items = image_accesses.list_image_accesses(database, site, device)
    return paging.create_response(items)


@router.get("/health-history", response_model=Page[HealthSample])
def list_health_history(
    pool: Pool, site: SelectedSite, days: Days, paging: Paging, device: Text | None = None
) -> Response:
    """List health samples by device and then by time."""
    with pool.open_snapshot() as database:
        first_day, last_day = resolve_days(read_site(database, site), *days, time.time())
        items = get_health_history(database, site, first_day, last_day, device)
    return paging.create_response(items)
