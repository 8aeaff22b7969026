"""Sites and their settings."""

import time
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Query, Response

from transom.server.access.audit import record_change
from transom.server.aggregation.site_config import save_site_settings
from transom.server.aggregation.site_settings import Site, parse_site_settings, read_sites
from transom.server.api.authentication import Admin
from transom.server.api.connection_pool import Pool
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import Text
from transom.server.api.responses import JsonResponse, encode_json
from transom.server.api.site_scope import SelectedSite, SelectedSites, check_site_access
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter

router = APIRouter(tags=["sites"])

SettingsFields = dict[str, Any]


@dataclass(frozen=True)
class SiteSummary:
    site: str
    display_name: str
    region: str | None
    timezone: str
    capacity: int | None
    today: date
    is_open: bool


@router.get("/sites", response_model=Page[SiteSummary])
def list_sites(pool: Pool, site_filter: SelectedSites, paging: Paging) -> Response:
    now_s = time.time()
    with pool.open_snapshot() as database:
        sites = read_sites(database, site_filter)
    return paging.create_response([_summarize_site(site, now_s) for site in sites])


@router.get("/site-settings", response_model=SettingsFields)
def get_site_settings(pool: Pool, site: SelectedSite) -> Response:
    """Return a site's settings, with the keys of the sites file."""
    with pool.open_snapshot() as database:
        return JsonResponse(_read_settings(database, site))


@router.put("/site-settings", response_model=SettingsFields)
def replace_site_settings(
    pool: Pool, admin: Admin, site: Annotated[Text, Query()], body: Annotated[SettingsFields, Body()]
) -> Response:
    """Replace all of a site's settings, or create the site. A missing key gets its default."""
    check_site_access(admin, site)
    settings = parse_site_settings(body)
    with pool.open_transaction() as database:
        old_fields = _read_settings(database, site)
        save_site_settings(database, site, settings)
        new_fields = _read_settings(database, site)
        changes = [
            f"{key}: {encode_json(old_fields.get(key))} -> {encode_json(value)}"
            for key, value in new_fields.items()
            if value != old_fields.get(key)
        ]
        if changes:
            record_change(database, admin.name, "site.update", site, "; ".join(changes), time.time())
    return JsonResponse(new_fields)


def _read_settings(database: Database, site: str) -> SettingsFields:
    """Return an empty dictionary if the site does not exist."""
    sites = read_sites(database, SiteFilter((site,)))
    return msgspec.to_builtins(sites[0].settings) if sites else {}


def _summarize_site(site: Site, now_s: float) -> SiteSummary:
    return SiteSummary(
        site=site.name,
        display_name=site.display_name,
        region=site.settings.region,
        timezone=site.calendar.timezone,
        capacity=site.settings.capacity,
        today=site.calendar.get_business_day(now_s),
        is_open=site.is_open(now_s),
    )
