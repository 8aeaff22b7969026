"""Hashes of passwords and of random tokens. The database stores neither in clear text."""

import hashlib
import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from transom.common.errors import TransomError

TOKEN_BYTES = 32
MIN_PASSWORD_LENGTH = 12
MAX_CONCURRENT_VERIFICATIONS = 2
"""Anyone can request a verification, and each allocates 64 MiB."""

_password_hasher = PasswordHasher()
_verification_slots = threading.Semaphore(MAX_CONCURRENT_VERIFICATIONS)


def generate_token() -> str:
    return secrets.token_hex(TOKEN_BYTES)


def hash_token(token: str) -> str:
    """Return the SHA-256 digest. A random token cannot be guessed, so it needs no salt or slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def hash_password(password: str) -> str:
    """Return a salted Argon2id hash.

    Raises:
        TransomError: `password` is shorter than `MIN_PASSWORD_LENGTH`.
    """
    if len(password) < MIN_PASSWORD_LENGTH:
        raise TransomError(
            f"the password must have at least {MIN_PASSWORD_LENGTH} characters, got {len(password)}"
        )
    return _password_hasher.hash(_normalize_password(password))


def verify_password(password_hash: str | None, password: str) -> bool:
    """Return whether `password` matches. None, for an unknown user, takes as long as a mismatch."""
    with _verification_slots:
        try:
            return _password_hasher.verify(password_hash or _get_dummy_hash(), _normalize_password(password))
        except VerifyMismatchError:
            return False


def _normalize_password(password: str) -> str:
    """Keyboards differ in how they encode accents."""
    return unicodedata.normalize("NFKC", password)


@cache
def _get_dummy_hash() -> str:
    return hash_password(generate_token())
