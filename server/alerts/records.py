"""Reads and acknowledges alerts. A condition that is still in its grace period is not an alert."""

from dataclasses import dataclass
from datetime import datetime

from transom.server.aggregation.calendar import Calendar
from transom.server.alerts.kinds import Kind
from transom.server.db.base import Database
from transom.server.db.queries.alerts import (
    AlertRow,
    get_raised_alert,
    get_raised_alerts,
    save_acknowledgement,
)
from transom.server.db.queries.sites import get_sites
from transom.server.db.site_filter import ALL_SITES, SiteFilter


@dataclass(frozen=True)
class Alert:
    id: int
    site: str | None
    """None for a broker outage, whose times are in UTC."""
    device: str | None
    kind: Kind
    message: str
    started: datetime
    resolved: datetime | None
    acknowledged: datetime | None
    acknowledged_by: str | None


def get_alerts(
    database: Database,
    site_filter: SiteFilter = ALL_SITES,
    *,
    device: str | None = None,
    is_open_only: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Alert]:
    """Return open alerts, then resolved ones, the newest first. A broker outage matches every filter."""
    rows = get_raised_alerts(
        database, site_filter, device=device, is_open_only=is_open_only, limit=limit, offset=offset
    )
    calendars = _get_calendars(database, site_filter)
    return [convert_alert_row(row, calendars.get(row.site)) for row in rows]


def get_alert(database: Database, alert_id: int) -> Alert | None:
    row = get_raised_alert(database, alert_id)
    return convert_alert_row(row, _get_calendars(database, ALL_SITES).get(row.site)) if row else None


def acknowledge_alert(database: Database, alert_id: int, actor: str, now_s: float) -> None:
    """Record who has seen the alert. The first acknowledgement stays, and the recovery is still notified."""
    save_acknowledgement(database, alert_id, actor, now_s)


def convert_alert_row(row: AlertRow, calendar: Calendar | None) -> Alert:
    """Return `row` with its times in the time zone of `calendar`, or in UTC."""
    to_local_time = (calendar or Calendar()).to_local_time
    return Alert(
        id=row.id,
        site=row.site,
        device=row.device,
        kind=Kind(row.kind),
        message=row.message,
        started=to_local_time(int(row.started)),
        resolved=None if row.resolved is None else to_local_time(int(row.resolved)),
        acknowledged=None if row.acknowledged is None else to_local_time(int(row.acknowledged)),
        acknowledged_by=row.acknowledged_by,
    )


def _get_calendars(database: Database, site_filter: SiteFilter) -> dict[str | None, Calendar]:
    return {site.name: Calendar(site.timezone) for site in get_sites(database, site_filter)}
