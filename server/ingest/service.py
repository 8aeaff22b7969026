"""The collector's main loop: receive, store, acknowledge, then run the periodic tasks."""

import logging
import random
import time
from collections.abc import Iterator
from contextlib import closing

import msgspec

from transom.common.backoff import ExponentialBackoff
from transom.common.mqtt.client import MqttError
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import HOUR_S
from transom.server.aggregation.retention import expire_tracks
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.site_days import refresh_stale_days
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import Database, DatabaseError, open_database
from transom.server.db.schema import get_database_id
from transom.server.fleet.site_validation import find_site_warnings
from transom.server.ingest.client_id import generate_default_client_ids, reserve_client_id
from transom.server.ingest.heartbeat import HeartbeatWriter
from transom.server.ingest.history_repair import repair_history
from transom.server.ingest.inbox import Inbox
from transom.server.ingest.periodic_task import PeriodicTask
from transom.server.ingest.resend_scheduler import ResendScheduler
from transom.server.ingest.restore_detector import RestoreDetector
from transom.server.ingest.sites_watcher import RELOAD_INTERVAL_S, SitesFileReloader
from transom.server.ingest.store import MessageStore
from transom.server.ingest.subscriber import Subscriber

log = logging.getLogger(__name__)

BATCH_WINDOW_S = 0.1
"""Messages that arrive within this time share one commit."""
TASK_SLICE_S = 0.02
RESEND_INTERVAL_S = 0.25
ROLLUP_INTERVAL_S = 0.5
SITE_CHECK_INTERVAL_S = 10
RESTORE_CHECK_INTERVAL_S = 0.5
INITIAL_RETRY_DELAY_S = 0.2
MAX_RETRY_DELAY_S = 10
STOP_POLL_INTERVAL_S = 0.1
FINAL_ROLLUP_TIMEOUT_S = 30


