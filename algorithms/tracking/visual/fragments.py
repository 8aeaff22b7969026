"""FragTrack: each strip of the target is matched by its grey histogram, and the lower quartile decides."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.integral import compute_integral_images, sum_rectangles
from transom.algorithms.tracking.visual.exhaustive_search import SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    SearchRadius,
)
from transom.algorithms.types import FloatArray, Frame, Plane

DISTANCE_SCALE = 16
"""The distance between black and white, for any number of bins."""
DISTANCE_QUANTILE = 0.25
MEDIAN_WEIGHT = 0.05
"""A uniform floor matches some strips everywhere, so the median distance also contributes."""


class FragmentOptions(SearchOptions, frozen=True):
    search_radius: SearchRadius = 0.28
    bins: Annotated[int, Meta(ge=4, le=64, description="Number of grey levels in each histogram.")] = 16
    strips: Annotated[int, Meta(ge=2, le=16, description="Number of strips along each axis.")] = 6


class FragmentTracker(SearchTracker):
    """The score is the negative of a quantile of the strips' earth mover's distances."""

    options: FragmentOptions
    DISPLACEMENT_PENALTY = 0.1
    SCORE_AT_ZERO_CONFIDENCE = -1.8
    SCORE_AT_FULL_CONFIDENCE = -0.8

    def _initialize_model(self, frame: Frame) -> None:
        self._strips = _list_strips(*self.patch_size, self.options.strips)
        self._model_histograms = self._compute_cumulative_histograms(frame, 0, self.state)

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        histograms = self._compute_cumulative_histograms(frame, self.search_radius, state)
        # In one dimension, the earth mover's distance is the L1 distance of the cumulative histograms.
        distances = np.sort(np.abs(histograms - self._model_histograms).mean(axis=1), axis=0)
        quantile = distances[int(DISTANCE_QUANTILE * len(distances))]
        median = distances[len(distances) // 2]
        score_map: Plane = -DISTANCE_SCALE * (quantile + MEDIAN_WEIGHT * median)
        return score_map

    def _update_model(self, frame: Frame) -> None:
        """Keep the initial model, which prevents drift."""

    def _compute_cumulative_histograms(self, frame: Frame, margin: int, state: FloatArray) -> NDArray[Any]:
        """Return the histograms at each translation within `margin`: (strips, bins, rows, columns)."""
        upper_bounds = np.arange(1, self.options.bins + 1)[:, None, None] * (256 / self.options.bins)
        integrals = compute_integral_images(self.extract_patch(frame.grey, margin, state) < upper_bounds)
        histograms = []
        for left, top, right, bottom in self._strips:
            edge_ranges = [slice(edge, edge + 2 * margin + 1) for edge in (left, top, right, bottom)]
            histograms.append(sum_rectangles(integrals, *edge_ranges) / ((right - left) * (bottom - top)))
        return np.array(histograms)


def _list_strips(width: int, height: int, strip_count: int) -> list[tuple[int, int, int, int]]:
    """Return the left, top, right and bottom of each half of each vertical and horizontal strip."""
    columns = np.linspace(0, width, strip_count + 1).astype(int).tolist()
    rows = np.linspace(0, height, strip_count + 1).astype(int).tolist()
    strips = []
    for index in range(strip_count):
        for half in (0, 1):
            strips.append((columns[index], half * height // 2, columns[index + 1], (half + 1) * height // 2))
            strips.append((half * width // 2, rows[index], (half + 1) * width // 2, rows[index + 1]))
    return strips


METHOD = define_visual_method(
    name="fragments",
    summary="Matches the histograms of many strips of the target. Tolerates occlusion of most of it.",
    source="Adam, Rivlin and Shimshoni 2006; Yang and Ho, section 3.2",
    options_class=FragmentOptions,
    tracker_class=FragmentTracker,
    memory_per_target_kib=6,
    working_memory_mb=2,
)
