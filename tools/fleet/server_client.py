"""The operator's client of the server's fleet routes."""

import http.client
import ssl
import urllib.error
import urllib.request
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import quote

import msgspec

from transom.common.errors import SettingsError, TransomError
from transom.common.files import read_password_file
from transom.common.fleet.messages import FleetDevice, ReleaseDownload, SignedState, StoredRelease
from transom.common.fleet.release_bundle import compute_sha256
from transom.common.mqtt.access_list import format_device_username
from transom.tools.fleet.fleet_file import FleetFile

TIMEOUT_S = 60
MAX_ERROR_BYTES = 500

T = TypeVar("T")


class ServerUnavailableError(TransomError):
    """The server cannot be reached, or has a fault that can pass."""


class _DevicePage(msgspec.Struct):
    items: list[FleetDevice]
    next: str | None


class ServerClient:
    """Every method raises `TransomError` if its request fails."""

    def __init__(self, fleet: FleetFile) -> None:
        server = fleet.server
        if server is None:
            raise SettingsError(f"{fleet.path}: server: is missing; add `server: {{url: https://HOST:PORT}}`")
        if not server.token_file.exists():
            raise SettingsError(
                f"{server.token_file} is missing; save one from `transom token create --role admin` in it"
            )
        self._base_url = f"{server.url.rstrip('/')}/api/v1/fleet"
        self._token = read_password_file(server.token_file).strip()
        self._tls_context = ssl.create_default_context()
        if server.ca_file:
            self._tls_context.load_verify_locations(server.ca_file)

    def get_devices(self) -> dict[str, FleetDevice]:
        """Return the devices that have a report or a desired state, by SITE/DEVICE."""
        devices: dict[str, FleetDevice] = {}
        cursor: str | None = "0"
        while cursor:
            page = self._decode(self._send_request("GET", f"/devices?cursor={quote(cursor)}"), _DevicePage)
            devices |= {format_device_username(item.site, item.device): item for item in page.items}
            cursor = page.next
        return devices

    def send_state(self, signed: SignedState) -> None:
        self._send_request(
            "PUT", "/desired", msgspec.json.encode(signed), {"Content-Type": "application/json"}
        )

    def upload_release(self, bundle_path: Path) -> ReleaseDownload:
        sha256 = compute_sha256(bundle_path)
        size_bytes = bundle_path.stat().st_size
        headers = {"Content-Type": "application/zip", "Content-Length": str(size_bytes)}
        try:
            with bundle_path.open("rb") as file:
                response = self._send_request("PUT", f"/releases/{sha256}", file, headers)
        except ServerUnavailableError as error:
            # The server closes the connection of an upload that it rejects, which hides its answer.
            raise TransomError(
                f"{error}\nAn upload needs `transom serve --releases DIRECTORY` and an admin of all sites."
            ) from None
        token = self._decode(response, StoredRelease).token
        return ReleaseDownload(f"{self._base_url}/releases/{sha256}", token, sha256, size_bytes)

    def _send_request(
        self,
        method: str,
        path: str,
        body: bytes | BinaryIO | None = None,
        headers: dict[str, str] | None = None,
    ) -> bytes:
        request = urllib.request.Request(self._base_url + path, body, headers or {}, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_S, context=self._tls_context) as response:
                content: bytes = response.read()
        except urllib.error.HTTPError as error:
            error_type = ServerUnavailableError if error.code >= 500 else TransomError
            detail = error.read(MAX_ERROR_BYTES).decode(errors="replace")
            raise error_type(f"{request.full_url} answered {error.code}: {detail}") from None
        except (OSError, http.client.HTTPException) as error:
            raise ServerUnavailableError(f"{method} {request.full_url} failed: {error}") from None
        return content

    def _decode(self, content: bytes, result_type: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=result_type)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise TransomError(f"{self._base_url} did not answer as a Transom server: {error}") from None
