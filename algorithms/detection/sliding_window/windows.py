"""Selects window positions in a frame, and extracts the windows that the classifiers score."""

import cv2
import numpy as np

from transom.algorithms.detection.background.base import SHOULDER_WIDTH_PIXELS, compute_working_size
from transom.algorithms.detection.motion_gate import MotionGate
from transom.algorithms.geometry.affine import Size, Windows, states_to_poses, warp_windows
from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, FloatArray, Frame, Image

# Model files store these plane indices.
GREY_PLANE = 0
BACKGROUND_DIFFERENCE_PLANE = 1
FRAME_DIFFERENCE_PLANE = 2

WINDOW_WIDTH_SHOULDERS = 2
DEFAULT_WINDOW_SIZE = (WINDOW_WIDTH_SHOULDERS * SHOULDER_WIDTH_PIXELS,) * 2
STRIDE_PIXELS = 3
SMOOTHING_WINDOW = (SHOULDER_WIDTH_PIXELS // 2,) * 2
MIN_BACKGROUND_DIFFERENCE = 40
MAX_WINDOW_COUNT = 1500
"""Beyond this, the positions with the smallest background difference are dropped."""
STANDARD_CONTRAST_LEVELS = 40
NOISE_STD_LEVELS = 8
_CHANNEL_WEIGHTS = np.full((1, 3), 0.4)
_DIFFERENCE_CURVE = np.round(255 * np.tanh(np.maximum(np.arange(256) - 3, 0) / 40)).astype(np.uint8)
"""Suppresses differences of up to 3 grey levels, and saturates large ones."""


class WindowExtractor:
    """Keeps the three planes of the latest frame. Positions are window centres, in image widths."""

    def __init__(self, view: View) -> None:
        self._view = view
        size = compute_working_size(view)
        self._width, height = size
        self.motion_gate = MotionGate(view, size)
        self._planes: Image = np.zeros((height, self._width, 3), np.uint8)

    def set_frame(self, frame: Frame) -> CellMask:
        """Compute the planes of `frame`, and return the cells with motion."""
        moving_cells = self.motion_gate.detect_motion(frame.t, frame.image)
        image, background, previous_image = self.motion_gate.layers
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        background_difference = _compute_difference_plane(image, background)
        frame_difference = _compute_difference_plane(image, previous_image)
        self._planes = cv2.merge([grey, background_difference, frame_difference])
        return moving_cells

    def find_positions(self, cells: CellMask) -> FloatArray:
        """Return the (n, 2) positions in `cells` that differ from the background, most different first."""
        smoothed: Image = cv2.blur(self._planes[..., BACKGROUND_DIFFERENCE_PLANE], SMOOTHING_WINDOW)
        differences = smoothed[1::STRIDE_PIXELS, 1::STRIDE_PIXELS]
        rows, columns = np.nonzero(differences > MIN_BACKGROUND_DIFFERENCE)
        positions: FloatArray = (STRIDE_PIXELS * np.column_stack([columns, rows]) + 1.5) / self._width
        positions = positions[np.argsort(255 - differences[rows, columns], kind="stable")]
        is_requested = cells[self._view.locate_cells(positions)]
        return positions[is_requested][:MAX_WINDOW_COUNT]

    def extract_windows(self, positions: FloatArray, size: Size = DEFAULT_WINDOW_SIZE) -> Windows:
        """Return windows of `size` pixels that each span `WINDOW_WIDTH_SHOULDERS` local shoulder widths."""
        widths = WINDOW_WIDTH_SHOULDERS * self._view.compute_shoulder_widths(positions) * self._width
        heights = widths * size[1] / size[0]
        rotations_and_skews = np.zeros_like(positions)
        states = np.column_stack(
            [positions * self._width, np.log(widths), np.log(heights), rotations_and_skews]
        )
        return warp_windows(self._planes, states_to_poses(states), size)


def _compute_difference_plane(image: Image, reference: Image) -> Image:
    return cv2.LUT(cv2.transform(cv2.absdiff(image, reference), _CHANNEL_WEIGHTS), _DIFFERENCE_CURVE)


def standardise_windows(windows: Windows) -> Windows:
    """Return a copy whose first plane, which depends most on illumination, has a fixed mean and contrast."""
    grey = windows[:, GREY_PLANE]
    standard_deviations = grey.std(axis=(1, 2), keepdims=True)
    standardised = windows.copy()
    standardised[:, GREY_PLANE] -= grey.mean(axis=(1, 2), keepdims=True)
    standardised[:, GREY_PLANE] *= STANDARD_CONTRAST_LEVELS / (standard_deviations + NOISE_STD_LEVELS)
    return standardised
