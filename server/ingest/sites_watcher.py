"""Reloads the sites file while the server runs."""

import dataclasses
import logging
import threading

from transom.common.errors import SettingsError
from transom.server.aggregation.site_config import apply_sites_file
from transom.server.aggregation.site_days import refresh_stale_days
from transom.server.aggregation.sites import CollectorConfig, load_sites
from transom.server.db.base import DatabaseError, open_database
from transom.server.ingest.periodic_task import PeriodicTask

log = logging.getLogger(__name__)

RELOAD_INTERVAL_S = 1.0


class SitesFileReloader:
    """Holds the configuration with the last valid content of `config.sites_path`."""

    def __init__(self, config: CollectorConfig) -> None:
        self.config = config
        self._loaded_signature: object = None
        self._last_signature: object = None

    def reload_if_changed(self) -> None:
        """Load the file once it is unchanged between two calls, so that a partial write is not applied."""
        path = self.config.sites_path
        if path is None:
            return
        try:
            status = path.stat()
            signature: object = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            signature = error.errno
        is_stable = signature == self._last_signature
        self._last_signature = signature
        if not is_stable or signature == self._loaded_signature:
            return
        self._loaded_signature = signature
        try:
            sites = load_sites(path)
        except SettingsError as error:
            log.error("the sites file is invalid, so the previous settings stay: %s", error)
            return
        if sites != self.config.sites:
            self.config = dataclasses.replace(self.config, sites=sites)
            log.info("reloaded %s", path)


class SitesFileWatcher:
    """Applies the sites file to the database in a process that runs no collector."""

    def __init__(self, database_target: str, config: CollectorConfig) -> None:
        self._database_target = database_target
        self._reloader = SitesFileReloader(config)
        self._stop_event = threading.Event()

    def stop(self) -> None:
        self._stop_event.set()

    def run(self) -> None:
        while not self._stop_event.is_set():
            try:
                self._apply_until_stopped()
            except DatabaseError as error:
                log.warning("%s; retrying", error)
                self._stop_event.wait(RELOAD_INTERVAL_S)

    def _apply_until_stopped(self) -> None:
        with open_database(self._database_target, write=True, create=False) as database:
            apply_sites_file(database, self._reloader.config)
            site_filter = self._reloader.config.site_filter
            cache_task = PeriodicTask(lambda: refresh_stale_days(database, site_filter), RELOAD_INTERVAL_S)
            while not self._stop_event.wait(RELOAD_INTERVAL_S):
                self._reloader.reload_if_changed()
                apply_sites_file(database, self._reloader.config)
                cache_task.run_slice(RELOAD_INTERVAL_S)
