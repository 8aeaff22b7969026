"""The detector that wraps any window classifier."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import compute_working_size
from transom.algorithms.detection.sliding_window.classifier import (
    BATCH_SIZE,
    WINDOW_SIZE_KEY,
    Classifier,
    Model,
)
from transom.algorithms.detection.sliding_window.windows import WindowExtractor
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method, Options, Setup
from transom.algorithms.types import EMPTY_DETECTIONS, CellMask, Detections, FloatArray, Frame

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("models")
MIN_WINDOW_PROBABILITY = 0.4
BANDWIDTH_SHOULDERS = 0.3
SUPPRESSION_RADIUS_SHOULDERS = 1.0
MEAN_SHIFT_ITERATION_COUNT = 4
HALF_SCORE_SUPPORT = 3.9
"""The support at which a detection scores 0.5. Support is the kernel-weighted sum of window probabilities."""
BYTES_PER_PIXEL = 30


class ClassifierOptions(Options, frozen=True):
    model: Annotated[
        Path | None,
        Meta(description="A model file from `transom train`. Default: the bundled overhead model."),
    ] = None


class WindowDetector:
    """A `Detector` that classifies windows and merges the positive ones by mean shift."""

    def __init__(self, classifier: Classifier, model: Model, view: View) -> None:
        self._classifier = classifier
        self._model = model
        self._view = view
        self._window_size = tuple(model[WINDOW_SIZE_KEY].tolist())
        self._extractor = WindowExtractor(view)
        # Classifying one blank window compiles the kernels.
        self._compute_probabilities(np.zeros((1, 2)))

    def detect_motion(self, frame: Frame) -> CellMask:
        return self._extractor.set_frame(frame)

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        positions = self._extractor.find_positions(cells)
        probabilities = self._compute_probabilities(positions)
        is_positive = probabilities > MIN_WINDOW_PROBABILITY
        if not is_positive.any():
            return EMPTY_DETECTIONS
        return self._merge_windows(positions[is_positive], probabilities[is_positive])

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return self._extractor.motion_gate.update_background(occupied)

    def _compute_probabilities(self, positions: FloatArray) -> FloatArray:
        """Classify in batches, so that only one batch of windows is in memory."""
        probabilities = np.empty(len(positions))
        for start in range(0, len(positions), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            windows = self._extractor.extract_windows(positions[batch], self._window_size)
            log_odds = self._classifier.compute_log_odds(self._model, windows)
            probabilities[batch] = 0.5 + 0.5 * np.tanh(log_odds / 2)
        return probabilities

    def _merge_windows(self, positions: FloatArray, probabilities: FloatArray) -> Detections:
        """Find the modes of the window density, and apply non-maximum suppression to them."""
        shoulder_widths = self._view.compute_shoulder_widths(positions)
        modes, supports = _find_modes(positions, probabilities, BANDWIDTH_SHOULDERS * shoulder_widths)
        selected_indices: list[int] = []
        for index in np.argsort(-supports, kind="stable").tolist():
            distances = np.hypot(*(modes[selected_indices] - modes[index]).T)
            if np.all(distances > SUPPRESSION_RADIUS_SHOULDERS * shoulder_widths[index]):
                selected_indices.append(index)
        points = modes[selected_indices]
        half_widths = shoulder_widths[selected_indices, None] / 2
        scores = supports[selected_indices] / (supports[selected_indices] + HALF_SCORE_SUPPORT)
        return Detections(points, np.hstack([points - half_widths, points + half_widths]), scores)


def _find_modes(
    positions: FloatArray, probabilities: FloatArray, bandwidths: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Run Gaussian mean shift from each of the (n, 2) `positions`. Return the modes and their supports."""
    # Complex coordinates make the (n, n) distances one array operation.
    points = positions @ (1, 1j)
    modes = points
    for _ in range(MEAN_SHIFT_ITERATION_COUNT):
        weights = probabilities * np.exp(-0.5 * (np.abs(modes[:, None] - points) / bandwidths) ** 2)
        supports = weights.sum(axis=1)
        modes = weights @ points / supports
    return np.column_stack([modes.real, modes.imag]), supports


def create_classifier_method(
    classifier: Classifier, *, summary: str, source: str, batch_memory_mb: float
) -> Method[ClassifierOptions, Detector]:
    """Create the registry entry of a classifier. `batch_memory_mb` is its peak for one batch of windows."""

    def load_model(options: ClassifierOptions) -> Model:
        return classifier.load_model(options.model or BUNDLED_MODEL_DIRECTORY / f"{classifier.name}.npz")

    def estimate_memory_mb(options: ClassifierOptions, setup: Setup) -> float:
        model_bytes = sum(array.nbytes for array in load_model(options).values())
        image_bytes = BYTES_PER_PIXEL * math.prod(compute_working_size(setup.view))
        return batch_memory_mb + (model_bytes + image_bytes) / 2**20

    def build_detector(options: ClassifierOptions, setup: Setup) -> Detector:
        return WindowDetector(classifier, load_model(options), setup.view)

    return Method(
        name=classifier.name,
        role="detector",
        summary=summary,
        source=source,
        options=ClassifierOptions,
        build=build_detector,
        estimate_memory_mb=estimate_memory_mb,
        uses_numba=True,
    )
