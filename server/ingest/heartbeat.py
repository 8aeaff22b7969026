"""Records that the collector is subscribed. Alerts use it to tell a broker outage from offline devices."""

import time

from transom.server.db.base import Database
from transom.server.db.queries.heartbeats import HEARTBEAT_INTERVAL_S, save_heartbeat
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter


class HeartbeatWriter:
    """It is not a `PeriodicTask`, whose pause after one slow commit would look like an outage."""

    def __init__(self, database: Database, site_filter: SiteFilter) -> None:
        self._database = database
        self._site_filter = site_filter
        self._due_s = 0.0

    def write_if_due(self) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + HEARTBEAT_INTERVAL_S
            with write_transaction(self._database):
                save_heartbeat(self._database, self._site_filter, time.time())
