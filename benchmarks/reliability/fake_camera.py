"""A deterministic doorway without rendering: a fake camera, and a fake detector that reports people."""

import math
import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import EMPTY_DETECTIONS, CellMask, Detections, FloatArray, Frame, Image, Point
from transom.benchmarks.frame_step import MID_DOOR
from transom.hal.camera.base import Capture, EndOfRecordingError
from transom.hal.clock import BootClock, Clock

IMAGE_SIZE = (64, 64)
DOORWAY_SECTIONS = {"scene": {"shoulder_width": 0.12}, "lines": MID_DOOR}
OPTIONAL_ZONES = {"till": {"points": [[0, 0], [0.3, 0], [0.3, 0.3], [0, 0.3]]}}
"""A `zones` section that a reload adds or removes."""
FLOOR_TILES_PER_SIDE = 16
FLOOR_IMAGE_COUNT = 97
LANE_COUNT = 5
WALK_DURATION_S = 2.0
SWAY_AMPLITUDE = 0.03


def create_floor_images() -> list[Image]:
    """Return images of a textured floor with sensor noise, which the camera monitor accepts as healthy."""
    rng = np.random.default_rng(0)
    tiles = rng.integers(60, 200, (FLOOR_TILES_PER_SIDE, FLOOR_TILES_PER_SIDE, 3))
    width, height = IMAGE_SIZE
    floor = tiles.repeat(height // FLOOR_TILES_PER_SIDE, axis=0).repeat(width // FLOOR_TILES_PER_SIDE, axis=1)
    return [(floor + rng.integers(0, 4, floor.shape)).astype(np.uint8) for _ in range(FLOOR_IMAGE_COUNT)]


class FakeDetector:
    """A `Detector` that ignores the image and reports people who walk across it, up or down."""

    def __init__(self, view: View, arrival_interval_s: float, time_offset_s: float = 0.0) -> None:
        """Positions depend only on `frame.t + time_offset_s`, so a restarted process sees the same people."""
        self._arrival_interval_s = arrival_interval_s
        self._time_offset_s = time_offset_s
        self._half_width = view.centre_shoulder_width / 2
        self._all_cells = view.create_full_cell_mask()
        self._no_cells = ~self._all_cells
        self._points: list[Point] = []

    def detect_motion(self, frame: Frame) -> CellMask:
        t = frame.t + self._time_offset_s
        first_index = max(math.floor((t - WALK_DURATION_S) / self._arrival_interval_s) - 1, 0)
        person_indices = range(first_index, math.ceil(t / self._arrival_interval_s))
        positions = [self._compute_position(index, t) for index in person_indices]
        self._points = [position for position in positions if position is not None]
        return self._all_cells if self._points else self._no_cells

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        if not self._points:
            return EMPTY_DETECTIONS
        points = np.array(self._points)
        boxes = np.hstack([points - self._half_width, points + self._half_width])
        return Detections(points, boxes, np.ones(len(points)))

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return iter(())

    def _compute_position(self, person_index: int, t: float) -> Point | None:
        """Return None if the person is not in view at `t`."""
        rng = random.Random(person_index)
        start_time = (person_index + rng.uniform(0, 0.5)) * self._arrival_interval_s
        progress = (t - start_time) / WALK_DURATION_S
        if not 0 <= progress <= 1:
            return None
        lane_x = (person_index % LANE_COUNT + 0.5) / LANE_COUNT
        x = lane_x + SWAY_AMPLITUDE * math.sin(2 * math.pi * (progress + rng.random()))
        y = progress if rng.random() < 0.5 else 1 - progress
        return x, y


class FakeCamera:
    """A `Camera` that cycles through `images`, with one capture for each of `times`. It drops no frames."""

    def __init__(
        self,
        images: Sequence[Image],
        times: Iterator[float],
        clock: Clock | None = None,
        on_frame_processed: Callable[[Capture], object] = lambda capture: None,
    ) -> None:
        """
        Args:
            clock: If given, `read` sleeps on it until the capture's time.
            on_frame_processed: Called with each capture when the next one is requested.
        """
        self.dropped_frames = 0
        self._images = images
        self._indexed_times = enumerate(times)
        self._clock = clock
        self._on_frame_processed = on_frame_processed
        self._last_capture: Capture | None = None

    def read(self, timeout_s: float) -> Capture:
        if self._last_capture:
            self._on_frame_processed(self._last_capture)
        try:
            index, t = next(self._indexed_times)
        except StopIteration:
            raise EndOfRecordingError from None
        if self._clock:
            self._clock.sleep(max(t - self._clock.now(), 0))
        arrival_time_s = t if self._clock else BootClock().now()
        self._last_capture = Capture(t, self._images[index % len(self._images)], arrival_time_s)
        return self._last_capture

    def close(self) -> None:
        self._last_capture = None