class Collector:
    """Stores the messages of one broker in one database.

    Args:
        database_target: The path of a SQLite file, or a PostgreSQL URL.
        client_id: The MQTT client ID, or None for a default that is stable across restarts.
    """

    def __init__(
        self, mqtt: MqttSettings, database_target: str, config: CollectorConfig, client_id: str | None
    ) -> None:
        self._mqtt = mqtt
        self._database_target = database_target
        self._reloader = SitesFileReloader(config)
        self._client_id = client_id
        self._is_stopping = False
        self._has_opened_database = False
        self._has_subscribed = False
        self._backoff = ExponentialBackoff(INITIAL_RETRY_DELAY_S, MAX_RETRY_DELAY_S)
        self._last_error_text = ""
        self._logged_warnings: set[str] = set()

    @property
    def _config(self) -> CollectorConfig:
        return self._reloader.config

    def stop(self) -> None:
        """Make `run` return. It is safe to call from a signal handler."""
        self._is_stopping = True

    def run(self) -> None:
        """Collect until `stop` is called, reconnecting to the broker and the database as needed.

        Raises:
            TransomError: The database or the login is misconfigured at start, or the schema is too new.
        """
        while not self._is_stopping:
            try:
                # After the first time, an empty database is more likely to be in the middle of a restore.
                with (
                    open_database(
                        self._database_target, write=True, create=not self._has_opened_database
                    ) as database,
                    reserve_client_id(self._mqtt.address, self._generate_client_ids(database)) as client_id,
                ):
                    self._has_opened_database = True
                    self._collect_into(database, client_id)
            except DatabaseError as error:
                if not self._has_opened_database:
                    raise
                self._wait_before_retry(error)

    def _collect_into(self, database: Database, client_id: str) -> None:
        for _ in repair_history(database, self._config.site_filter):
            if self._is_stopping:
                return
        inbox = Inbox(MessageStore(database))
        inbox.recover_batches()
        rollup_task = PeriodicTask(lambda: update_rollups(database, self._config), ROLLUP_INTERVAL_S)
        tasks = [
            PeriodicTask(RestoreDetector(database).check_database, RESTORE_CHECK_INTERVAL_S),
            PeriodicTask(self._reload_sites_file, RELOAD_INTERVAL_S),
            rollup_task,
            PeriodicTask(lambda: refresh_stale_days(database, self._config.site_filter), ROLLUP_INTERVAL_S),
            PeriodicTask(lambda: expire_tracks(database, self._config, time.time()), HOUR_S),
            PeriodicTask(lambda: self._log_site_warnings(database), SITE_CHECK_INTERVAL_S),
        ]
        while not self._is_stopping:
            try:
                with closing(Subscriber(self._mqtt, client_id, self._config.site_filter)) as subscriber:
                    subscriber.connect(lambda: self._is_stopping)
                    self._process_messages(subscriber, database, inbox, tasks)
            except MqttError as error:
                if not self._has_subscribed and error.alert_name != "broker_unreachable":
                    raise
                inbox.store_deferred(time.time())
                self._reloader.reload_if_changed()
                rollup_task.run_slice(ROLLUP_INTERVAL_S)
                self._wait_before_retry(error)
        inbox.store_deferred(time.time())
        final_rollup = PeriodicTask(lambda: update_rollups(database, self._config), interval_s=0)
        final_rollup.run_slice(FINAL_ROLLUP_TIMEOUT_S)

    def _process_messages(
        self, subscriber: Subscriber, database: Database, inbox: Inbox, tasks: list[PeriodicTask]
    ) -> None:
        scheduler = ResendScheduler(self._config.site_filter)
        resend_task = PeriodicTask(
            lambda: _request_resends(scheduler, subscriber, database), RESEND_INTERVAL_S
        )
        tasks = [resend_task, *tasks]
        heartbeat = HeartbeatWriter(database, self._config.site_filter)
        has_logged_start = False
        while not self._is_stopping:
            is_busy = any(task.is_running for task in tasks)
            batch = subscriber.receive_batch(0 if is_busy else BATCH_WINDOW_S)
            online_device_ids = inbox.add_batch(batch, time.time(), is_window_full=subscriber.is_window_full)
            if online_device_ids:
                scheduler.reset_backoff(online_device_ids, time.monotonic())
            if batch:
                subscriber.acknowledge_batch()
                self._backoff.reset()
            if subscriber.is_subscribed:
                heartbeat.write_if_due()
            if subscriber.is_subscribed and not has_logged_start:
                log.info("collecting from %s into %s", self._mqtt.address, database.name)
                has_logged_start = True
                self._has_subscribed = True
                self._last_error_text = ""
            for task in tasks:
                task.run_slice(TASK_SLICE_S, is_ingest_waiting=subscriber.is_window_full)

    def _reload_sites_file(self) -> Iterator[None]:
        self._reloader.reload_if_changed()
        yield

    def _log_site_warnings(self, database: Database) -> Iterator[None]:
        for warning in find_site_warnings(database, self._config.site_filter):
            if warning not in self._logged_warnings:
                self._logged_warnings.add(warning)
                log.warning("site settings: %s", warning)
            yield

    def _generate_client_ids(self, database: Database) -> Iterator[str]:
        if self._client_id:
            return iter([self._client_id])
        return generate_default_client_ids(get_database_id(database), self._config.site_filter)

    def _wait_before_retry(self, error: Exception) -> None:
        if str(error) != self._last_error_text and not self._is_stopping:
            log.warning("%s; retrying", error)
        self._last_error_text = str(error)
        deadline_s = time.monotonic() + self._backoff.next_delay_s() * random.uniform(0.5, 1)
        while time.monotonic() < deadline_s and not self._is_stopping:
            time.sleep(STOP_POLL_INTERVAL_S)


def _request_resends(
    scheduler: ResendScheduler, subscriber: Subscriber, database: Database
) -> Iterator[None]:
    for request in scheduler.get_due_requests(database, time.monotonic()):
        subscriber.publish_command(request.topic, msgspec.json.encode(request.command))
        yield
