"""`transom record`: saves the running service's frames or detections for replay."""

import logging
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import msgspec

from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.protocol import FrameMessage, encode_line
from transom.appliance.recording.clip_writer import MIN_FREE_DISK_MB, ClipWriter, has_free_space
from transom.appliance.service.camera_factory import get_orientation
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.settings.load import load_settings
from transom.common.errors import TransomError
from transom.common.files import create_private_file
from transom.common.units import DAY_S, HOUR_S
from transom.tools.commissioning.frame_source import decode_image, stream_service_frames
from transom.tools.replay.detections import DETECTIONS_SUFFIX, DetectionsHeader, is_detection_recording

MAX_CLIP_DURATION_S = HOUR_S
MAX_DETECTIONS_DURATION_S = DAY_S
TIME_DECIMALS = 4

log = logging.getLogger(__name__)


class _ImagesWriter:
    def __init__(self, file: BinaryIO, size: tuple[int, int], camera: CameraSettings) -> None:
        self.frame_count = 0
        self._writer = ClipWriter(file, size, get_orientation(camera), camera.fps)

    def write_frame(self, t: float, frame: StreamedFrame) -> None:
        self._writer.write_frame(t, self._writer.encode_image(decode_image(frame)))
        self.frame_count += 1

    def close(self) -> None:
        self._writer.close()


class _DetectionsWriter:
    """Writes one JSON line for each frame on which the detector ran."""

    def __init__(self, file: BinaryIO, size: tuple[int, int], camera: CameraSettings) -> None:
        self.frame_count = 0
        self._file = file
        file.write(encode_line(DetectionsHeader("transom-detections", 1, size, camera.fps)))

    def write_frame(self, t: float, frame: StreamedFrame) -> None:
        if not frame.message.is_detection_skipped:
            self._file.write(encode_line(msgspec.structs.replace(frame.message.detections, t=t)))
            self.frame_count += 1

    def close(self) -> None:
        self._file.flush()


def record_frames(config_path: Path, output_path: Path, duration_s: float) -> str:
    """Record for `duration_s` or until Ctrl-C, and return a summary for the user.

    The suffix of `output_path` selects images or detections. The file can be replayed even after an error.
    """
    include_images = not is_detection_recording(output_path)
    _validate_request(output_path, duration_s, include_images)
    settings = load_settings(config_path)
    if include_images:
        settings.privacy.require_images_allowed()
    camera = settings.camera
    writer_type = _ImagesWriter if include_images else _DetectionsWriter
    with closing(stream_service_frames(config_path, "recording" if include_images else None)) as frames:
        first_frame = next(frames)
        with (
            create_private_file(output_path) as file,
            closing(writer_type(file, first_frame.message.size, camera)) as writer,
        ):
            content_name = "images" if include_images else "detections"
            log.info("Recording %s for %g s; Ctrl-C stops early.", content_name, duration_s)
            last_message = _write_frames(first_frame, frames, writer, output_path, duration_s)
    recorded_s = _compute_elapsed_s(first_frame.message, last_message)
    size_mb = output_path.stat().st_size / 1e6
    summary = f"{output_path}: {recorded_s:.1f} s, {size_mb:.2f} MB, {writer.frame_count} frames"
    if last_message.dropped_frame_count:
        summary += f"; {last_message.dropped_frame_count} more were dropped because writing was too slow"
    return summary


def _write_frames(
    first_frame: StreamedFrame,
    later_frames: Iterable[StreamedFrame],
    writer: _ImagesWriter | _DetectionsWriter,
    output_path: Path,
    duration_s: float,
) -> FrameMessage:
    """Return the message of the last frame that was recorded."""
    last_message = first_frame.message
    recorded_s = 0.0
    with suppress(KeyboardInterrupt):
        for frame in chain([first_frame], later_frames):
            t = _compute_elapsed_s(first_frame.message, frame.message)
            if t >= duration_s:
                break
            if frame.message.size != first_frame.message.size or t < recorded_s:
                raise TransomError(f"the camera settings changed; {output_path} ends at {recorded_s:.1f} s")
            if not has_free_space(output_path.parent):
                raise TransomError(
                    f"under {MIN_FREE_DISK_MB} MB are free; {output_path} ends at {recorded_s:.1f} s"
                )
            writer.write_frame(t, frame)
            last_message = frame.message
            recorded_s = t
    return last_message


def _compute_elapsed_s(first_message: FrameMessage, message: FrameMessage) -> float:
    return round(message.detections.t - first_message.detections.t, TIME_DECIMALS)


def _validate_request(output_path: Path, duration_s: float, include_images: bool) -> None:
    if include_images and output_path.suffix.lower() != ".mkv":
        raise TransomError(
            f"{output_path}: end the name in .mkv for images, or in {DETECTIONS_SUFFIX} for detections only"
        )
    max_duration_s = MAX_CLIP_DURATION_S if include_images else MAX_DETECTIONS_DURATION_S
    if duration_s > max_duration_s:
        raise TransomError(
            f"--seconds is {duration_s:g}; a {output_path.suffix} recording lasts at most {max_duration_s} s"
        )
    if output_path.exists():
        raise TransomError(f"{output_path} exists already; choose another name")
    if not has_free_space(output_path.parent):
        raise TransomError(
            f"{output_path}: under {MIN_FREE_DISK_MB} MB are free there, and they are reserved for counts"
        )
