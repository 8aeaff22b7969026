"""Downloads a release bundle, and verifies it against the signed size and hash."""

import http.client
import logging
import ssl
import time
import urllib.request
from pathlib import Path

from transom.common.errors import TransomError
from transom.common.fleet.messages import ReleaseDownload
from transom.common.fleet.release_bundle import compute_sha256
from transom.common.units import MIB

SOCKET_TIMEOUT_S = 60
RETRY_DELAYS_S = (2, 10, 60)

log = logging.getLogger(__name__)


def download_bundle(download: ReleaseDownload, path: Path, ca_file: Path | None) -> None:
    """Write the bundle to `path`. HTTPS trusts the system's authorities and `ca_file`.

    Raises:
        TransomError: Every attempt failed, or the content is not the one that was signed.
    """
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    for delay_s in (*RETRY_DELAYS_S, None):
        try:
            _write_response(download, path, context)
            break
        except (OSError, http.client.HTTPException) as error:
            if delay_s is None:
                raise TransomError(f"cannot download {download.url}: {error}") from None
            log.warning("cannot download %s: %s; retrying in %d s", download.url, error, delay_s)
            time.sleep(delay_s)
    sha256 = compute_sha256(path)
    if sha256 != download.sha256:
        raise TransomError(f"the bundle has the SHA-256 {sha256}, but {download.sha256} was signed")


def _write_response(download: ReleaseDownload, path: Path, context: ssl.SSLContext) -> None:
    request = urllib.request.Request(download.url)
    request.add_unredirected_header("Authorization", f"Bearer {download.token}")
    with (
        urllib.request.urlopen(request, timeout=SOCKET_TIMEOUT_S, context=context) as response,
        path.open("wb") as file,
    ):
        while remaining_bytes := download.size_bytes - file.tell():
            chunk = response.read(min(remaining_bytes, MIB))
            if not chunk:
                raise ConnectionError(
                    f"the response ended after {file.tell()} of {download.size_bytes} bytes"
                )
            file.write(chunk)
