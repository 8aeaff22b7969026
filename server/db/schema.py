"""Schema versions and migrations.

`migrations/NNN_name.sql` upgrades format NNN - 1 to format NNN, and `collector.format` holds the number of
the last migration that was applied. A migration is a Jinja template whose variables are the fields of
`SqlDialect`. Each of its statements ends with a semicolon at the end of a line. Never edit a released one.
"""

import logging
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from jinja2 import Environment, PackageLoader, StrictUndefined

from transom.common.errors import TransomError
from transom.server.db.base import Database, DatabaseError
from transom.server.db.sqlite import SqliteDatabase

log = logging.getLogger(__name__)

_templates = Environment(loader=PackageLoader("transom.server.db", "migrations"), undefined=StrictUndefined)
MIGRATION_NAMES = _templates.list_templates(extensions=["sql"])
SCHEMA_VERSION = len(MIGRATION_NAMES)
EMPTY_VERSION = 0
CREATE_TABLE_PATTERN = re.compile(r"^CREATE TABLE (\w+)", re.MULTILINE)


class NewerSchemaError(TransomError):
    """A newer release has migrated the database."""


def prepare_for_writing(database: Database, *, create: bool) -> None:
    """Apply all pending migrations in one transaction. Concurrent collectors wait for the schema lock."""
    with database.transaction():
        database.lock_schema(is_exclusive=True)
        version = get_schema_version(database)
        if not create:
            _require_schema(database, version)
        _apply_migrations(database, version)
    if EMPTY_VERSION < version < SCHEMA_VERSION:
        log.info("migrated %s from format %d to format %d", database.name, version, SCHEMA_VERSION)


def prepare_for_reading(database: Database) -> None:
    """Give a read-only connection the current schema without changing the stored database."""
    version = get_schema_version(database)
    _require_schema(database, version)
    if version == SCHEMA_VERSION:
        return
    try:
        database.detach_changes()
        with database.transaction():
            database.lock_schema(is_exclusive=True)
            _apply_migrations(database, get_schema_version(database))
    except DatabaseError as error:
        raise DatabaseError(
            f"{database.name} has format {version}; run `transom collect` on it once to migrate it to format "
            f"{SCHEMA_VERSION}. A temporary migration failed: {error}"
        ) from error


@contextmanager
def write_transaction(database: Database, *, is_exclusive: bool = False) -> Iterator[None]:
    """Run a transaction during which the database is certain to have the current schema.

    With `is_exclusive`, all other write transactions wait for it.

    Raises:
        NewerSchemaError: A newer collector has migrated the database since it was opened.
        DatabaseError: An older backup has been restored. Opening the database again migrates it.
    """
    with database.transaction():
        database.lock_schema(is_exclusive=is_exclusive)
        version = _read_format(database)
        if version != SCHEMA_VERSION:
            raise DatabaseError(f"{database.name} changed from format {SCHEMA_VERSION} to format {version}")
        yield


def get_schema_version(database: Database) -> int:
    """Return the format of `database`, or `EMPTY_VERSION` if it has no collector schema.

    Raises:
        NewerSchemaError: The format is above `SCHEMA_VERSION`.
    """
    return _read_format(database) if database.has_table("collector") else EMPTY_VERSION


def get_table_names() -> list[str]:
    """Return the tables that the migrations create. A database can also hold tables of its users."""
    scripts = (
        _templates.get_template(name).render(SqliteDatabase.dialect._asdict()) for name in MIGRATION_NAMES
    )
    return [table for script in scripts for table in CREATE_TABLE_PATTERN.findall(script)]


def get_database_id(database: Database) -> str:
    """Return the random identifier that the database got when it was created."""
    return str(database.fetch_value("SELECT id FROM collector"))


def _read_format(database: Database) -> int:
    version: int | None = database.fetch_value("SELECT format FROM collector")
    if version is None:
        raise DatabaseError(f"{database.name}: the table `collector` is empty; is a restore in progress?")
    if version > SCHEMA_VERSION:
        raise NewerSchemaError(
            f"{database.name} has format {version}, from a newer Transom; this release supports up to "
            f"format {SCHEMA_VERSION}. Upgrade Transom to open it"
        )
    return version


def _require_schema(database: Database, version: int) -> None:
    if version == EMPTY_VERSION:
        raise DatabaseError(
            f"{database.name} has no collector tables; `transom collect` creates them at start"
        )


def _apply_migrations(database: Database, version: int) -> None:
    for name in MIGRATION_NAMES[version:]:
        script = _templates.get_template(name).render(database.dialect._asdict())
        for statement in script.split(";\n"):
            database.execute_ddl(statement)
    if version == EMPTY_VERSION:
        database.insert_rows("collector", ("format", "id"), [(SCHEMA_VERSION, uuid.uuid4().hex)])
    elif version < SCHEMA_VERSION:
        database.execute("UPDATE collector SET format = ?", SCHEMA_VERSION)
