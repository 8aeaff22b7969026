"""Frame differencing and a running-median background, which decide where a detector has to run."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from transom.algorithms.geometry.resize import resize_image
from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, FloatArray, Image

# Indices of `MotionGate.layers`.
CURRENT = 0
BACKGROUND = 1
PREVIOUS = 2

_SAMPLES_PER_CELL_SIDE = 4
_MIN_THRESHOLD_LEVELS = 3
_THRESHOLD_PER_LEVEL = 0.06
"""A sample's change threshold rises by this fraction of its brightness."""
_THRESHOLD_PER_NOISE_LEVEL = 2.5
_MIN_CELL_EXCESS_LEVELS = 10
"""A cell has motion if its samples together exceed their thresholds by this much."""
_GLOBAL_CHANGE_FRACTION = 0.2
"""If this fraction of the cells has motion, the light or the exposure may have changed."""
_BACKGROUND_INTERVAL_S = 0.75
_STATIC_AFTER_S = 1.0
_MOVING_RATE_LEVELS_PER_S = 6
_STATIC_RATE_LEVELS_PER_S = 60
_PROTECTED_RADIUS_SHOULDERS = 1.5
"""The background is not updated within this distance of a track."""
_PIXELS_PER_UPDATE_STEP = 60_000
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


class MotionGate:
    """Keeps the images that a detector compares, at `size` (width, height).

    Attributes:
        layers: (3, height, width, 3), indexed by CURRENT, BACKGROUND and PREVIOUS. The next call of
            `detect_motion` overwrites it.
        t: The time of the current image.
        elapsed_s: From the previous image to the current one; infinite after the first.
    """

    def __init__(self, view: View, size: tuple[int, int]) -> None:
        self._view = view
        self._size = size
        row_count, column_count = view.grid_shape
        self._sample_size = (column_count * _SAMPLES_PER_CELL_SIDE, row_count * _SAMPLES_PER_CELL_SIDE)
        self.layers: Image = np.zeros((3, size[1], size[0], 3), np.uint8)
        self.t = -math.inf
        self.elapsed_s = math.inf
        self._samples = self._sample_brightness(self.layers[CURRENT])
        self._thresholds = np.zeros_like(self._samples)
        self._sample_changes = np.zeros_like(self._samples)
        self._last_motion_times = np.full(view.grid_shape, -math.inf)
        self._background_t = -math.inf

    def detect_motion(self, t: float, image: Image) -> CellMask:
        """Make `image` the current layer, and return the cells that changed since the previous one."""
        self.elapsed_s = t - self.t
        self.t = t
        self.layers = self.layers[::-1]  # Swaps CURRENT and PREVIOUS without a copy.
        current = resize_image(image, self._size, self.layers[CURRENT])
        previous_samples = self._samples
        self._samples = self._sample_brightness(current)
        if self.elapsed_s == math.inf:
            self.layers[BACKGROUND] = current
            self.layers[PREVIOUS] = current
            self._update_thresholds(noise_levels=0)
            return np.zeros(self._view.grid_shape, np.bool_)
        moving_cells = self._find_changed_cells(previous_samples)
        moving_count = np.count_nonzero(moving_cells)
        if moving_count > _GLOBAL_CHANGE_FRACTION * moving_cells.size:
            moving_cells = self._compensate_gain(previous_samples, moving_cells)
        if moving_count:
            self._last_motion_times[moving_cells] = t
        return moving_cells

    def update_background(self, occupied: FloatArray) -> Iterator[None]:
        """Move the background a bounded step towards the current image, which approximates a median.

        It is left unchanged around the (n, 2) `occupied` points. Yields after each band of rows.
        """
        elapsed_s = self.t - self._background_t
        if elapsed_s < _BACKGROUND_INTERVAL_S:
            return
        self._background_t = self.t
        self._update_thresholds(compute_median(self._sample_changes[::3, ::3]))
        max_steps = self._compute_max_steps(min(elapsed_s, 1.0), occupied)
        current = self.layers[CURRENT].copy()
        width, height = self._size
        band_height = _PIXELS_PER_UPDATE_STEP // width
        for top in range(0, height, band_height):
            rows = slice(top, top + band_height)
            background = self.layers[BACKGROUND, rows]
            max_step = cv2.cvtColor(max_steps[rows], cv2.COLOR_GRAY2BGR)
            clipped_below = cv2.max(current[rows], cv2.subtract(background, max_step), dst=current[rows])
            cv2.min(clipped_below, cv2.add(background, max_step, dst=max_step), dst=background)
            yield

    def _compute_max_steps(self, elapsed_s: float, occupied: FloatArray) -> Image:
        """Return the number of grey levels by which each background pixel may change."""
        moved_recently = self._last_motion_times > self.t - _STATIC_AFTER_S
        is_moving: Image = cv2.dilate(moved_recently.view(np.uint8), _NEIGHBOURHOOD)
        steps = np.array(
            [_STATIC_RATE_LEVELS_PER_S * elapsed_s, _MOVING_RATE_LEVELS_PER_S * elapsed_s], np.uint8
        )
        max_steps = cv2.resize(steps[is_moving], self._size, interpolation=cv2.INTER_NEAREST)
        width = self._size[0]
        for x, y in occupied.tolist():
            radius_px = round(_PROTECTED_RADIUS_SHOULDERS * self._view.lookup_shoulder_width(x, y) * width)
            cv2.circle(max_steps, (round(x * width), round(y * width)), radius_px, (0,), cv2.FILLED)
        return max_steps

    def _find_changed_cells(self, previous_samples: Image) -> CellMask:
        self._sample_changes = cv2.absdiff(self._samples, previous_samples)
        # The weight turns the mean that INTER_AREA computes into a sum over the cell.
        weight = _SAMPLES_PER_CELL_SIDE**2
        excess = cv2.addWeighted(self._sample_changes, weight, self._thresholds, -weight, 0)
        if not cv2.countNonZero(excess):
            return np.zeros(self._view.grid_shape, np.bool_)
        cell_excess = cv2.resize(excess, self._view.grid_shape[::-1], interpolation=cv2.INTER_AREA)
        return np.greater_equal(cell_excess, _MIN_CELL_EXCESS_LEVELS)

    def _compensate_gain(self, previous_samples: Image, moving_cells: CellMask) -> CellMask:
        """If one gain explains most of the change, apply it to the stored images and return the rest."""
        gain = compute_median((self._samples[::3, ::3] + 0.5) / (previous_samples[::3, ::3] + 0.5))
        if abs(gain - 1) < _THRESHOLD_PER_LEVEL / 3:
            return moving_cells
        remaining_cells = self._find_changed_cells(cv2.convertScaleAbs(previous_samples, alpha=gain))
        if 2 * np.count_nonzero(remaining_cells) > np.count_nonzero(moving_cells):
            return moving_cells
        for layer in (self.layers[BACKGROUND], self.layers[PREVIOUS]):
            cv2.convertScaleAbs(layer, dst=layer, alpha=gain)
        return remaining_cells

    def _sample_brightness(self, image: Image) -> Image:
        return cv2.cvtColor(cv2.resize(image, self._sample_size), cv2.COLOR_BGR2GRAY)

    def _update_thresholds(self, noise_levels: float) -> None:
        min_threshold = _MIN_THRESHOLD_LEVELS + _THRESHOLD_PER_NOISE_LEVEL * noise_levels
        self._thresholds = cv2.convertScaleAbs(self._samples, alpha=_THRESHOLD_PER_LEVEL, beta=min_threshold)


def compute_median(values: Image) -> float:
    """Return the upper median. `np.median` takes four times as long on few values, and loads 2 MiB more."""
    return float(np.sort(values, axis=None)[values.size // 2])
