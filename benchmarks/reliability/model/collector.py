"""A simulated server that runs the real `Collector`, with SQLite, on an `EventLoop`."""

import tempfile
from functools import cache
from pathlib import Path

from transom.benchmarks.reliability.database_backup import RestorableSqlite
from transom.benchmarks.reliability.model.device import BROKER_URL
from transom.benchmarks.reliability.model.event_loop import EventLoop, Process
from transom.common.mqtt.settings import MqttSettings
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import open_database
from transom.server.ingest.service import Collector


class SimulatedCollector:
    def __init__(self, loop: EventLoop, directory: Path) -> None:
        database_path = directory / "counts.db"
        database_path.write_bytes(_create_empty_database())
        self.database = RestorableSqlite(database_path)
        self.database.back_up()
        self._loop = loop
        self._process: Process | None = None

    def start(self) -> None:
        """Start the collector, unless it is running."""
        if self._process is None:
            self._process = Process()
            collector = Collector(MqttSettings(BROKER_URL), self.database.url, CollectorConfig(), None)
            self._loop.start_task(collector.run, self._process)

    def kill(self) -> None:
        if self._process is not None:
            self._loop.kill_process(self._process)
            self._process = None


@cache
def _create_empty_database() -> bytes:
    """Return the file's content, so that the migrations run once and not for each sequence."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "empty.db")
        with open_database(str(path), write=True):
            pass
        return path.read_bytes()
