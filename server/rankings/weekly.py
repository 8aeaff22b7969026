"""Renders the weekly report as an HTML e-mail."""

from datetime import date, timedelta
from typing import NamedTuple

from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.rankings.sites import get_ranking
from transom.server.rankings.totals import compute_totals
from transom.server.reports.coverage import MIN_COMPLETE_COVERAGE
from transom.server.reports.templating import templates


class WeeklyReport(NamedTuple):
    title: str
    html: str


def render_weekly_report(
    database: Database, site_filter: SiteFilter, monday: date, now_s: float
) -> WeeklyReport:
    """Return the report on the seven business days from `monday`."""
    sunday = monday + timedelta(days=6)
    sites = get_ranking(database, site_filter, monday, sunday, now_s)
    total, *regions = compute_totals(sites)
    title = f"Weekly report, {monday} to {sunday}"
    html = templates.get_template("weekly.html").render(
        title=title, total=total, regions=regions, sites=sites, min_coverage=MIN_COMPLETE_COVERAGE
    )
    return WeeklyReport(title, html)
