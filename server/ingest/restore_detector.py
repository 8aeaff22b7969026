"""Detects that a backup has been restored into the database while the collector runs."""

from collections.abc import Iterator

from transom.server.db.base import Database, DatabaseError


class RestoreDetector:
    """Watches the number of announced messages, which decreases only when epochs are deleted."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._announced_count = 0

    def check_database(self) -> Iterator[None]:
        """Raise `DatabaseError` after a restore.

        The collector then subscribes again. The retained reports show what the backup lacks, even of a
        device that is offline.
        """
        announced_count = self._database.fetch_value("SELECT COALESCE(SUM(announced_seq), 0) FROM epochs")
        if announced_count < self._announced_count:
            raise DatabaseError(f"{self._database.name} has fewer messages, as after a restore or an erasure")
        self._announced_count = announced_count
        yield
