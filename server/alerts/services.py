"""Creates the background services that evaluate alerts and deliver notifications."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from transom.server.alerts.alert_feed import AlertFeed
from transom.server.alerts.delivery import FeedSender
from transom.server.alerts.destinations import Destination
from transom.server.alerts.engine import AlertEngine
from transom.server.alerts.settings import AlertSettings
from transom.server.alerts.weekly_feed import WeeklyFeed
from transom.server.db.polling_service import PollingService

log = logging.getLogger(__name__)

EVALUATION_INTERVAL_S = 1.0
ALERT_DELIVERY_INTERVAL_S = 0.5
REPORT_DELIVERY_INTERVAL_S = 10


def create_alert_services(database_target: str, settings: AlertSettings) -> list[PollingService]:
    """Each feed has one sender for each type of destination, so that a slow mail server delays no webhook."""
    if not settings.destinations:
        log.info("alerts appear only in the dashboard; add destinations with --alerts FILE to be notified")
    polls = [(AlertEngine(settings.grace_s).evaluate_rules, EVALUATION_INTERVAL_S)]
    for destinations in _group_by_type(settings.create_destinations("alerts")):
        sender = FeedSender(AlertFeed(), destinations)
        polls.append((sender.send_due_notifications, ALERT_DELIVERY_INTERVAL_S))
    for destinations in _group_by_type(settings.create_destinations("weekly_report")):
        sender = FeedSender(WeeklyFeed(settings.weekly_report), destinations)
        polls.append((sender.send_due_notifications, REPORT_DELIVERY_INTERVAL_S))
    return [PollingService(database_target, poll, interval_s, write=True) for poll, interval_s in polls]


def _group_by_type(destinations: Sequence[Destination]) -> list[list[Destination]]:
    groups: dict[type, list[Destination]] = defaultdict(list)
    for destination in destinations:
        groups[type(destination.plugin)].append(destination)
    return list(groups.values())
