"""A collector database with one backup, on SQLite or PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Protocol

from transom.benchmarks.temporary_postgres import TemporaryPostgres


class RestorableDatabase(Protocol):
    url: str
    """The collector's `--db`."""

    def back_up(self) -> None:
        """Replace the backup with the current content."""

    def restore(self) -> None:
        """Revert the database to the backup, which must exist."""


class RestorableSqlite:
    """Uses SQLite's online backup, as the `.backup` and `.restore` commands of its shell do."""

    def __init__(self, path: Path) -> None:
        self.url = str(path)
        self._backup_path = f"{path}.backup"

    def back_up(self) -> None:
        _copy_database(self.url, self._backup_path)

    def restore(self) -> None:
        _copy_database(self._backup_path, self.url)


class RestorablePostgres:
    """Uses `pg_dump` and `psql`."""

    def __init__(self, server: TemporaryPostgres) -> None:
        self.url = server.create_database()
        self._server = server
        self._dump = ""

    def back_up(self) -> None:
        self._dump = self._server.dump_database(self.url)

    def restore(self) -> None:
        self._server.run_script(self.url, self._dump)


def _copy_database(source_path: str, destination_path: str) -> None:
    with (
        closing(sqlite3.connect(source_path)) as source,
        closing(sqlite3.connect(destination_path)) as destination,
    ):
        source.backup(destination)
