"""The one-time token with which the first admin is created."""

from transom.common.units import DAY_S
from transom.server.access.hashing import generate_token, hash_token
from transom.server.db.base import Database

SETUP_LIFETIME_S = DAY_S


def create_setup_token(database: Database, now_s: float) -> str | None:
    """Return a new token, or None if a user exists. Tokens of other server processes stay valid."""
    if _has_user(database):
        return None
    database.execute("DELETE FROM setup_tokens WHERE expires <= ?", now_s)
    token = generate_token()
    sql = "INSERT INTO setup_tokens (token_hash, expires) VALUES (?, ?)"
    database.execute(sql, hash_token(token), now_s + SETUP_LIFETIME_S)
    return token


def is_valid_setup_token(database: Database, token: str, now_s: float) -> bool:
    sql = "SELECT 1 FROM setup_tokens WHERE token_hash = ? AND expires > ?"
    return bool(database.fetch_all(sql, hash_token(token), now_s)) and not _has_user(database)


def consume_setup_token(database: Database, token: str) -> bool:
    """Delete all set-up tokens, and return whether `token` was one. One concurrent caller gets True."""
    return hash_token(token) in database.fetch_column("DELETE FROM setup_tokens RETURNING token_hash")


def _has_user(database: Database) -> bool:
    return bool(database.fetch_all("SELECT 1 FROM users LIMIT 1"))
