"""User accounts. Functions that write must run in a write transaction."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import NamedTuple

from transom.common.errors import TransomError
from transom.server.access.grants import Grant, Role, decode_grant, encode_sites
from transom.server.access.hashing import hash_password
from transom.server.access.sessions import delete_user_sessions
from transom.server.db.base import Database

USERNAME_PATTERN = re.compile(r"\w[\w\u0300-\u1fff .@+'-]{0,127}")
USER_COLUMNS = "id, username, role, sites, created"


@dataclass(frozen=True)
class User:
    id: int
    username: str
    role: Role
    sites: tuple[str, ...] | None
    created: datetime


class Credentials(NamedTuple):
    user_id: int
    password_hash: str


def normalize_username(username: str) -> str:
    """Return the stored form, in which case and surrounding spaces do not matter."""
    return unicodedata.normalize("NFKC", username).strip().lower()


def create_user(database: Database, username: str, password: str, grant: Grant, now_s: float) -> User:
    """Store a new user.

    Raises:
        TransomError: The username is invalid or in use, the password is too short, or the role is `sign`.
    """
    username = normalize_username(username)
    if not USERNAME_PATTERN.fullmatch(username):
        raise TransomError(
            f"username {username!r} must start with a letter or digit, and have at most 128 letters, digits, "
            "spaces or . _ @ + ' -"
        )
    _check_role(grant)
    sql = f"""INSERT INTO users (username, password_hash, role, sites, created) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO NOTHING RETURNING {USER_COLUMNS}"""
    values = (username, hash_password(password), grant.role.value, encode_sites(grant.sites), now_s)
    users = database.fetch_rows(_build_user, sql, *values)
    if not users:
        raise TransomError(f"username {username!r} is already in use")
    return users[0]


def get_users(database: Database) -> list[User]:
    return database.fetch_rows(_build_user, f"SELECT {USER_COLUMNS} FROM users ORDER BY id")


def find_user(database: Database, user_id: int) -> User | None:
    users = database.fetch_rows(_build_user, f"SELECT {USER_COLUMNS} FROM users WHERE id = ?", user_id)
    return users[0] if users else None


def find_credentials(database: Database, username: str) -> Credentials | None:
    sql = "SELECT id, password_hash FROM users WHERE username = ?"
    rows = database.fetch_rows(Credentials, sql, normalize_username(username))
    return rows[0] if rows else None


def set_grant(database: Database, user_id: int, grant: Grant) -> None:
    """Change a user's role and sites, which also applies to the user's current sessions.

    Raises:
        TransomError: The role is `sign`, or this is the last admin of all sites.
    """
    _check_role(grant)
    if grant != Grant(Role.ADMIN, None):
        _check_not_last_admin(database, user_id)
    sql = "UPDATE users SET role = ?, sites = ? WHERE id = ?"
    database.execute(sql, grant.role.value, encode_sites(grant.sites), user_id)


def set_password(database: Database, user_id: int, password: str) -> None:
    """Change a user's password and end all of the user's sessions."""
    database.execute("UPDATE users SET password_hash = ? WHERE id = ?", hash_password(password), user_id)
    delete_user_sessions(database, user_id)


def delete_user(database: Database, user_id: int) -> None:
    """Delete a user and the user's sessions. Raises `TransomError` for the last admin of all sites."""
    _check_not_last_admin(database, user_id)
    database.execute("DELETE FROM users WHERE id = ?", user_id)
    delete_user_sessions(database, user_id)


def _check_role(grant: Grant) -> None:
    if grant.role is Role.SIGN:
        raise TransomError("a user's role must be viewer or admin, got sign")


def _check_not_last_admin(database: Database, user_id: int) -> None:
    # UPDATE instead of SELECT locks the rows, so that two admins cannot remove each other concurrently.
    sql = "UPDATE users SET role = role WHERE role = ? AND sites IS NULL RETURNING id"
    if database.fetch_column(sql, Role.ADMIN.value) == [user_id]:
        raise TransomError(f"user {user_id} is the last admin of all sites; create another one first")


def _build_user(user_id: int, username: str, role: str, sites: str | None, created_s: float) -> User:
    grant = decode_grant(role, sites)
    return User(user_id, username, grant.role, grant.sites, datetime.fromtimestamp(created_s, timezone.utc))
