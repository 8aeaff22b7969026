"""A live camera that reconnects by itself, and reports when it needs a process restart or a reboot."""

import logging
import math
import threading
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import cv2
from numpy.typing import NDArray

from transom.hal.camera.base import CameraError, Capture, FrameRateLimiter
from transom.hal.camera.orientation import Orientation
from transom.hal.camera.source import CaptureOptions, FrameSource, Size, fit_size
from transom.hal.camera.timestamps import TimestampMapper
from transom.hal.clock import Clock

# systemd/recover-camera.sh acts on the first two exit statuses.
EXIT_CAMERA_LOST = 75  # An on-board camera delivered frames in this process, then stopped.
EXIT_CAMERA_ABSENT = 76  # An on-board camera delivered no frame in this process.
EXIT_OTHER = 1

log = logging.getLogger(__name__)


class CameraStuckError(CameraError):
    """Reopening cannot recover the camera. The process must exit with `exit_status`."""

    def __init__(self, message: str, exit_status: int = EXIT_CAMERA_LOST) -> None:
        super().__init__(message)
        self.exit_status = exit_status


@dataclass(frozen=True)
class RecoveryTimeouts:
    """The delays of camera recovery, in seconds.

    Attributes:
        first_frame_s: Time without a first frame before `CameraError`.
        frame_s: Time without a further frame before `CameraError`.
        min_retry_delay_s: Initial backoff delay after a failed connection.
        max_retry_delay_s: Maximum of that delay.
        min_reopen_interval_s: Initial interval between `reopen` calls that take effect.
        max_reopen_interval_s: Maximum of that interval.
        driver_hang_s: Time blocked in the driver before `CameraStuckError`.
        camera_lost_s: Time without a further frame from an on-board camera before `CameraStuckError`.
        camera_absent_s: The same, without a first frame.
        close_s: Time that `close` waits for the capture thread.
    """

    first_frame_s: float = 15.0
    frame_s: float = 3.0
    min_retry_delay_s: float = 0.25
    max_retry_delay_s: float = 5.0
    min_reopen_interval_s: float = 10.0
    max_reopen_interval_s: float = 600.0
    driver_hang_s: float = 45.0
    camera_lost_s: float = 60.0
    camera_absent_s: float = 180.0
    close_s: float = 2.0


DEFAULT_RECOVERY_TIMEOUTS = RecoveryTimeouts()


