"""A background service that repeats one function on its own database connection."""

import logging
import threading
import time
from collections.abc import Callable

from transom.server.db.base import Database, DatabaseError, open_database

log = logging.getLogger(__name__)

RETRY_DELAY_S = 2
IDLE_TO_WORK_RATIO = 4
MAX_IDLE_S = 5
READER_LIFETIME_S = 60
"""A read-only connection does not notice that its SQLite file was replaced, so it is reopened."""


class PollingService:
    """Calls `poll` with a connection and the Unix time every `interval_s`, or less often if it is slow."""

    def __init__(
        self, target: str, poll: Callable[[Database, float], None], interval_s: float, *, write: bool
    ) -> None:
        self._target = target
        self._poll = poll
        self._interval_s = interval_s
        self._write = write
        self._stop_event = threading.Event()
        self._last_error_text = ""

    def run(self) -> None:
        """Block until `stop` is called. After a `DatabaseError`, reconnect."""
        while not self._stop_event.is_set():
            try:
                with open_database(self._target, write=self._write, create=False) as database:
                    self._poll_repeatedly(database)
            except DatabaseError as error:
                if str(error) != self._last_error_text:
                    log.warning("%s; retrying", error)
                self._last_error_text = str(error)
                self._stop_event.wait(RETRY_DELAY_S)

    def stop(self) -> None:
        self._stop_event.set()

    def _poll_repeatedly(self, database: Database) -> None:
        expiry_s = time.monotonic() + READER_LIFETIME_S
        while self._write or time.monotonic() < expiry_s:
            start_s = time.monotonic()
            self._poll(database, time.time())
            self._last_error_text = ""
            idle_s = min(IDLE_TO_WORK_RATIO * (time.monotonic() - start_s), MAX_IDLE_S)
            if self._stop_event.wait(max(self._interval_s, idle_s)):
                return
