"""Alerts and their acknowledgement."""

import time
from http import HTTPStatus
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from transom.server.access.audit import record_change
from transom.server.alerts import records
from transom.server.api.authentication import Admin
from transom.server.api.connection_pool import Pool
from transom.server.api.errors import create_not_found_error
from transom.server.api.paging import Page, Paging
from transom.server.api.parameters import ResourceId, Text
from transom.server.api.responses import JsonResponse
from transom.server.api.site_scope import SelectedSites

router = APIRouter(prefix="/alerts", tags=["alerts"])


@router.get("", response_model=Page[records.Alert])
def list_alerts(
    pool: Pool,
    site_filter: SelectedSites,
    paging: Paging,
    device: Text | None = None,
    state: Literal["open", "all"] = "all",
) -> Response:
    """List open alerts first, then the newest. A broker outage has no site, and every caller sees it."""
    with pool.open_snapshot() as database:
        items = records.get_alerts(
            database,
            site_filter,
            device=device,
            is_open_only=state == "open",
            limit=paging.limit + 1,
            offset=paging.cursor,
        )
    return paging.create_partial_response(items)


@router.post("/{alert_id}/acknowledge", response_model=records.Alert)
def acknowledge_alert(pool: Pool, admin: Admin, alert_id: ResourceId) -> Response:
    now_s = time.time()
    with pool.open_transaction() as database:
        alert = records.get_alert(database, alert_id)
        if alert is None or (alert.site is not None and not admin.grant.includes_site(alert.site)):
            raise create_not_found_error("alert", alert_id)
        if not admin.grant.includes_site(alert.site):
            raise HTTPException(HTTPStatus.FORBIDDEN, "an alert without a site needs an admin of all sites")
        if alert.acknowledged is None:
            records.acknowledge_alert(database, alert_id, admin.name, now_s)
            detail = f"alert {alert_id}: {alert.message}"
            record_change(database, admin.name, "alert.acknowledge", alert.site, detail, now_s)
        return JsonResponse(records.get_alert(database, alert_id))
