"""The database interface. All differences between SQLite and PostgreSQL are behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import starmap
from typing import Any, ClassVar, NamedTuple, TypeVar

from transom.common.errors import TransomError

POSTGRES_SCHEMES = ("postgresql", "postgres")

Row = tuple[Any, ...]
RowT = TypeVar("RowT")


class DatabaseError(TransomError):
    """The database failed or is unreachable. The current transaction was rolled back."""


class SqlDialect(NamedTuple):
    """The SQL fragments that migration templates can use."""

    id_column: str
    """The type of an automatically numbered primary key."""
    without_rowid: str
    """The table option that stores rows in primary key order, if there is one."""
    now_s: str
    """The current time in whole Unix seconds."""
    ordered_join: str
    """An inner join whose left side is the outer loop."""
    greatest: str
    """The function that returns the largest of its arguments."""
    json_true: str
    """The value of `json_field` for a JSON `true`."""
    json_field: Callable[[str, str], str]
    """Maps a JSON column and a key to the expression for that key's value."""
    to_timestamp: Callable[[str], str]
    """Converts Unix seconds to a timestamp with time zone."""
    parse_timestamp: Callable[[str], str]
    """Converts ISO 8601 text to a timestamp without time zone."""
    parse_date: Callable[[str], str]
    json_members: Callable[[str, str], str]
    """Maps a JSON column and the key of an object to a table with the columns `key` and `value`."""


class Database(ABC):
    """One connection. Statements use `?` placeholders, and every method can raise `DatabaseError`."""

    name: str
    """Identifies the database in messages. It contains no password."""
    dialect: ClassVar[SqlDialect]
    driver_error: ClassVar[type[Exception]]
    """The base class of the driver's exceptions."""

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, sql: str, *parameters: object) -> None:
        """Run a statement and discard its result."""
        self.fetch_all(sql, *parameters)

    def fetch_all(self, sql: str, *parameters: object) -> list[Row]:
        """Run a statement and return its rows as plain tuples."""
        with self._translate_errors():
            cursor = self._execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    def fetch_rows(self, row_type: Callable[..., RowT], sql: str, *parameters: object) -> list[RowT]:
        """Run a statement and pass the columns of each row, in order, to `row_type`."""
        return list(starmap(row_type, self.fetch_all(sql, *parameters)))

    def fetch_column(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement that selects one column, and return its values."""
        return [value for (value,) in self.fetch_all(sql, *parameters)]

    def fetch_value(self, sql: str, *parameters: object) -> Any:
        """Run a statement that selects at most one value, and return it, or None if there is no row."""
        values = self.fetch_column(sql, *parameters)
        return values[0] if values else None

    def stream_rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Yield rows without loading all of them. Run no other statement until the iterator ends."""
        with self._translate_errors():
            yield from self._stream(sql, parameters)

    def insert_rows(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], on_conflict: str = "DO NOTHING"
    ) -> None:
        """Insert `rows`. If `on_conflict` updates, no two of `rows` may have the same key."""
        if rows:
            with self._translate_errors():
                self._insert(table, columns, rows, on_conflict)

    def append_rows(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Insert `rows` whose keys are known to be new. It is faster than `insert_rows`."""
        if rows:
            with self._translate_errors():
                self._append(table, columns, rows)

    def upsert_rows(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], key_columns: Sequence[str]
    ) -> None:
        """Insert `rows`, or overwrite the other `columns` of an existing row with the same `key_columns`."""
        assignments = [f"{column} = excluded.{column}" for column in columns if column not in key_columns]
        on_conflict = f"({', '.join(key_columns)}) DO UPDATE SET {', '.join(assignments)}"
        self.insert_rows(table, columns, rows, on_conflict)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            raise DatabaseError(f"{self.name}: {' '.join(str(error).split())}") from error

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Return an atomic transaction that is durable when it ends. A reader sees one snapshot in it."""

    @abstractmethod
    def lock_sites(self, site_ids: Iterable[int]) -> None:
        """Block other collectors' writes to these sites until the transaction ends."""

    @abstractmethod
    def lock_schema(self, *, is_exclusive: bool) -> None:
        """Take the schema lock until the transaction ends: exclusive to migrate, shared to write rows."""

    @abstractmethod
    def detach_changes(self) -> None:
        """Make a read-only connection writable. Its changes stay private and are discarded by `close`."""

    @abstractmethod
    def execute_ddl(self, statement: str) -> None:
        """Run one statement of a migration. It may be a `CREATE OR REPLACE VIEW`."""

    @abstractmethod
    def advance_id_sequence(self, table: str) -> None:
        """Make the automatic IDs of `table` continue above the rows that were inserted with explicit ones."""

    @abstractmethod
    def overwrite_deleted_rows(self) -> AbstractContextManager[None]:
        """Return a context whose deletions leave no copy, if possible. Enter it outside a transaction."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def get_columns(self, table_or_view: str) -> list[str]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _execute(self, sql: str, parameters: Row) -> Any:
        """Return a DB-API cursor with the result."""

    @abstractmethod
    def _stream(self, sql: str, parameters: Row) -> Iterable[Row]: ...

    @abstractmethod
    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[Row], on_conflict: str) -> None: ...

    @abstractmethod
    def _append(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None: ...


def format_integers(values: Iterable[int]) -> str:
    """Return the list for an `IN`. The values are literals, because the number of parameters is limited."""
    literals = ",".join(f"{value:d}" for value in values)
    return f"({literals or 'NULL'})"


def format_placeholders(values: Sequence[object]) -> str:
    """Return the list for an `IN` or `VALUES`, with one `?` for each of `values`."""
    placeholders = ",".join("?" * len(values))
    return f"({placeholders or 'NULL'})"


def open_database(target: str, *, write: bool = False, create: bool = True) -> Database:
    """Open a collector database with the current schema.

    Args:
        target: The path of a SQLite file, or a PostgreSQL URL.
        write: Whether to open it for writing, which migrates an older database in place. A reader gets a
            private migrated copy, and never changes the database.
        create: Whether a writer creates the schema in an empty database.

    Raises:
        DatabaseError: The database is unreachable, or has no collector schema.
        TransomError: `target` is invalid, or the database has a newer format.
    """
    from transom.server.db.schema import prepare_for_reading, prepare_for_writing

    database = _connect(target, write)
    try:
        if write:
            prepare_for_writing(database, create=create)
        else:
            prepare_for_reading(database)
    except BaseException:
        database.close()
        raise
    return database


def _connect(target: str, write: bool) -> Database:
    scheme, separator, remainder = target.partition("://")
    if not separator:
        from transom.server.db.sqlite import SqliteDatabase

        return SqliteDatabase(target, write)
    if scheme.casefold() not in POSTGRES_SCHEMES:
        raise TransomError(f"--db must be the path of a SQLite file or a postgresql:// URL, got {scheme}://")
    try:
        from transom.server.db.postgres import PostgresDatabase
    except ImportError:
        raise TransomError(
            "PostgreSQL needs psycopg; in the checkout, run pip install '.[postgres]'"
        ) from None
    return PostgresDatabase(f"postgresql://{remainder}", write)
