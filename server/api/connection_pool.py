"""Database connections that the request threads share."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from fastapi import Depends, Request

from transom.server.db.base import Database, DatabaseError, open_database
from transom.server.db.schema import write_transaction

MAX_READERS = 8
MAX_WRITERS = 2
ACQUIRE_TIMEOUT_S = 30


class ConnectionPool:
    """Opens connections on demand, and gives each to one thread at a time."""

    def __init__(self, target: str) -> None:
        self._readers = _Connections(target, MAX_READERS, write=False)
        self._writers = _Connections(target, MAX_WRITERS, write=True)

    @contextmanager
    def open_snapshot(self) -> Iterator[Database]:
        """Yield a read-only connection in a transaction."""
        with self._readers.acquire() as database, database.transaction():
            yield database

    @contextmanager
    def open_transaction(self) -> Iterator[Database]:
        """Yield a connection in a write transaction, which an exception rolls back."""
        with self._writers.acquire() as database, write_transaction(database):
            yield database

    def close(self) -> None:
        self._readers.close_idle()
        self._writers.close_idle()


class _Connections:
    def __init__(self, target: str, max_count: int, *, write: bool) -> None:
        self._target = target
        self._write = write
        self._slots = threading.Semaphore(max_count)
        self._idle: deque[Database] = deque()

    @contextmanager
    def acquire(self) -> Iterator[Database]:
        if not self._slots.acquire(timeout=ACQUIRE_TIMEOUT_S):
            raise DatabaseError(f"no database connection became free within {ACQUIRE_TIMEOUT_S} s")
        try:
            database = self._take_connection()
            try:
                yield database
            finally:
                self._idle.append(database)
        except DatabaseError:
            # A restart of the database breaks all connections.
            self.close_idle()
            raise
        finally:
            self._slots.release()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _take_connection(self) -> Database:
        with suppress(IndexError):
            return self._idle.pop()
        return open_database(self._target, write=self._write, create=False)


async def get_pool(request: Request) -> ConnectionPool:
    pool: ConnectionPool = request.app.state.pool
    return pool


Pool = Annotated[ConnectionPool, Depends(get_pool)]