class LiveCamera:
    """Reads `source` on a capture thread and keeps only the newest frame.

    The caller's thread never calls the driver. `read` raises `CameraError` for as long as the camera is
    failing, and returns frames again after it recovers.
    """

    def __init__(
        self,
        source: FrameSource,
        options: CaptureOptions,
        orientation: Orientation,
        clock: Clock,
        timeouts: RecoveryTimeouts = DEFAULT_RECOVERY_TIMEOUTS,
    ) -> None:
        self.dropped_frames = 0
        self._source = source
        self._options = options
        self._orientation = orientation
        self._clock = clock
        self._timeouts = timeouts
        self._output_size: Size | None = None
        self._rate_limiter = FrameRateLimiter(options.fps)
        self._frame_available = threading.Condition()
        self._newest_capture: Capture | None = None
        self._has_delivered_frame = False
        self._has_failed_to_reopen = False
        self._error_message: str | None = None
        self._last_frame_time_s = clock.now()
        self._last_driver_return_s = self._last_frame_time_s
        self._next_reopen_time_s = -math.inf
        self._reopen_interval_s = timeouts.min_reopen_interval_s
        self._reopen_requested = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_capture_loop, name="camera", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float) -> Capture | None:
        with self._frame_available:
            self._frame_available.wait_for(lambda: self._newest_capture is not None, timeout_s)
            capture = self._newest_capture
            self._newest_capture = None
            if capture is None:
                self._raise_if_failed()
            return capture

    def reopen(self) -> None:
        """Request a reconnection, without blocking.

        A static scene can look frozen for hours, so continuous requests take effect at doubling intervals.
        """
        overdue_s = self._clock.now() - self._next_reopen_time_s
        if overdue_s < 0:
            return
        if overdue_s < self._reopen_interval_s:
            self._reopen_interval_s = min(2 * self._reopen_interval_s, self._timeouts.max_reopen_interval_s)
        else:
            self._reopen_interval_s = self._timeouts.min_reopen_interval_s
        self._next_reopen_time_s = self._clock.now() + self._reopen_interval_s
        self._reopen_requested.set()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(self._timeouts.close_s)

    def _raise_if_failed(self) -> None:
        source = self._source
        timeouts = self._timeouts
        if self._has_delivered_frame:
            frame_timeout_s = timeouts.frame_s
            exit_timeout_s = timeouts.camera_lost_s
            exit_status = EXIT_CAMERA_LOST
        else:
            frame_timeout_s = timeouts.first_frame_s
            exit_timeout_s = timeouts.camera_absent_s
            exit_status = EXIT_CAMERA_ABSENT
        now_s = self._clock.now()
        if now_s - self._last_driver_return_s > timeouts.driver_hang_s:
            raise CameraStuckError(
                f"{source.name}: the driver has not responded for {timeouts.driver_hang_s:g} s; "
                f"{source.remedy}",
                exit_status if source.is_on_board else EXIT_OTHER,
            )
        time_since_frame_s = now_s - self._last_frame_time_s
        message = self._error_message or self._format_no_frames_message()
        needs_new_process = self._has_failed_to_reopen and not source.can_reconnect_driver
        if needs_new_process or (source.is_on_board and time_since_frame_s > exit_timeout_s):
            raise CameraStuckError(message, exit_status)
        if self._error_message or time_since_frame_s > frame_timeout_s:
            raise CameraError(message)

    def _format_no_frames_message(self) -> str:
        return f"{self._source.name}: no frames received; {self._source.remedy}"

    def _run_capture_loop(self) -> None:
        timeouts = self._timeouts
        retry_delay_s = timeouts.min_retry_delay_s
        while not self._closed.is_set():
            connect_time_s = self._clock.now()
            self._last_driver_return_s = connect_time_s
            previous_frame_time_s = self._last_frame_time_s
            error_message = self._run_connection()
            with self._frame_available:
                self._error_message = error_message
                if error_message and self._has_delivered_frame:
                    self._has_failed_to_reopen = self._last_frame_time_s == previous_frame_time_s
            was_stable = self._last_frame_time_s - connect_time_s > timeouts.max_retry_delay_s
            if was_stable:
                retry_delay_s = timeouts.min_retry_delay_s
            self._closed.wait(retry_delay_s)
            retry_delay_s = min(2 * retry_delay_s, timeouts.max_retry_delay_s)

    def _run_connection(self) -> str | None:
        """Read one connection to its end. Return the error message, or None if the end was requested."""
        timestamp_mapper = TimestampMapper()
        self._reopen_requested.clear()
        try:
            with closing(self._source.stream_frames()) as raw_frames:
                for raw_frame in raw_frames:
                    arrival_time_s = self._clock.now()
                    self._last_driver_return_s = arrival_time_s
                    if self._reopen_requested.is_set() or self._closed.is_set():
                        return None
                    t = timestamp_mapper.map_timestamp(raw_frame.timestamp_s, arrival_time_s)
                    if self._rate_limiter.accept_frame(t):
                        image = self._orientation.apply(self._resize_image(raw_frame.decode()))
                        self._publish_capture(Capture(t, image, arrival_time_s))
        except CameraError as error:
            return f"{self._source.name}: {error}"
        except Exception as error:  # Drivers raise arbitrary types, and none may stop the retries.
            log.debug("%s failed", self._source.name, exc_info=True)
            reason = " ".join(str(error).split()) or type(error).__name__
            return f"{self._source.name}: {reason}; {self._source.remedy}"
        return self._format_no_frames_message()

    def _resize_image(self, image: NDArray[Any]) -> NDArray[Any]:
        """Resize to the output size, which the first frame sets because the pipeline allocates for it."""
        input_size = (image.shape[1], image.shape[0])
        if self._output_size is None:
            self._output_size = fit_size(input_size, self._options.size)
        if input_size == self._output_size:
            return image
        return cv2.resize(image, self._output_size, interpolation=cv2.INTER_AREA)

    def _publish_capture(self, capture: Capture) -> None:
        with self._frame_available:
            if self._newest_capture is not None:
                self.dropped_frames += 1
            self._newest_capture = capture
            self._error_message = None
            self._has_delivered_frame = True
            self._has_failed_to_reopen = False
            self._last_frame_time_s = capture.arrival_time_s
            self._frame_available.notify()
