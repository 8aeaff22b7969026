"""Detection recordings: JSON Lines with a header, then one `DetectionRecord` per frame."""

import codecs
import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, field

from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, Detections, FloatArray, Frame, Image
from transom.appliance.control.protocol import DetectionRecord
from transom.appliance.settings.camera import FrameRate
from transom.common.config.camera_fields import Pixels
from transom.common.units import MIB
from transom.hal.camera.base import CameraError, Capture, FrameRateLimiter
from transom.hal.camera.recording import MAX_DURATION_S

DETECTIONS_SUFFIX = ".jsonl"
MAX_LINE_BYTES = MIB
# In image widths, or image widths per second.
MAX_COORDINATE = 100
BLANK_IMAGE_GREY_LEVEL = 40
# A file camera reads one frame ahead.
RETAINED_FRAME_COUNT = 2


class DetectionsHeader(msgspec.Struct, frozen=True):
    """The first line of a recording. The encoded names are a file format."""

    format: Literal["transom-detections"] = field(name="format")
    version: Annotated[int, Meta(ge=1, le=1)] = field(name="v")
    size: tuple[Pixels, Pixels] = field(name="size")
    fps: FrameRate = field(name="fps")


def is_detection_recording(path: Path) -> bool:
    return path.suffix.lower() == DETECTIONS_SUFFIX


def create_blank_image(size: tuple[int, int]) -> Image:
    """Return the grey BGR image that replaces the frames of an input without video."""
    width, height = size
    return np.full((height, width, 3), BLANK_IMAGE_GREY_LEVEL, np.uint8)


class RecordedDetections:
    """A `Recording` of blank images, with the detections that `transom record` stored for each."""

    duration_s: float | None = None

    def __init__(self, path: Path) -> None:
        self._path = path
        self._recent_frames: deque[tuple[float, Detections]] = deque(maxlen=RETAINED_FRAME_COUNT)
        _, first_line = next(self._read_lines(), (0, b""))
        try:
            self.header = msgspec.json.decode(first_line, type=DetectionsHeader)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise CameraError(f"{path}: not detections from `transom record` ({error})") from None

    def read_captures(self, fps: float) -> Iterator[Capture]:
        image = create_blank_image(self.header.size)
        rate_limiter = FrameRateLimiter(fps)
        previous_t = -math.inf
        lines = self._read_lines()
        next(lines)
        for line_number, line in lines:
            try:
                record = msgspec.json.decode(line, type=DetectionRecord)
                _validate_time(record.t, previous_t)
                detections = _convert_record(record)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                raise CameraError(f"{self._path}:{line_number}: cut off or damaged ({error})") from None
            previous_t = record.t
            # The service has already limited the frames to the recorded rate.
            if fps >= self.header.fps or rate_limiter.accept_frame(record.t):
                self._recent_frames.append((record.t, detections))
                yield Capture(record.t, image, arrival_time_s=record.t)

    def get_detections(self, t: float) -> Detections:
        """Return the detections at `t`, which is the time of one of the last two frames read."""
        return dict(self._recent_frames)[t]

    def _read_lines(self) -> Iterator[tuple[int, bytes]]:
        with self._path.open("rb") as file:
            for line_number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), start=1):
                if not line.isspace():
                    yield line_number, line.removeprefix(codecs.BOM_UTF8)


class RecordedDetector:
    """A `Detector` that returns `get_detections(frame.t)` and ignores the image."""

    def __init__(self, get_detections: Callable[[float], Detections], view: View) -> None:
        self._get_detections = get_detections
        self._view = view

    def detect_motion(self, frame: Frame) -> CellMask:
        return self._view.create_full_cell_mask()

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        detections = self._get_detections(frame.t)
        is_in_cells = cells[self._view.locate_cells(detections.points)]
        return detections.select(np.flatnonzero(is_in_cells))

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return iter(())


def _validate_time(t: float, previous_t: float) -> None:
    if not (previous_t < t and 0 <= t <= MAX_DURATION_S):
        raise ValueError(f"t is {t:g}; times must grow, from 0 to at most {MAX_DURATION_S} s")


def _convert_record(record: DetectionRecord) -> Detections:
    count = len(record.scores)
    points = np.reshape(record.points, (count, 2))
    boxes = np.reshape(record.boxes, (count, 4))
    velocities = None if record.steps is None else np.reshape(record.steps, (count, 2))
    for score in record.scores:
        if not 0 < score <= 1:
            raise ValueError(f"a score is {score:g}; it must be above 0 and at most 1")
    for coordinates in (points, boxes, velocities):
        if coordinates is not None and (np.abs(coordinates) > MAX_COORDINATE).any():
            raise ValueError(f"a coordinate exceeds {MAX_COORDINATE}; use image widths, not pixels")
    return Detections(points, boxes, np.array(record.scores), velocities)
