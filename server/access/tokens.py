"""API tokens. They are valid until they are revoked."""

from dataclasses import dataclass
from datetime import datetime, timezone

from transom.server.access.audit import record_change
from transom.server.access.grants import Grant, Principal, Role, decode_grant, encode_sites
from transom.server.access.hashing import generate_token, hash_token
from transom.server.db.base import Database

TOKEN_PREFIX = "transom_"
TOKEN_COLUMNS = "id, name, role, sites, created"


@dataclass(frozen=True)
class Token:
    id: int
    name: str
    role: Role
    sites: tuple[str, ...] | None
    created: datetime


@dataclass(frozen=True)
class NewToken(Token):
    token: str
    """The secret, which cannot be read again."""


def create_token(database: Database, name: str, grant: Grant, actor: str, now_s: float) -> NewToken:
    """Store a token, and record in the audit log that `actor` created it."""
    secret = TOKEN_PREFIX + generate_token()
    sql = f"""INSERT INTO api_tokens (name, token_hash, role, sites, created) VALUES (?, ?, ?, ?, ?)
        RETURNING {TOKEN_COLUMNS}"""
    values = (name, hash_token(secret), grant.role.value, encode_sites(grant.sites), now_s)
    (token,) = database.fetch_rows(_build_token, sql, *values)
    _record_token_change(database, actor, "token.create", token, now_s)
    return NewToken(**vars(token), token=secret)


def revoke_token(database: Database, token: Token, actor: str, now_s: float) -> None:
    """Delete a token, and record in the audit log that `actor` revoked it."""
    database.execute("DELETE FROM api_tokens WHERE id = ?", token.id)
    _record_token_change(database, actor, "token.revoke", token, now_s)


def get_tokens(database: Database) -> list[Token]:
    return database.fetch_rows(_build_token, f"SELECT {TOKEN_COLUMNS} FROM api_tokens ORDER BY id")


def find_token(database: Database, token_id: int) -> Token | None:
    sql = f"SELECT {TOKEN_COLUMNS} FROM api_tokens WHERE id = ?"
    tokens = database.fetch_rows(_build_token, sql, token_id)
    return tokens[0] if tokens else None


def authenticate_token(database: Database, secret: str) -> Principal | None:
    sql = f"SELECT {TOKEN_COLUMNS} FROM api_tokens WHERE token_hash = ?"
    tokens = database.fetch_rows(_build_token, sql, hash_token(secret))
    if not tokens:
        return None
    return Principal(_format_token_name(tokens[0]), Grant(tokens[0].role, tokens[0].sites))


def _format_token_name(token: Token) -> str:
    """No username contains `#`, so the result cannot be mistaken for a user."""
    return f"token #{token.id} {token.name}".strip()


def _record_token_change(database: Database, actor: str, action: str, token: Token, now_s: float) -> None:
    detail = f"{_format_token_name(token)}: {Grant(token.role, token.sites).describe_access()}"
    site = token.sites[0] if token.sites and len(token.sites) == 1 else None
    record_change(database, actor, action, site, detail, now_s)


def _build_token(token_id: int, name: str, role: str, sites: str | None, created_s: float) -> Token:
    grant = decode_grant(role, sites)
    return Token(token_id, name, grant.role, grant.sites, datetime.fromtimestamp(created_s, timezone.utc))
