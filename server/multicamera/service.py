"""Keeps the stored counts of overlapping cameras fused while their messages arrive."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from transom.common.errors import SettingsError
from transom.common.units import HOUR_S
from transom.server.db.base import Database
from transom.server.db.polling_service import PollingService
from transom.server.db.queries import fusion as queries
from transom.server.db.queries.sites import SiteRow, get_sites
from transom.server.db.schema import write_transaction
from transom.server.multicamera.plan import SitePlan, load_plan
from transom.server.multicamera.window_fusion import WINDOW_S, WindowFusion, list_windows

log = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.5
# For each site. They bound the delay that a backlog adds to the current windows.
MAX_HOURS_PER_POLL = 24
MAX_WINDOWS_PER_POLL = 10


def load_plans(paths: Sequence[Path]) -> list[SitePlan]:
    """Raises `SettingsError` if a plan is invalid or has no entrance, or if two are for the same site."""
    plans: dict[str, SitePlan] = {}
    for path in paths:
        plan = load_plan(path)
        if not plan.lines:
            raise SettingsError(f"{path}: `lines` is missing; fusion needs the site's entrances")
        if plan.site.casefold() in plans:
            raise SettingsError(f"{path}: another --plan is for the site `{plan.site}`; combine the two")
        plans[plan.site.casefold()] = plan
    return list(plans.values())


def create_fusion_service(target: str, plans: Sequence[SitePlan]) -> PollingService:
    """Several services can share a database, because each result depends only on the stored messages."""
    for plan in plans:
        log.info("fusing the cameras %s of the site %s", ", ".join(plan.camera_names), plan.site)
    return PollingService(target, partial(update_fusion, plans), POLL_INTERVAL_S, write=True)


def update_fusion(plans: Sequence[SitePlan], database: Database, now_s: float) -> None:
    """Update the current windows of each site, and a bounded part of its queued hours."""
    plans_by_site = {plan.site.casefold(): plan for plan in plans}
    for site in get_sites(database):
        if site.name.casefold() in plans_by_site:
            _update_site(database, plans_by_site[site.name.casefold()], site, now_s)


def _update_site(database: Database, plan: SitePlan, site: SiteRow, now_s: float) -> None:
    if not queries.is_site_fused(database, site.id):
        with write_transaction(database):
            database.lock_sites([site.id])
            queries.enable_fusion(database, site.id)
    # Read before the devices, so that the device that queued an hour is known.
    queued_hours = queries.get_queued_hours(database, site.id, MAX_HOURS_PER_POLL)
    fusion = WindowFusion(database, plan, site)
    # Track messages queue no hour, and those of a recent crossing are still arriving.
    for start_s in list_windows(now_s - WINDOW_S, now_s + WINDOW_S):
        fusion.update_window(start_s)
    fused_count = 0
    for queued in queued_hours:
        for start_s in list_windows(queued.hour, queued.hour + HOUR_S):
            fused_count += fusion.update_window(start_s)
            if fused_count == MAX_WINDOWS_PER_POLL:
                return
        with write_transaction(database):
            queries.dequeue_hour(database, queued)
