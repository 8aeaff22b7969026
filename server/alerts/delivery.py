"""Delivers a feed of notifications to its destinations: in order, once each, and with retries.

Each destination has a cursor in the database. A process leases the cursor before it sends, so that of
several processes only one does. A process that is killed between sending and advancing the cursor causes a
repeat after `LEASE_S`: neither SMTP nor HTTP can tell whether the first attempt arrived.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from transom.common.backoff import ExponentialBackoff
from transom.server.alerts.destinations import DeliveryError, Destination, Notification
from transom.server.db.base import Database
from transom.server.db.queries.deliveries import DeliveryCursor, get_cursors, insert_cursors, replace_cursor
from transom.server.db.queries.sites import get_sites
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

log = logging.getLogger(__name__)

LEASE_S = 300
"""Longer than the sum of the timeouts of one SMTP session."""
INITIAL_RETRY_DELAY_S = 2
MAX_RETRY_DELAY_S = 300
MAX_POLL_DURATION_S = 10
"""No attempt starts later than this in one poll, so that the process can stop."""


class Feed(Protocol):
    """A sequence of things to notify, with increasing positions."""

    name: str

    def refresh_heads(self, database: Database, now_s: float) -> None:
        """Read what `get_head` needs."""

    def get_head(self, site_filter: SiteFilter) -> int:
        """Return the last position that is due."""

    def build_notification(
        self, database: Database, site_filter: SiteFilter, cursor: DeliveryCursor, now_s: float
    ) -> Notification | None:
        """Return what follows `cursor`, up to the head, or None if nothing concerns this destination."""


class FeedSender:
    def __init__(self, feed: Feed, destinations: Sequence[Destination]) -> None:
        self._feed = feed
        self._destinations = {destination.name: destination for destination in destinations}
        self._backoffs: dict[str, ExponentialBackoff] = defaultdict(
            lambda: ExponentialBackoff(INITIAL_RETRY_DELAY_S, MAX_RETRY_DELAY_S)
        )
        self._unsaved_release: tuple[DeliveryCursor, DeliveryCursor] | None = None
        self._has_checked_sites = False

    def send_due_notifications(self, database: Database, now_s: float) -> None:
        """Make one attempt for each destination that is behind, unless it is leased or backing off."""
        start_s = time.monotonic()
        self._save_release(database)
        if not self._has_checked_sites:
            self._warn_of_unknown_sites(database)
        self._feed.refresh_heads(database, now_s)
        for cursor in self._load_cursors(database, now_s):
            destination = self._destinations[cursor.destination]
            elapsed_s = time.monotonic() - start_s
            if elapsed_s > MAX_POLL_DURATION_S:
                return
            if (
                cursor.position < self._feed.get_head(destination.site_filter)
                and cursor.next_attempt <= now_s
            ):
                self._send_to_destination(database, destination, cursor, now_s + elapsed_s)

    def _warn_of_unknown_sites(self, database: Database) -> None:
        """This is not an error, because a site can connect later."""
        known_sites = {site.name for site in get_sites(database)}
        for destination in self._destinations.values():
            for site in sorted(set(destination.site_filter.names) - known_sites):
                log.warning("--alerts: the site %r of %s is unknown; check its name", site, destination.name)
        self._has_checked_sites = True

    def _load_cursors(self, database: Database, now_s: float) -> list[DeliveryCursor]:
        """Return the cursors of the destinations. Those that have failed come last."""
        with write_transaction(database):
            new_names = self._destinations.keys() - get_cursors(database, self._feed.name).keys()
            insert_cursors(database, self._feed.name, new_names, now_s)
            cursors = get_cursors(database, self._feed.name)
        return sorted((cursors[name] for name in self._destinations), key=lambda cursor: cursor.next_attempt)

    def _send_to_destination(
        self, database: Database, destination: Destination, cursor: DeliveryCursor, now_s: float
    ) -> None:
        notification = self._feed.build_notification(database, destination.site_filter, cursor, now_s)
        advanced = cursor._replace(position=self._feed.get_head(destination.site_filter), next_attempt=0)
        if notification is None:
            _swap_cursor(database, cursor, advanced)
            return
        leased = cursor._replace(next_attempt=now_s + LEASE_S)
        if not _swap_cursor(database, cursor, leased):
            return
        backoff = self._backoffs[destination.name]
        try:
            destination.send_notification(notification)
        except DeliveryError as error:
            delay_s = backoff.next_delay_s()
            log.warning("%s; retrying in %d s", error, delay_s)
            self._unsaved_release = (leased, cursor._replace(next_attempt=now_s + delay_s))
        else:
            log.info("notified %s: %s", destination.name, notification.title)
            backoff.reset()
            self._unsaved_release = (leased, advanced)
        self._save_release(database)

    def _save_release(self, database: Database) -> None:
        """If the database fails now, the next poll saves the result of the attempt before anything else."""
        if self._unsaved_release:
            _swap_cursor(database, *self._unsaved_release)
            self._unsaved_release = None


def _swap_cursor(database: Database, old: DeliveryCursor, new: DeliveryCursor) -> bool:
    with write_transaction(database):
        return replace_cursor(database, old, new)
