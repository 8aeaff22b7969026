"""Limits failed password checks. The counts are in the database, so they apply across processes."""

from typing import NamedTuple

from transom.common.units import MINUTE_S
from transom.server.access.hashing import hash_token
from transom.server.access.users import normalize_username
from transom.server.db.base import Database

WINDOW_S = 15 * MINUTE_S
MAX_FAILURES_PER_USERNAME_AND_ADDRESS = 10
MAX_FAILURES_PER_ADDRESS = 50
MAX_FAILURES_PER_USERNAME = 100
"""Higher than the limits of one address, so that one client cannot lock a user out."""


class LoginAttempt(NamedTuple):
    username: str
    address: str

    @property
    def username_hash(self) -> str:
        """Stored instead of the username, because users sometimes enter their password in that field."""
        return hash_token(normalize_username(self.username))


def get_retry_delay_s(database: Database, attempt: LoginAttempt, now_s: float) -> float:
    """Return the time until `attempt` is allowed, or 0 if it is allowed now."""
    limits = (
        (
            MAX_FAILURES_PER_USERNAME_AND_ADDRESS,
            "username_hash = ? AND address = ?",
            (attempt.username_hash, attempt.address),
        ),
        (MAX_FAILURES_PER_ADDRESS, "address = ?", (attempt.address,)),
        (MAX_FAILURES_PER_USERNAME, "username_hash = ?", (attempt.username_hash,)),
    )
    delay_s = 0.0
    for max_failures, condition, parameters in limits:
        sql = f"SELECT time FROM login_attempts WHERE {condition} ORDER BY time DESC LIMIT 1 OFFSET ?"
        oldest_failure_s = database.fetch_value(sql, *parameters, max_failures - 1)
        if oldest_failure_s is not None:
            delay_s = max(delay_s, oldest_failure_s + WINDOW_S - now_s)
    return delay_s


def record_attempt(database: Database, attempt: LoginAttempt, now_s: float) -> None:
    """Count `attempt` as a failure. Call it before the password check, so that parallel attempts count."""
    database.execute("DELETE FROM login_attempts WHERE time <= ?", now_s - WINDOW_S)
    sql = "INSERT INTO login_attempts (username_hash, address, time) VALUES (?, ?, ?)"
    database.execute(sql, attempt.username_hash, attempt.address, now_s)


def clear_attempts(database: Database, attempt: LoginAttempt) -> None:
    """Delete the failures of this username at this address, after a correct password."""
    sql = "DELETE FROM login_attempts WHERE username_hash = ? AND address = ?"
    database.execute(sql, attempt.username_hash, attempt.address)
