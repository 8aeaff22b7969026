"""The service's camera: reads it, monitors it, and reopens it when it freezes."""

from transom.appliance.analytics.intervals import Visibility
from transom.appliance.service.camera_factory import reopen_camera
from transom.appliance.service.camera_monitor import CameraMonitor
from transom.appliance.service.platform import Platform
from transom.appliance.service.reference_view import (
    ReferenceView,
    compute_settings_digest,
    compute_shape_digests,
)
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.settings.schema import Settings
from transom.hal.camera.base import CameraError, Capture
from transom.hal.camera.live import CameraStuckError

READ_TIMEOUT_S = 0.25


class CameraManager:
    """Used by the frame thread only."""

    def __init__(self, settings: Settings, platform: Platform) -> None:
        """Open the camera.

        Raises:
            CameraError: For an error that a retry cannot correct.
        """
        self._camera_settings = settings.camera
        self._platform = platform
        self._settings_digest = compute_settings_digest(settings)
        self._shape_digests = compute_shape_digests(settings)
        self._camera = platform.open_camera(settings.camera, platform.clock)
        self.monitor = CameraMonitor(platform.clock.now())

    @property
    def dropped_frame_count(self) -> int:
        return self._camera.dropped_frames

    def get_reference_view(self) -> ReferenceView | None:
        edges = self.monitor.reference_edges
        return ReferenceView(self._settings_digest, edges, self._shape_digests) if edges else None

    def restore_reference_view(self, view: ReferenceView, settings: Settings, *, has_moved: bool) -> None:
        """Monitor against `view`, if it is valid for `settings`. `has_moved` is the last run's result."""
        if view.is_valid_for(settings):
            self.monitor = CameraMonitor(self._platform.clock.now(), view.edges, has_moved=has_moved)

    def update_settings(self, settings: Settings) -> None:
        """Keep the reference view and the camera's state, unless every line and zone has been redrawn."""
        view = self.get_reference_view()
        if view and not view.is_valid_for(settings):
            self.accept_current_view()
        self._settings_digest = compute_settings_digest(settings)
        self._shape_digests = compute_shape_digests(settings)

    def accept_current_view(self) -> None:
        """Discard the reference view, and learn it from the next frames."""
        self.monitor = CameraMonitor(self._platform.clock.now())

    def read_capture(self) -> Capture | None:
        """Return the next frame, or None after `READ_TIMEOUT_S` or a recoverable error.

        Raises:
            EndOfRecordingError: A file camera has ended.
            CameraError: Only a new process can recover the camera.
        """
        capture = None
        error_message = None
        try:
            capture = self._camera.read(READ_TIMEOUT_S)
        except CameraError as error:
            if isinstance(error, CameraStuckError) or self._camera_settings.source == "file":
                raise
            error_message = str(error)
        if capture is None:
            self.monitor.process_missing_frame(self._platform.clock.now(), error_message)
        return capture

    def assess_visibility(self, capture: Capture, *, has_people: bool) -> Visibility:
        is_rtsp = self._camera_settings.source == "rtsp"
        visibility = self.monitor.process_frame(
            capture.t, capture.image, has_people=has_people, is_rtsp=is_rtsp
        )
        if self.monitor.state == "frozen":
            reopen_camera(self._camera)
        return visibility

    def replace_camera(self, camera_settings: CameraSettings) -> None:
        """Open the camera of `camera_settings`. If that raises `CameraError`, reopen the previous one."""
        # The previous camera is closed first, because both may use the same device.
        self._camera.close()
        try:
            self._camera = self._platform.open_camera(camera_settings, self._platform.clock)
        except CameraError:
            self._camera = self._platform.open_camera(self._camera_settings, self._platform.clock)
            raise
        self._camera_settings = camera_settings

    def close(self) -> None:
        self._camera.close()
