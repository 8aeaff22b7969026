"""A site's zone statistics and heat maps, with the coverage of each device. Days are as in `counts`."""

from dataclasses import dataclass
from datetime import date

from transom.server.aggregation.site_settings import read_site
from transom.server.db.base import Database
from transom.server.db.queries.analytics import get_zone_totals
from transom.server.db.queries.sites import get_devices
from transom.server.db.site_filter import SiteFilter
from transom.server.reports.coverage import read_coverage
from transom.server.reports.heat_maps import read_heat_map
from transom.server.reports.scope import SiteScope, build_site_scope
from transom.server.reports.visit_sums import resolve_days


@dataclass(frozen=True)
class ZoneStatistics:
    """In a queue, dwell is the waiting time. It is None if no stay ended."""

    site: str
    device: str
    zone: str
    is_queue: bool
    entered: int
    peak: int
    dwell_mean_s: float | None
    dwell_max_s: float | None
    coverage: float | None


@dataclass(frozen=True)
class HeatMapGrid:
    site: str
    device: str
    rows: int
    columns: int
    cells: list[list[float]]
    """Person-seconds by row and column, over the newest week of the range."""
    coverage: float | None


def get_zone_statistics(
    database: Database, site: str, first_day: date | None, last_day: date | None, now_s: float
) -> list[ZoneStatistics]:
    scope = _read_scope(database, site, first_day, last_day, now_s)
    zones = get_zone_totals(database, scope.id, scope.period.start_s, scope.period.end_s)
    coverages = {
        device.name: read_coverage(database, scope, device, now_s).fraction
        for device in scope.devices
        if any(zone.device == device.name for zone in zones)
    }
    return [
        ZoneStatistics(
            site=site,
            device=zone.device,
            zone=zone.zone,
            is_queue=bool(zone.is_queue),
            entered=zone.entered,
            peak=zone.peak,
            dwell_mean_s=zone.dwell_mean_s,
            dwell_max_s=zone.dwell_max_s,
            coverage=coverages[zone.device],
        )
        for zone in zones
    ]


def get_heat_maps(
    database: Database, site: str, first_day: date | None, last_day: date | None, now_s: float
) -> list[HeatMapGrid]:
    scope = _read_scope(database, site, first_day, last_day, now_s)
    grids = []
    for device in scope.devices:
        heat_map = read_heat_map(database, device, scope.period)
        if heat_map:
            coverage = read_coverage(database, scope, device, now_s).fraction
            cells = heat_map.presence_s.round(1).tolist()
            grids.append(
                HeatMapGrid(site, device.name, heat_map.row_count, heat_map.column_count, cells, coverage)
            )
    return grids


def _read_scope(
    database: Database, site_name: str, first_day: date | None, last_day: date | None, now_s: float
) -> SiteScope:
    site = read_site(database, site_name)
    devices = get_devices(database, SiteFilter((site_name,)))
    return build_site_scope(site, devices, *resolve_days(site, first_day, last_day, now_s))
