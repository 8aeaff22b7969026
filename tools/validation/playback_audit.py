"""The audit events for the recorded images that the page sends to the browser."""

import atexit
from contextlib import suppress
from threading import Lock, Timer

import msgspec

from transom.appliance.control.client import ServiceClient, get_user_name
from transom.appliance.control.image_access import AccessRecord
from transom.appliance.control.protocol import REPORT_ACCESS_ACTION
from transom.common.errors import TransomError

ACCESS_DURATION_S = 300.0
"""One access covers the images of this long, so that its count is reported while the page stays open."""


class PlaybackAudit:
    """Any thread may use it."""

    def __init__(self, client: ServiceClient) -> None:
        self._client = client
        self._access: AccessRecord | None = None
        self._lock = Lock()
        atexit.register(self.end_access)

    def add_images(self, image_count: int) -> None:
        """Call this before sending them. Raises `TransomError` unless the service accepts the access."""
        with self._lock:
            if self._access is None:
                access = AccessRecord("playback", get_user_name())
                self._report_access(access)
                self._access = access
                timer = Timer(ACCESS_DURATION_S, self.end_access)
                timer.daemon = True
                timer.start()
            self._access.image_count += image_count

    def end_access(self) -> None:
        with self._lock, suppress(TransomError):
            access = self._access
            self._access = None
            if access:
                access.is_active = False
                self._report_access(access)

    def _report_access(self, access: AccessRecord) -> None:
        self._client.send_request(REPORT_ACCESS_ACTION, **msgspec.to_builtins(access))
