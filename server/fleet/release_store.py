"""The directory of release bundles. Each is named by its SHA-256, and has a token for its download."""

import hashlib
import hmac
import os
import secrets
import tempfile
from collections.abc import Iterable
from pathlib import Path

from transom.common.errors import TransomError
from transom.common.files import replace_file

TOKEN_BYTES = 32


class ReleaseStore:
    """Callers must validate each `sha256` as hexadecimal text, because it becomes a file name."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory

    def get_bundle_path(self, sha256: str) -> Path:
        return self._directory / f"{sha256}.zip"

    def save_bundle(self, sha256: str, chunks: Iterable[bytes]) -> str:
        """Store the bundle and return its token. Raises `TransomError` if the content has another hash."""
        digest = hashlib.sha256()
        with tempfile.TemporaryDirectory(prefix=".upload-", dir=self._directory) as upload_directory:
            upload_path = Path(upload_directory, "bundle.zip")
            with upload_path.open("wb") as file:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
            if digest.hexdigest() != sha256:
                raise TransomError(f"the body has the SHA-256 {digest.hexdigest()}, not {sha256}")
            upload_path.replace(self.get_bundle_path(sha256))
        token_path = self._get_token_path(sha256)
        if not token_path.exists():
            replace_file(token_path, secrets.token_urlsafe(TOKEN_BYTES).encode())
        return token_path.read_text()

    def is_valid_token(self, sha256: str, token: str) -> bool:
        token_path = self._get_token_path(sha256)
        return token_path.exists() and hmac.compare_digest(token_path.read_bytes(), token.encode())

    def _get_token_path(self, sha256: str) -> Path:
        return self._directory / f"{sha256}.token"
