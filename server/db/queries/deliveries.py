"""The position of each destination in each feed of notifications."""

from collections.abc import Iterable
from typing import NamedTuple

from transom.server.db.base import Database


class DeliveryCursor(NamedTuple):
    """A row of `delivery_cursors`. The field names are the column names."""

    feed: str
    destination: str
    created: float
    position: int
    next_attempt: float


def get_cursors(database: Database, feed: str) -> dict[str, DeliveryCursor]:
    """Return the cursors of `feed` by destination."""
    sql = f"SELECT {', '.join(DeliveryCursor._fields)} FROM delivery_cursors WHERE feed = ?"
    return {cursor.destination: cursor for cursor in database.fetch_rows(DeliveryCursor, sql, feed)}


def insert_cursors(database: Database, feed: str, destinations: Iterable[str], now_s: float) -> None:
    rows = [(feed, destination, now_s) for destination in sorted(destinations)]
    database.insert_rows("delivery_cursors", ("feed", "destination", "created"), rows)


def replace_cursor(database: Database, old: DeliveryCursor, new: DeliveryCursor) -> bool:
    """Compare and swap. Return False, and change nothing, if the stored cursor is no longer `old`."""
    sql = """UPDATE delivery_cursors SET position = ?, next_attempt = ?
        WHERE feed = ? AND destination = ? AND position = ? AND next_attempt = ? RETURNING position"""
    old_values = (old.feed, old.destination, old.position, old.next_attempt)
    return bool(database.fetch_all(sql, new.position, new.next_attempt, *old_values))
