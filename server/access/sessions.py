"""Login sessions. They are in the database, so that they survive a restart and work in every process."""

import hmac

from transom.common.units import DAY_S
from transom.server.access.grants import Principal, decode_grant
from transom.server.access.hashing import generate_token, hash_token
from transom.server.db.base import Database

SESSION_LIFETIME_S = 14 * DAY_S


def create_session(database: Database, user_id: int, now_s: float) -> str:
    """Store a session for the user, and return its token."""
    database.execute("DELETE FROM login_sessions WHERE expires <= ?", now_s)
    token = generate_token()
    sql = "INSERT INTO login_sessions (token_hash, user_id, expires) VALUES (?, ?, ?)"
    database.execute(sql, hash_token(token), user_id, now_s + SESSION_LIFETIME_S)
    return token


def authenticate_session(database: Database, token: str, now_s: float) -> Principal | None:
    """Return the session's user, or None if `token` is unknown or has expired."""
    sql = """SELECT u.id, u.username, u.role, u.sites FROM login_sessions s JOIN users u ON u.id = s.user_id
        WHERE s.token_hash = ? AND s.expires > ?"""
    rows = database.fetch_all(sql, hash_token(token), now_s)
    if not rows:
        return None
    user_id, username, role, sites = rows[0]
    return Principal(username, decode_grant(role, sites), user_id)


def delete_session(database: Database, token: str) -> None:
    database.execute("DELETE FROM login_sessions WHERE token_hash = ?", hash_token(token))


def delete_user_sessions(database: Database, user_id: int) -> None:
    database.execute("DELETE FROM login_sessions WHERE user_id = ?", user_id)


def derive_csrf_token(session_token: str) -> str:
    """Return the session's CSRF token. Scripts may read it, because it does not reveal `session_token`."""
    return hmac.new(session_token.encode(), b"csrf", "sha256").hexdigest()
