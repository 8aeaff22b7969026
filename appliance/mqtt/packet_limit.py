"""Infers the packet size limit of a broker that does not state one, such as any MQTT 3.1.1 broker.

Such a broker closes the connection on an oversized packet, which would then be sent first after every
reconnect and block all delivery.
"""

import math
import time

MIN_LIMIT_BYTES = 2048
"""Smaller packets, which include every crossing and count, are never withheld on an inference."""
REQUIRED_FAILURE_COUNT = 3
LIMIT_LIFETIME_S = 600.0
"""The failures may have had another cause, so the limit expires."""


class InferredPacketLimit:
    def __init__(self) -> None:
        self._suspect_sizes: list[int] = []
        self._max_bytes = math.inf
        self._expiry_time_s = -math.inf

    @property
    def max_bytes(self) -> float:
        return self._max_bytes if time.monotonic() < self._expiry_time_s else math.inf

    def record_disconnect(self, largest_inflight_bytes: int) -> None:
        """Record the end of a connection, with the size of its largest unacknowledged packet, or 0."""
        if largest_inflight_bytes <= MIN_LIMIT_BYTES:
            self._suspect_sizes = []
            return
        self._suspect_sizes.append(largest_inflight_bytes)
        if len(self._suspect_sizes) == REQUIRED_FAILURE_COUNT:
            self._max_bytes = min(self._suspect_sizes) - 1
            self._expiry_time_s = time.monotonic() + LIMIT_LIFETIME_S
            self._suspect_sizes = []
