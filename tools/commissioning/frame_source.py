"""Frames for the commissioning commands: from a recording, the running service or the camera."""

import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from transom.algorithms.types import Image
from transom.appliance.control.client import (
    ServiceClient,
    ServiceUnavailableError,
    StreamedFrame,
    get_user_name,
)
from transom.appliance.control.image_access import AccessRecord, save_deferred_record
from transom.appliance.service.camera_factory import open_camera, open_oriented_recording
from transom.appliance.service.state_dir import STATE_DIRECTORY_MODE
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.protocol.events import ImagePurpose
from transom.hal.camera.base import Capture, EndOfRecordingError
from transom.hal.clock import BootClock

FRAME_TIMEOUT_S = 15.0
TIMEOUT_MESSAGE = f"no frame arrived for {FRAME_TIMEOUT_S:g} s; run `transom status` or `transom doctor`"


def decode_image(frame: StreamedFrame) -> Image:
    """Return a read-only view of the frame's pixels."""
    return np.frombuffer(frame.pixels, np.uint8).reshape(frame.message.image_shape or (0, 0))


def stream_service_frames(
    config_path: Path, image_purpose: ImagePurpose | None
) -> Generator[StreamedFrame, None, None]:
    """Yield the running service's frames. Raises `TransomError` after `FRAME_TIMEOUT_S` without one."""
    last_frame_s = time.monotonic()
    with closing(ServiceClient(config_path).stream_frames(image_purpose=image_purpose)) as frames:
        for frame in frames:
            if frame is not None:
                yield frame
                last_frame_s = time.monotonic()
            elif time.monotonic() - last_frame_s > FRAME_TIMEOUT_S:
                raise TransomError(TIMEOUT_MESSAGE)


def read_captures(
    config_path: Path, settings: Settings, clip_path: Path | None, purpose: ImagePurpose
) -> Generator[Capture, None, None]:
    """Yield frames from `clip_path` if it is given, otherwise live frames.

    Camera access is exclusive, so the camera is opened only if the service is not running.

    Raises:
        ImagesForbiddenError: `settings` forbid images, and there is no `clip_path`.
    """
    if clip_path is not None:
        yield from open_oriented_recording(clip_path, settings.camera).read_captures(settings.camera.fps)
        return
    settings.privacy.require_images_allowed()
    try:
        ServiceClient(config_path).get_status()
    except ServiceUnavailableError:
        yield from _read_camera_captures(settings, purpose)
        return
    for frame in stream_service_frames(config_path, purpose):
        t = frame.message.detections.t
        yield Capture(t, decode_image(frame), arrival_time_s=t)


def _read_camera_captures(settings: Settings, purpose: ImagePurpose) -> Generator[Capture, None, None]:
    """No frame is read unless the audit record can be saved."""
    access = AccessRecord(purpose, get_user_name(), taken_ts=time.time())
    with closing(open_camera(settings.camera, BootClock())) as camera:
        settings.state_dir.mkdir(STATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        save_deferred_record(settings.state_dir, access)
        try:
            while capture := camera.read(FRAME_TIMEOUT_S):
                access.image_count += 1
                yield capture
        except EndOfRecordingError:
            return
        finally:
            access.is_active = False
            save_deferred_record(settings.state_dir, access)
    raise TransomError(TIMEOUT_MESSAGE)
