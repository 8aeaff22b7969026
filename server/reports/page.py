"""Renders the report as one HTML file with no scripts and no external resources."""

from typing import NamedTuple

import numpy as np

from transom.server.aggregation.calendar import Calendar
from transom.server.db.base import Database
from transom.server.db.queries.fleet import (
    CompletenessRow,
    count_stale_hours,
    count_uncounted_conflicts,
    get_completeness,
)
from transom.server.fleet.device_list import DeviceStatus, list_devices
from transom.server.reports import charts
from transom.server.reports.analytics import Analytics, read_analytics
from transom.server.reports.coverage import compute_coverage_fraction
from transom.server.reports.footfall import Footfall, read_footfall
from transom.server.reports.scope import Scope
from transom.server.reports.templating import templates


class SiteReport(NamedTuple):
    name: str
    display_name: str
    footfall: Footfall
    analytics: Analytics


class DeviceReport(NamedTuple):
    health: DeviceStatus
    coverage_fraction: float | None


def render_page(database: Database, scope: Scope, now_s: float) -> str:
    """Return the HTML of the report on `scope`, as of the Unix time `now_s`."""
    sites = [
        SiteReport(
            site.name,
            site.site.display_name,
            read_footfall(database, site, now_s),
            read_analytics(database, site, now_s),
        )
        for site in scope.sites
    ]
    footfalls = [site.footfall for site in sites]
    period = scope.sites[0].period
    daily_visits = np.sum([footfall.period.sum_by_day(footfall.visits) for footfall in footfalls], axis=0)
    overall_chart = None
    if len(sites) > 1 and len(period.days) > 1:
        overall_chart = charts.build_bar_chart(
            "Visits by day, at all sites",
            charts.build_day_axis(period),
            daily_visits,
            is_unobserved=np.any([footfall.door_coverage.is_outage_day for footfall in footfalls], axis=0),
        )
    device_ids = [device.id for site in scope.sites for device in site.devices]
    return templates.get_template("report.html").render(
        scope=scope,
        now_s=now_s,
        created=Calendar().to_local_time(now_s),
        visit_count=daily_visits.sum(),
        busiest_day=period.days[int(daily_visits.argmax())] if daily_visits.any() else None,
        door_coverage_fraction=compute_coverage_fraction([footfall.door_coverage for footfall in footfalls]),
        stale_hour_count=count_stale_hours(database, device_ids),
        uncounted_conflict_count=count_uncounted_conflicts(database, device_ids),
        overall_chart=overall_chart,
        sites=sites,
        devices=_read_devices(database, scope, sites, now_s),
        completeness=_read_completeness(database, scope),
    )


def _read_devices(
    database: Database, scope: Scope, sites: list[SiteReport], now_s: float
) -> list[DeviceReport]:
    """Return the devices, those with a problem first."""
    coverage_fractions: dict[tuple[str, str | None], float | None] = {
        (site.name, device): coverage.fraction
        for site in sites
        for device, coverage in site.footfall.coverage_by_device.items()
    }
    statuses = sorted(list_devices(database, scope.site_filter, now_s), key=lambda status: not status.problem)
    return [DeviceReport(status, coverage_fractions.get((status.site, status.device))) for status in statuses]


def _read_completeness(database: Database, scope: Scope) -> list[CompletenessRow]:
    """Return each device's message counts, those with an anomaly first."""
    rows = get_completeness(database, scope.site_filter)
    return sorted(rows, key=lambda row: (not row.has_anomaly, row.site, row.device))
