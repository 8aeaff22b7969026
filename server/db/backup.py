"""Backups as SQLite files, whichever database they come from, and their restoration."""

import itertools
import os
import tempfile
from pathlib import Path

from transom.common.errors import TransomError
from transom.server.db.base import Database, open_database
from transom.server.db.schema import get_table_names, write_transaction

ROWS_PER_STATEMENT = 5000
CONTENT_TABLES = ("sites", "users")
"""A database in which these are empty holds nothing that a restore could destroy."""


def create_backup(target: str, backup_path: Path) -> None:
    """Write one snapshot of the database `target` to a new file that only its owner can read.

    Raises:
        TransomError: `backup_path` exists, or the database cannot be read. No file is left behind.
    """
    if os.path.lexists(backup_path):
        raise TransomError(f"{backup_path} exists; give a new file name for the backup")
    if not backup_path.absolute().parent.is_dir():
        raise TransomError(f"{backup_path}: no such directory")
    with open_database(target) as source, tempfile.TemporaryDirectory(dir=backup_path.parent) as directory:
        partial_path = Path(directory, "backup.db")
        partial_path.touch(mode=0o600)
        with open_database(str(partial_path), write=True) as backup:
            # A file with a write-ahead log cannot be opened in a read-only directory.
            backup.execute("PRAGMA journal_mode = DELETE")
            with source.transaction(), backup.transaction():
                _replace_rows(source, backup)
        partial_path.rename(backup_path)


def restore_backup(backup_path: Path, target: str, *, may_replace: bool) -> None:
    """Replace the content of the database `target` in one transaction. Collectors can keep running.

    Args:
        backup_path: A backup, or any collector database in SQLite. An older format is migrated.
        may_replace: Whether `target` may already have sites or users.

    Raises:
        TransomError: The backup is damaged or too new, or `target` has content. `target` is unchanged.
    """
    with open_database(str(backup_path)) as backup, backup.transaction():
        if Path(target).exists() and backup_path.samefile(target):
            raise TransomError(f"{backup_path} is the database itself")
        for result in backup.fetch_column("PRAGMA quick_check"):
            # SQLite 3.40 reports false NULL values in tables WITHOUT ROWID. A real one fails its INSERT.
            if result != "ok" and not result.startswith("NULL value in"):
                raise TransomError(f"{backup_path} is damaged: {result}")
        with open_database(target, write=True) as database, write_transaction(database, is_exclusive=True):
            has_content = any(
                database.fetch_all(f"SELECT 1 FROM {table} LIMIT 1") for table in CONTENT_TABLES
            )
            if has_content and not may_replace:
                raise TransomError(f"{database.name} is not empty; add --replace to overwrite all of it")
            _replace_rows(backup, database)


def _replace_rows(source: Database, destination: Database) -> None:
    for table in get_table_names():
        columns = destination.get_columns(table)
        destination.execute(f"DELETE FROM {table}")
        rows = source.stream_rows(f"SELECT {', '.join(columns)} FROM {table}")
        while chunk := list(itertools.islice(rows, ROWS_PER_STATEMENT)):
            destination.insert_rows(table, columns, chunk)
        if "id" in columns:
            destination.advance_id_sequence(table)
