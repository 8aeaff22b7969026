"""The preview's access rule: the URL has a single-use token, which a browser exchanges for a session key."""

import secrets
from threading import Lock

TOKEN_BYTES = 16
SESSION_KEY_BYTES = 32


class SessionGuard:
    """Admits one browser. Thread-safe.

    Attributes:
        token: The secret for the URL's fragment.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(TOKEN_BYTES)
        self._session_key: str | None = None
        self._nonce = b""
        self._lock = Lock()

    def exchange_token(self, token: str, nonce: bytes) -> str | None:
        """Return the session key, or None if `token` is wrong or has been used.

        Args:
            nonce: A random value of the browser. If the response is lost, it can repeat the request with it.
        """
        with self._lock:
            if not _is_equal_secret(token, self.token):
                return None
            if self._session_key is None:
                self._session_key = secrets.token_urlsafe(SESSION_KEY_BYTES)
                self._nonce = nonce
            elif not nonce or not secrets.compare_digest(nonce, self._nonce):
                return None
            return self._session_key

    def is_authorized(self, session_key: str) -> bool:
        return self._session_key is not None and _is_equal_secret(session_key, self._session_key)


def _is_equal_secret(candidate: str, secret: str) -> bool:
    return secrets.compare_digest(candidate.encode(), secret.encode())
