"""The feed of raised and resolved alerts, and the text of its notifications."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from apprise import NotifyType

from transom.server.aggregation.site_settings import read_sites
from transom.server.alerts.destinations import Notification
from transom.server.alerts.kinds import Kind
from transom.server.alerts.records import Alert, convert_alert_row
from transom.server.db.base import Database
from transom.server.db.queries.alerts import get_changed_alerts, get_last_number
from transom.server.db.queries.deliveries import DeliveryCursor
from transom.server.db.site_filter import SiteFilter
from transom.server.reports.formatting import format_duration

MAX_LISTED_CHANGES = 100


class KindText(NamedTuple):
    label: str
    recovery: str


KIND_TEXTS = {
    Kind.OFFLINE: KindText("Offline", "The device is connected again."),
    Kind.BLIND: KindText("Camera blind", "The camera delivers usable images again."),
    Kind.MOVED: KindText("Camera moved", "The view matches its reference again."),
    Kind.NEVER_SEEN: KindText("Never seen", "The first message has arrived."),
    Kind.MISSING_MESSAGES: KindText(
        "Missing messages", "The messages have arrived, or the device has declared them dropped."
    ),
    Kind.OVER_CAPACITY: KindText("Over capacity", "The occupancy is within the capacity again."),
    Kind.LONG_QUEUE: KindText("Long queue", "The queue is within its capacity again."),
    Kind.BROKER_OUTAGE: KindText("Broker outage", "The server receives the devices' messages again."),
}


class _Change(NamedTuple):
    number: int
    is_recovery: bool
    alert: Alert
    site_label: str | None


class AlertFeed:
    name = "alerts"

    def __init__(self) -> None:
        self._head = 0

    def refresh_heads(self, database: Database, now_s: float) -> None:
        self._head = get_last_number(database)

    def get_head(self, site_filter: SiteFilter) -> int:
        return self._head

    def build_notification(
        self, database: Database, site_filter: SiteFilter, cursor: DeliveryCursor, now_s: float
    ) -> Notification | None:
        """A new destination receives the alerts that are open, but none of the history."""
        rows = [
            row
            for row in get_changed_alerts(database, site_filter, cursor.position)
            if row.resolved is None or row.resolved >= cursor.created
        ]
        if not rows:
            return None
        sites = {site.name: site for site in read_sites(database, site_filter)}
        changes = []
        for row in rows:
            site = sites.get(row.site or "")
            alert = convert_alert_row(row, site.calendar if site else None)
            site_label = site.display_name if site else row.site
            for number, is_recovery in ((row.raise_number, False), (row.recovery_number, True)):
                if number is not None and cursor.position < number <= self._head:
                    changes.append(_Change(number, is_recovery, alert, site_label))
        return _format_notification(sorted(changes, key=lambda change: change.number)) if changes else None


def _format_notification(changes: Sequence[_Change]) -> Notification:
    raised_count = sum(not change.is_recovery for change in changes)
    if len(changes) == 1:
        title = _format_heading(changes[0])
    else:
        title = f"Alerts: {raised_count} raised, {len(changes) - raised_count} resolved"
    paragraphs = [_format_paragraph(change) for change in changes[:MAX_LISTED_CHANGES]]
    if len(changes) > MAX_LISTED_CHANGES:
        paragraphs.append(f"The dashboard lists {len(changes) - MAX_LISTED_CHANGES} more.")
    notify_type = NotifyType.FAILURE if raised_count else NotifyType.SUCCESS
    return Notification(f"[Transom] {title}", "\n\n".join(paragraphs), notify_type)


def _format_heading(change: _Change) -> str:
    label = KIND_TEXTS[change.alert.kind].label
    heading = f"Resolved ({label.lower()})" if change.is_recovery else label
    subject = ", ".join(name for name in (change.site_label, change.alert.device) if name)
    return _format_line(f"{heading}: {subject}" if subject else heading)


def _format_paragraph(change: _Change) -> str:
    alert = change.alert
    lines = [_format_heading(change)]
    if change.is_recovery and alert.resolved:
        duration = format_duration(alert.resolved.timestamp() - alert.started.timestamp())
        lines.append(KIND_TEXTS[alert.kind].recovery)
        lines.append(f"From {_format_time(alert.started)} to {_format_time(alert.resolved)} ({duration}).")
        lines.append(f"The alert was: {_format_line(alert.message)}")
    else:
        lines.append(_format_line(alert.message))
        lines.append(f"Since {_format_time(alert.started)}.")
    if alert.site:
        lines.append(_format_line(f"Alert {alert.id}, {'/'.join(filter(None, (alert.site, alert.device)))}"))
    return "\n".join(lines)


def _format_time(local_time: datetime) -> str:
    return f"{local_time:%Y-%m-%d %H:%M:%S %Z}"


def _format_line(text: str) -> str:
    """Replace line breaks, so that a name cannot add a header or pass for another alert."""
    return " ".join(text.split())
