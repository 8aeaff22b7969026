"""The schedule of the weekly report. A position in this feed is the ordinal of a week's Monday."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from apprise import NotifyFormat

from transom.server.aggregation.calendar import Calendar
from transom.server.alerts.destinations import Notification
from transom.server.alerts.settings import WeeklyReportSettings
from transom.server.db.base import Database
from transom.server.db.queries.deliveries import DeliveryCursor
from transom.server.db.queries.sites import get_sites
from transom.server.db.site_filter import SiteFilter
from transom.server.rankings.weekly import render_weekly_report

WEEK = timedelta(weeks=1)


class WeeklyFeed:
    """A week is due for a destination once its scheduled time has passed at all of its sites."""

    name = "weekly_report"

    def __init__(self, schedule: WeeklyReportSettings) -> None:
        self._schedule = schedule
        self._calendars_by_site: dict[str, Calendar] = {}
        self._due_weeks: dict[Calendar, date] = {}

    def refresh_heads(self, database: Database, now_s: float) -> None:
        sites = get_sites(database)
        self._calendars_by_site = {site.name: Calendar(site.timezone, site.day_starts) for site in sites}
        calendars = set(self._calendars_by_site.values())
        self._due_weeks = {calendar: self._find_due_week(calendar, now_s) for calendar in calendars}

    def get_head(self, site_filter: SiteFilter) -> int:
        mondays = [self._due_weeks[calendar] for calendar in self._select_calendars(site_filter)]
        return min(mondays).toordinal() if mondays else 0

    def build_notification(
        self, database: Database, site_filter: SiteFilter, cursor: DeliveryCursor, now_s: float
    ) -> Notification | None:
        """Report only the last due week, and none that was due before the destination was added."""
        monday = date.fromordinal(self.get_head(site_filter))
        due_s = max(self._get_due_time(calendar, monday) for calendar in self._select_calendars(site_filter))
        if due_s < cursor.created:
            return None
        report = render_weekly_report(database, site_filter, monday, now_s)
        return Notification(f"[Transom] {report.title}", report.html, body_format=NotifyFormat.HTML)

    def _select_calendars(self, site_filter: SiteFilter) -> set[Calendar]:
        names = site_filter.names or self._calendars_by_site
        return {self._calendars_by_site[name] for name in names if name in self._calendars_by_site}

    def _find_due_week(self, calendar: Calendar, now_s: float) -> date:
        today = calendar.to_local_time(now_s).date()
        monday = today - timedelta(days=today.weekday())
        while self._get_due_time(calendar, monday) > now_s:
            monday -= WEEK
        return monday

    def _get_due_time(self, calendar: Calendar, monday: date) -> float:
        """Return the scheduled time after the week of `monday`, but not before its last business day ends."""
        day = monday + WEEK + timedelta(days=self._schedule.days_after_monday)
        scheduled = datetime.combine(day, self._schedule.parse_time(), ZoneInfo(calendar.timezone))
        return max(scheduled.timestamp(), calendar.get_day_start(monday + WEEK))
