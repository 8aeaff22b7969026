"""Opens the camera or recording that the `camera` settings describe."""

from dataclasses import replace
from pathlib import Path

from transom.appliance.settings.camera import CameraSettings
from transom.common.files import read_password_file
from transom.hal.camera.base import Camera, CameraError
from transom.hal.camera.file import create_file_camera
from transom.hal.camera.jetson import JetsonSource, build_argus_pipeline
from transom.hal.camera.live import DEFAULT_RECOVERY_TIMEOUTS, LiveCamera, RecoveryTimeouts
from transom.hal.camera.orientation import Orientation, OrientedRecording
from transom.hal.camera.picamera import PiSource
from transom.hal.camera.recording import Recording, open_recording
from transom.hal.camera.rtsp import RtspSource
from transom.hal.camera.rtsp_address import RtspAddress
from transom.hal.camera.source import CaptureOptions, FrameSource
from transom.hal.camera.video_capture import UsbSource
from transom.hal.clock import Clock, LockstepClock


def get_orientation(settings: CameraSettings) -> Orientation:
    return Orientation(settings.rotate, settings.mirror)


def open_oriented_recording(path: Path, settings: CameraSettings) -> Recording:
    """Open the recording at `path`, rotated and mirrored as `settings` specifies."""
    recording = open_recording(path, settings.folder_fps or settings.fps, stream_fps=settings.folder_fps)
    return OrientedRecording(recording, get_orientation(settings))


def open_camera(
    settings: CameraSettings, clock: Clock, timeouts: RecoveryTimeouts = DEFAULT_RECOVERY_TIMEOUTS
) -> Camera:
    """Open the configured camera. A live camera connects in the background.

    A file camera with `settings.lockstep` always runs on a `LockstepClock`: `clock`, if it is one.

    Raises:
        CameraError: For an error that a retry cannot correct, such as a missing file.
    """
    if settings.source == "file" and settings.path:
        if settings.lockstep and not isinstance(clock, LockstepClock):
            clock = LockstepClock()
        recording = open_oriented_recording(settings.path, settings)
        return create_file_camera(recording, settings.fps, clock, loop=settings.loop)
    options = CaptureOptions(
        size=settings.size,
        fps=settings.fps,
        exposure_ms=settings.exposure_ms,
        gain=settings.gain,
        white_balance=settings.white_balance,
        mains_hz=settings.mains_hz,
    )
    source = _create_frame_source(settings, options)
    return LiveCamera(source, options, get_orientation(settings), clock, timeouts)


def reopen_camera(camera: Camera) -> None:
    """Ask a live camera to reconnect. It returns at once, and may be called on every frame."""
    if isinstance(camera, LiveCamera):
        camera.reopen()


def _create_frame_source(settings: CameraSettings, options: CaptureOptions) -> FrameSource:
    if settings.source == "picamera":
        return PiSource(settings.number, options, settings.focus_m)
    if settings.source == "jetson":
        pipeline = build_argus_pipeline(settings.number, settings.sensor_mode, options)
        return JetsonSource(settings.number, pipeline, settings.size)
    if settings.source == "usb":
        return UsbSource(settings.device, options)
    return RtspSource(_add_credentials(settings.parse_rtsp_address(), settings))


def _add_credentials(address: RtspAddress, settings: CameraSettings) -> RtspAddress:
    path = settings.password_file
    try:
        password = read_password_file(path) if path else address.password
    except OSError as error:
        raise CameraError(f"cannot read the camera's password in {path}: {error.strerror}") from None
    return replace(address, username=settings.username or address.username, password=password)
