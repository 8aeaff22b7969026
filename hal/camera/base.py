"""The interface that all cameras share. This module does not load NumPy or OpenCV."""

import math
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class CameraError(Exception):
    """A camera or recording cannot deliver frames. The message is one line, with the cause and the remedy."""


class EndOfRecordingError(Exception):
    """A recording that does not loop has no more frames."""


class Capture(NamedTuple):
    """One frame.

    Attributes:
        t: Capture time in seconds since the start of the recording, or since boot. Strictly increasing.
        image: BGR (height, width, 3) or greyscale (height, width). Valid until the next read.
        arrival_time_s: When the frame became available, on the scheduler's clock. The latency budget
            starts at this time.
    """

    t: float
    image: "NDArray[np.uint8]"
    arrival_time_s: float


class Camera(Protocol):
    dropped_frames: int
    """Number of frames overwritten before they were read. Excludes frames skipped by the rate limit."""

    def read(self, timeout_s: float) -> Capture | None:
        """Return the newest unread frame, or None if none arrives within `timeout_s`.

        Raises:
            CameraError: The camera has failed.
            EndOfRecordingError: The camera plays a recording, which has ended.
        """

    def close(self) -> None:
        """Release the device or file."""


class FrameRateLimiter:
    """Selects frames so that the mean rate is at most `fps`."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._next_due_s = -math.inf

    def accept_frame(self, t: float) -> bool:
        """Return whether to process the frame captured at `t`. Call once per frame, in order."""
        # The tolerance accepts every frame of a source at the same rate, despite jitter.
        if t < self._next_due_s - self._period_s / 4:
            return False
        is_on_schedule = t < self._next_due_s + self._period_s
        self._next_due_s = (self._next_due_s if is_on_schedule else t) + self._period_s
        return True
