"""The input of a replay, which can be played repeatedly under different settings."""

import math
from dataclasses import dataclass
from pathlib import Path

import yaml
from msgspec.structs import replace

from transom.appliance.service.camera_factory import open_oriented_recording
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.settings.schema import Settings
from transom.common.config.yaml_loader import read_document
from transom.common.errors import TransomError
from transom.common.protocol.events import EventSink
from transom.hal.camera.recording import Recording, VideoFile, open_recording
from transom.tools.replay.detections import RecordedDetections, RecordedDetector, is_detection_recording
from transom.tools.replay.mot_reader import (
    MotDetections,
    VideoInfo,
    check_boxes_within_image,
    is_mot_text,
    read_mot_rows,
    read_sequence_info,
)
from transom.tools.replay.player import Player


@dataclass(frozen=True)
class ReplayInput:
    """An input, and how to play it.

    Attributes:
        path: A video, a directory of images, a detection recording or MOTChallenge text.
        slowdown: Simulate a board this many times slower. None processes every frame in full.
        detections_path: MOTChallenge text that replaces the detector, for a video or a directory.
        fps: The frame rate of an input that stores none. Overrides `camera.folder_fps`.
        size: The image size of MOTChallenge text without a seqinfo.ini. Overrides `configured_size`.
        configured_size: `camera.size` if the configuration file sets it. Its default would be a guess.
    """

    path: Path
    slowdown: float | None = None
    detections_path: Path | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    configured_size: tuple[int, int] | None = None

    def create_player(self, settings: Settings, emit: EventSink) -> Player:
        """Open the input. Raises `TransomError` or `CameraError` if it is invalid."""
        if self.detections_path and (is_detection_recording(self.path) or is_mot_text(self.path)):
            raise TransomError(f"{self.path}: already has detections; --detections needs a video or images")
        if self.fps or self.size:
            self._check_options_apply(settings)
        recording: Recording
        detections: RecordedDetections | MotDetections | None = None
        if is_detection_recording(self.path):
            detections = RecordedDetections(self.path)
            recording = detections
        elif is_mot_text(self.path):
            detections = self._read_mot_detections(self.path, settings)
            recording = detections
        else:
            recording = open_oriented_recording(self.path, self._apply_fps(settings.camera))
            if self.detections_path:
                detections = self._read_mot_detections(self.detections_path, settings)
        detector = None
        if detections:
            view = settings.scene.create_view(_read_image_size(recording, settings.camera))
            detector = RecordedDetector(detections.get_detections, view)
        return Player(settings, recording, emit, slowdown=self.slowdown, detector=detector)

    def read_video_info(self, settings: Settings) -> VideoInfo:
        """Return the size and frame rate that MOTChallenge text for this input refers to."""
        camera = self._apply_fps(settings.camera)
        if is_detection_recording(self.path):
            header = RecordedDetections(self.path).header
            return VideoInfo(header.size, header.fps)
        if is_mot_text(self.path):
            return read_sequence_info(self.path) or self._get_stated_video_info(camera)
        recording = open_recording(self.path, camera.folder_fps or camera.fps, camera.folder_fps)
        image_width, image_height = _read_image_size(recording, camera)
        width, height = (
            recording.stored_size if isinstance(recording, VideoFile) else (image_width, image_height)
        )
        pixel_aspect_ratio = (image_width / width) / (image_height / height)
        if camera.rotate in (90, 270):
            return VideoInfo((height, width), recording.fps, 1 / pixel_aspect_ratio)
        return VideoInfo((width, height), recording.fps, pixel_aspect_ratio)

    def _apply_fps(self, camera: CameraSettings) -> CameraSettings:
        return replace(camera, folder_fps=self.fps) if self.fps else camera

    def _get_stated_video_info(self, camera: CameraSettings) -> VideoInfo:
        size = self.size or self.configured_size
        if size is None:
            raise TransomError(
                f"{self.path}: MOTChallenge text does not store the size of its images; give it with "
                "--size WIDTHxHEIGHT (and the frame rate with --fps), in camera.size, or in a seqinfo.ini"
            )
        return VideoInfo(size, camera.folder_fps or camera.fps)

    def _check_options_apply(self, settings: Settings) -> None:
        """Raise `TransomError` if the input has its own value for `fps` or `size`, and it differs."""
        video_info = self.read_video_info(settings)
        if self.fps and not math.isclose(self.fps, video_info.fps, rel_tol=0.01):
            raise TransomError(
                f"{self.path}: --fps is {self.fps:g}, but the input stores {video_info.fps:g} fps"
            )
        if self.size and self.size != video_info.size:
            width, height = video_info.size
            raise TransomError(f"{self.path}: --size differs from the {width}x{height} that the input stores")

    def _read_mot_detections(self, path: Path, settings: Settings) -> MotDetections:
        rows = read_mot_rows(path)
        video_info = self.read_video_info(settings)
        check_boxes_within_image(rows, video_info.size, path)
        return MotDetections(rows, video_info)


def _read_image_size(recording: Recording, camera: CameraSettings) -> tuple[int, int]:
    if isinstance(recording, RecordedDetections):  # It can have no frames.
        return recording.header.size
    height, width = next(recording.read_captures(camera.fps)).image.shape[:2]
    return width, height


def read_configured_size(config_path: Path, settings: Settings) -> tuple[int, int] | None:
    """Return `camera.size` if the file `config_path`, from which `settings` were loaded, sets it."""
    node: yaml.Node | None = read_document(config_path)
    for key in ("camera", "size"):
        entries = node.value if isinstance(node, yaml.MappingNode) else ()
        node = next((value for name, value in entries if name.value.casefold() == key), None)
    is_set = isinstance(node, yaml.SequenceNode) or settings.camera.size != CameraSettings().size
    return settings.camera.size if is_set else None
