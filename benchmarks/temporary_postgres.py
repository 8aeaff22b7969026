"""A temporary PostgreSQL server on a Unix socket, for the benchmarks and the tests."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from transom.common.errors import TransomError

ROLE = "transom"
UNPRIVILEGED_USER = "nobody"
"""Runs the server if the caller is root, which PostgreSQL refuses."""


def find_postgres_binaries() -> Path | None:
    """Return the directory of the server's programs, which Debian does not add to PATH."""
    directories = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), *os.get_exec_path()]
    initdb = shutil.which("initdb", path=os.pathsep.join(map(str, directories)))
    return Path(initdb).resolve().parent if initdb else None


class TemporaryPostgres:
    """A context manager that runs a server in a temporary directory accessible only to its user.

    Args:
        fsync: If false, committed data survives a crash of the server, but not of the operating system.
    """

    def __init__(self, *, fsync: bool = True) -> None:
        self._fsync = fsync
        self._user = UNPRIVILEGED_USER if os.geteuid() == 0 else None
        self._directory = Path()
        self._database_count = 0

    def __enter__(self) -> "TemporaryPostgres":
        self._directory = Path(tempfile.mkdtemp(prefix="transom-postgres-"))
        try:
            if self._user:
                shutil.chown(self._directory, self._user)
            self._run_program(
                "initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--no-locale", "-U", ROLE
            )
            self.start()
        except BaseException:
            shutil.rmtree(self._directory)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(kill=True)
        shutil.rmtree(self._directory)

    def create_database(self) -> str:
        """Return a URL without tables. It selects a new schema, which is much faster to create."""
        name = self._generate_name()
        self.run_script(self._format_url("postgres"), f"CREATE SCHEMA {name}")
        return f"{self._format_url('postgres')}&options=-csearch_path%3D{name}"

    def load_dump(self, dump: str) -> str:
        """Run the output of `pg_dump` in a new database, and return the URL of that database."""
        name = self._generate_name()
        self.run_script(self._format_url("postgres"), f"CREATE DATABASE {name}")
        self.run_script(self._format_url(name), dump)
        return self._format_url(name)

    def dump_database(self, url: str) -> str:
        """Return a script with which `run_script` restores the current schema of `url` and its rows."""
        schema = self.run_script(url, "SELECT current_schema()").strip()
        return self._run_program("pg_dump", "--clean", f"--schema={schema}", url)

    def run_script(self, url: str, script: str) -> str:
        """Run `script` with psql, and return its output. The first error raises `TransomError`."""
        options = ("--no-psqlrc", "--quiet", "--tuples-only", "--set=ON_ERROR_STOP=1")
        return self._run_program("psql", *options, url, input_text=script)

    def start(self) -> None:
        options = f"-c listen_addresses= -c unix_socket_directories={self._directory} -c fsync={self._fsync}"
        self._run_program("pg_ctl", "start", "--wait", "--log=server.log", f"--options={options}")

    def stop(self, *, kill: bool = False) -> None:
        """Stop the server. With `kill`, it stops without a checkpoint, as in a crash."""
        self._run_program("pg_ctl", "stop", "--wait", f"--mode={'immediate' if kill else 'fast'}")

    def _generate_name(self) -> str:
        self._database_count += 1
        return f"counts_{self._database_count}"

    def _format_url(self, database_name: str) -> str:
        return f"postgresql://{ROLE}@/{database_name}?host={quote(str(self._directory))}"

    def _run_program(self, program: str, *arguments: str, input_text: str = "") -> str:
        binary_directory = find_postgres_binaries()
        if binary_directory is None:
            raise TransomError("the PostgreSQL server is not installed; run apt install postgresql")
        result = subprocess.run(
            [binary_directory / program, *arguments],
            cwd=self._directory,
            env={"PGDATA": str(self._directory / "data"), "PATH": os.defpath},
            user=self._user,
            input=input_text,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if result.returncode:
            raise TransomError(f"{program} failed: {result.stderr.strip()}")
        return result.stdout


def iterate_empty_databases() -> Iterator[tuple[str, str]]:
    """Yield the name and an empty `--db` of each database type. Each exists until the next iteration."""
    with tempfile.TemporaryDirectory() as directory:
        yield "SQLite", str(Path(directory, "counts.db"))
    with TemporaryPostgres() as server:
        yield "PostgreSQL", server.create_database()
