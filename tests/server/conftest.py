import importlib.util
import shutil
from contextlib import closing

import pytest

from tests.support.commands import require_or_skip
from transom.benchmarks.temporary_postgres import TemporaryPostgres, find_postgres_binaries
from transom.server.db.base import open_database
from transom.server.db.schema import get_table_names
from transom.server.ingest.store import MessageStore

DATABASE_TYPES = ["sqlite", pytest.param("postgres", marks=[pytest.mark.postgres, pytest.mark.slow])]
SCHEMA_FIXTURES = {"store", "api_on_each_database"}


@pytest.fixture(scope="session")
def postgres():
    require_or_skip(find_postgres_binaries(), "the PostgreSQL server")
    require_or_skip(importlib.util.find_spec("psycopg"), "psycopg")
    with TemporaryPostgres(fsync=False) as server:
        yield server


class ReusablePostgresSchema:
    """Emptying the tables takes a fraction of the time that the migrations take."""

    SCHEMA_SQL = """SELECT relname, relnatts FROM pg_class
        WHERE relnamespace = CAST(current_schema() AS regnamespace) ORDER BY relname"""

    def __init__(self, server):
        self._server = server
        self._create_schema()

    def reset_schema(self):
        """Return the URL of a schema without data. It is a new one if a test has altered the last."""
        from transom.server.db.postgres import PostgresDatabase

        with closing(PostgresDatabase(self._url, write=True)) as database:
            is_intact = database.fetch_all(self.SCHEMA_SQL) == self._relations
            if is_intact and database.fetch_all("SELECT * FROM collector") == self._collector_rows:
                database.execute(self._reset_sql)
                return self._url
        self._create_schema()
        return self._url

    def _create_schema(self):
        self._url = self._server.create_database()
        with open_database(self._url, write=True) as database:
            self._relations = database.fetch_all(self.SCHEMA_SQL)
            self._collector_rows = database.fetch_all("SELECT * FROM collector")
            sequences = database.fetch_column(
                "SELECT sequencename FROM pg_sequences WHERE schemaname = current_schema()"
            )
        statements = [f"DELETE FROM {table}" for table in get_table_names() if table != "collector"]
        statements.append("INSERT INTO alert_engine (last_number) VALUES (0)")
        statements += [f"SELECT setval('{sequence}', 1, false)" for sequence in sequences]
        self._reset_sql = ";".join(statements)


@pytest.fixture(scope="session")
def reusable_postgres_schema(postgres):
    return ReusablePostgresSchema(postgres)


@pytest.fixture(scope="session")
def sqlite_template_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "counts.db"
    open_database(str(path), write=True).close()
    return path


@pytest.fixture
def migrated_sqlite_target(sqlite_template_path, tmp_path):
    """The --db of a SQLite database with the current schema and no data, created without migrations."""
    return str(shutil.copy(sqlite_template_path, tmp_path))


@pytest.fixture(params=DATABASE_TYPES)
def target(request, tmp_path):
    """The --db of an empty database of each type. With one of `SCHEMA_FIXTURES`, it is already migrated."""
    needs_schema = not SCHEMA_FIXTURES.isdisjoint(request.fixturenames)
    if request.param == "sqlite":
        if needs_schema:
            return request.getfixturevalue("migrated_sqlite_target")
        return str(tmp_path / "counts.db")
    if needs_schema:
        return request.getfixturevalue("reusable_postgres_schema").reset_schema()
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def store(target):
    with open_database(target, write=True) as database:
        yield MessageStore(database)


@pytest.fixture
def sqlite_store(migrated_sqlite_target):
    with open_database(migrated_sqlite_target, write=True) as database:
        yield MessageStore(database)
