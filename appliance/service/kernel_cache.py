"""Verification of numba's cache.

numba does not sync its files, so a power failure can leave files that crash the process that loads them.
"""

import hashlib
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)


class KernelCache:
    """Sets numba's cache directory, and empties it unless it matches the last saved checksum.

    Create it before numba is imported.
    """

    def __init__(self, state_dir: Path) -> None:
        self._directory = Path(os.environ.get("CACHE_DIRECTORY", state_dir), "numba")
        self._checksum_path = self._directory / "seal"
        os.environ["NUMBA_CACHE_DIR"] = str(self._directory)
        if self._directory.exists() and not self._matches_checksum():
            log.warning("%s is corrupt or incomplete, and will be rebuilt", self._directory)
            shutil.rmtree(self._directory, ignore_errors=True)

    def save_checksum(self) -> None:
        with suppress(OSError):
            if self._directory.exists() and not self._matches_checksum():
                self._checksum_path.write_bytes(self._compute_checksum())

    def _matches_checksum(self) -> bool:
        try:
            return self._checksum_path.read_bytes() == self._compute_checksum()
        except OSError:
            return False

    def _compute_checksum(self) -> bytes:
        digest = hashlib.sha256()
        for path in sorted(self._directory.rglob("*.nb[ic]")):
            digest.update(path.name.encode() + path.read_bytes())
        return digest.digest()
