"""SQLite, the default database."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from transom.common.errors import TransomError
from transom.server.db.base import Database, DatabaseError, Row, SqlDialect, format_placeholders

BUSY_TIMEOUT_S = 10
CACHE_KIB = 64 * 1024
CHECKPOINT_PAGES = 16_000
"""A batch from many devices changes thousands of pages. A checkpoint after each would double the writes."""
TEMPORARY_DATABASE = ""
"""SQLite's name for a private file that is deleted when its connection closes."""
REPLACE_VIEW_PATTERN = re.compile(r"CREATE OR REPLACE VIEW (\w+)")


class SqliteDatabase(Database):
    driver_error = sqlite3.Error
    dialect = SqlDialect(
        id_column="INTEGER PRIMARY KEY",
        without_rowid="WITHOUT ROWID",
        now_s="CAST(strftime('%s', 'now') AS INTEGER)",
        # Without statistics, SQLite chooses a join order that takes quadratic time.
        ordered_join="CROSS JOIN",
        greatest="MAX",
        json_true="1",
        json_field="json_extract({}, '$.{}')".format,
        to_timestamp="datetime({}, 'unixepoch')".format,
        parse_timestamp="datetime({})".format,
        parse_date="date({})".format,
        json_members="json_each({}, '$.{}')".format,
    )

    def __init__(self, file_name: str, write: bool) -> None:
        self.name = file_name
        self._is_writer = write
        path = Path(file_name).absolute()
        if write and not path.parent.exists():
            raise TransomError(f"{file_name}: no such directory")
        if not write and not path.exists():
            raise TransomError(f"{file_name}: no such file")
        with self._translate_errors():
            uri = f"{path.as_uri()}?mode={'rwc' if write else 'ro'}"
            self._connection = sqlite3.connect(
                uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
        self._path = path
        self._inode = path.stat().st_ino
        if self.fetch_all("SELECT 1 FROM sqlite_master LIMIT 1") and not self.has_table("collector"):
            self.close()
            raise TransomError(f"{file_name} is not a collector database; give the collector its own file")
        self.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        if write:
            self.execute("PRAGMA journal_mode = WAL")
            self.execute("PRAGMA synchronous = FULL")
            self.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._is_writer:
            self._check_file_identity()
        with self._translate_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if self._is_writer else "BEGIN")
            yield

    def lock_sites(self, site_ids: Iterable[int]) -> None:
        """Do nothing: a write transaction locks the whole file."""

    def lock_schema(self, *, is_exclusive: bool) -> None:
        """Do nothing: a write transaction locks the whole file."""

    def detach_changes(self) -> None:
        """Switch to a temporary copy of the file."""
        with self._translate_errors(), closing(self._connection) as original:
            self._connection = sqlite3.connect(
                TEMPORARY_DATABASE, isolation_level=None, check_same_thread=False
            )
            original.backup(self._connection)

    def execute_ddl(self, statement: str) -> None:
        match = REPLACE_VIEW_PATTERN.search(statement)
        if match:
            self.execute(f"DROP VIEW {match[1]}")
        self.execute(REPLACE_VIEW_PATTERN.sub(r"CREATE VIEW \1", statement))

    def advance_id_sequence(self, table: str) -> None:
        """Do nothing: the next ID is always above the highest one."""

    @contextmanager
    def overwrite_deleted_rows(self) -> Iterator[None]:
        self.execute("PRAGMA secure_delete = ON")
        yield
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def has_table(self, name: str) -> bool:
        return bool(self.fetch_all("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def get_columns(self, table_or_view: str) -> list[str]:
        return self.fetch_column("SELECT name FROM pragma_table_info(?)", table_or_view)

    def close(self) -> None:
        self._connection.close()

    def _check_file_identity(self) -> None:
        """Commits to a file that was deleted or replaced would succeed, and be lost."""
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            # Otherwise the old file's write-ahead log would be applied to the new file.
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            raise DatabaseError(f"{self.name} was replaced or deleted")

    def _execute(self, sql: str, parameters: Row) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def _stream(self, sql: str, parameters: Row) -> Iterable[Row]:
        return self._execute(sql, parameters)

    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[Row], on_conflict: str) -> None:
        sql = f"""INSERT INTO {table} ({", ".join(columns)})
            VALUES {format_placeholders(columns)} ON CONFLICT {on_conflict}"""
        self._connection.executemany(sql, rows)

    def _append(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES {format_placeholders(columns)}"
        self._connection.executemany(sql, rows)
