"""The fleet's signing key and broker passwords, in the directory of the fleet file."""

import base64
import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from transom.common.errors import TransomError
from transom.common.files import PRIVATE_FILE_MODE, read_password_file, replace_file
from transom.common.fleet.signing import format_public_key

PRIVATE_DIRECTORY_MODE = 0o700
PASSWORD_BYTES = 24
SALT_BYTES = 12
HASH_ITERATIONS = 101
"""That of `mosquitto_passwd`. The passwords are random, so more would add nothing."""


class CredentialStore:
    def __init__(self, fleet_path: Path) -> None:
        self._directory = fleet_path.parent / "secrets"
        self._key_path = self._directory / "fleet.key"
        self._public_key_path = fleet_path.parent / "fleet.pub"

    def read_signing_key(self) -> Ed25519PrivateKey:
        """Raises `TransomError` if the key is missing or invalid."""
        if not self._key_path.exists():
            raise TransomError(f"{self._key_path} is missing; restore it, since devices accept no other key")
        try:
            key = serialization.load_pem_private_key(self._key_path.read_bytes(), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise TransomError(f"{self._key_path} is not an unencrypted Ed25519 key in PEM format")
        return key

    def read_public_key(self) -> str:
        return format_public_key(self.read_signing_key())

    def create_missing_signing_key(self) -> None:
        """A fleet that has a public key gets no new key, because its devices would reject that."""
        if not self._key_path.exists() and not self._public_key_path.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_private_file(self._key_path, pem)
        replace_file(self._public_key_path, f"{self.read_public_key()}\n".encode())

    def get_password_path(self, username: str) -> Path:
        """Devices have their own directory, so that a site may have any name."""
        return self._directory / ("devices" if "/" in username else "") / f"{username}.secret"

    def read_or_create_password(self, username: str) -> str:
        if not self.get_password_path(username).exists():
            self.renew_password(username)
        return read_password_file(self.get_password_path(username))

    def renew_password(self, username: str) -> None:
        write_private_file(
            self.get_password_path(username), f"{secrets.token_hex(PASSWORD_BYTES)}\n".encode()
        )


def write_private_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
    replace_file(path, content)
    path.chmod(PRIVATE_FILE_MODE)


def format_password_file(passwords_by_username: Mapping[str, str]) -> str:
    """Return the content of Mosquitto's `password_file`. It changes only if a login does."""
    lines = []
    for username, password in passwords_by_username.items():
        salt = hashlib.sha256(username.encode()).digest()[:SALT_BYTES]
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, HASH_ITERATIONS)
        encoded_salt = base64.b64encode(salt).decode()
        lines.append(f"{username}:$7${HASH_ITERATIONS}${encoded_salt}${base64.b64encode(digest).decode()}\n")
    return "".join(lines)
