"""A site's zones, queues, areas, flows, groups, speeds, alerts and heat maps."""

from typing import NamedTuple

import numpy as np

from transom.server.db.base import Database
from transom.server.db.queries import analytics as queries
from transom.server.reports import charts
from transom.server.reports.charts import BarChart
from transom.server.reports.formatting import format_number
from transom.server.reports.heat_maps import HeatMapFigure, read_heat_map
from transom.server.reports.period import Period, divide_or_nan, group_rows
from transom.server.reports.scope import SiteScope


class ZoneSummary(NamedTuple):
    """A mean or maximum without a sample is None."""

    device: str
    zone: str
    is_queue: bool
    visit_count: float
    mean_dwell_s: float | None
    max_dwell_s: float | None
    mean_present: float | None
    max_present: float
    charts: list[BarChart]


class Analytics(NamedTuple):
    zones: list[ZoneSummary]
    area_charts: list[BarChart]
    flows: list[queries.FlowTotalRow]
    """The busiest first."""
    groups: list[queries.GroupTotalRow]
    speeds: list[queries.SpeedTotalRow]
    alerts: list[queries.AlertTotalRow]
    heat_maps: list[HeatMapFigure]


def read_analytics(database: Database, site: SiteScope, now_s: float) -> Analytics:
    period = site.period
    zones = []
    area_charts = []
    heat_maps = []
    for device in site.devices:
        zone_rows = queries.get_zone_hours(database, device.id, period.start_s, period.end_s)
        for zone, rows in group_rows(zone_rows, "zone").items():
            zones.append(_summarise_zone(period, device.name, zone, rows))
        area_rows = queries.get_area_hours(database, device.id, period.start_s, period.end_s)
        for area, changes in group_rows(area_rows, "area").items():
            area_charts.append(_build_area_chart(period, f"{area} ({device.name})", changes, now_s))
        heat_map = read_heat_map(database, device, period)
        if heat_map:
            heat_maps.append(heat_map)
    flows = queries.get_flow_totals(database, site.id, period.start_s, period.end_s)
    return Analytics(
        zones=zones,
        area_charts=area_charts,
        flows=sorted(flows, key=lambda flow: -flow.people),
        groups=queries.get_group_totals(database, site.id, period.start_s, period.end_s),
        speeds=queries.get_speed_totals(database, site.id, period.start_s, period.end_s),
        alerts=queries.get_alert_totals(database, site.id, period.start_s, period.end_s),
        heat_maps=heat_maps,
    )


def _summarise_zone(period: Period, device: str, zone: str, rows: list[queries.ZoneHourRow]) -> ZoneSummary:
    is_queue = any(row.is_queue for row in rows)
    exited, dwell_s, person_s, observed_s = period.to_hourly_arrays(
        rows, "exited", "dwell_s", "person_s", "observed_s"
    )
    presence_name = "mean length" if is_queue else "mean number present"
    dwell_name = "mean wait in seconds" if is_queue else "mean dwell in seconds"
    axis = charts.build_hour_of_day_axis(period)
    zone_charts = []
    for name, sums, counts in ((presence_name, person_s, observed_s), (dwell_name, dwell_s, exited)):
        if counts.any():
            means = divide_or_nan(period.sum_by_hour_of_day(sums), period.sum_by_hour_of_day(counts))
            caption = f"{zone} ({device}): {name}, by hour of day"
            zone_charts.append(charts.build_bar_chart(caption, axis, means, decimals=2))
    visit_count = exited.sum()
    return ZoneSummary(
        device=device,
        zone=zone,
        is_queue=is_queue,
        visit_count=visit_count,
        mean_dwell_s=dwell_s.sum() / visit_count if visit_count else None,
        max_dwell_s=max(row.dwell_max_s for row in rows) if visit_count else None,
        mean_present=person_s.sum() / observed_s.sum() if observed_s.sum() > 0 else None,
        max_present=max(row.peak for row in rows),
        charts=zone_charts,
    )


def _build_area_chart(period: Period, title: str, rows: list[queries.AreaHourRow], now_s: float) -> BarChart:
    highest, inside = period.to_hourly_arrays(rows, "highest", "inside")
    # An area reports only changes, so each hour starts with the occupancy of the last hour that has a row.
    has_row = np.isin(period.hours, [row.hour for row in rows])
    last_row_indices = np.maximum.accumulate(np.where(has_row, np.arange(len(period.hours)), 0))
    inside_at_hour_start = np.append(0, inside[last_row_indices][:-1])
    hourly_max = np.maximum(highest, inside_at_hour_start) * (period.hours <= now_s)
    capacity = max(rows, key=lambda row: row.hour).capacity
    caption = f"{title}: maximum of people inside, by {'hour' if period.is_shown_by_hour else 'day'}"
    if capacity:
        caption += f". The line is the capacity, {format_number(capacity)}"
    if period.is_shown_by_hour:
        return charts.build_bar_chart(caption, charts.build_hour_axis(period), hourly_max, limit=capacity)
    daily_max = period.find_max_by_day(hourly_max)
    return charts.build_bar_chart(caption, charts.build_day_axis(period), daily_max, limit=capacity)
