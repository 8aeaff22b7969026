"""Edge matching by the partial Hausdorff distance, with an edge model that is updated on every frame."""

from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from transom.algorithms.features.gradients import compute_distance_transform, detect_canny_edges
from transom.algorithms.features.patch import create_epanechnikov_kernel
from transom.algorithms.tracking.visual.exhaustive_search import SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    LearningRate,
    SearchRadius,
)
from transom.algorithms.types import FloatArray, Frame, Plane

EDGE_CONTRAST = 20
FILTER_MARGIN = 2
"""Border that the blur and the edge detector invalidate, in patch pixels."""
MAX_EDGE_DISTANCE = 4.0
"""In patch pixels."""
MAX_POINTS = 120
MIN_POINTS = 8
MIN_RELATIVE_FREQUENCY = 0.4
"""Edge frequency that a model point needs, as a fraction of the maximum."""


class ShapeMatchOptions(SearchOptions, frozen=True):
    search_radius: SearchRadius = 0.31
    quantile: Annotated[
        float,
        Meta(
            ge=0.1,
            le=0.99,
            description="Fraction of the edge points that the Hausdorff distance considers.",
        ),
    ] = 0.75
    learning_rate: LearningRate = 0.3


class ShapeMatchTracker(SearchTracker):
    """The score is the negative distance from the model's points to the nearest edges."""

    options: ShapeMatchOptions
    SCORE_AT_ZERO_CONFIDENCE = -1.8
    SCORE_AT_FULL_CONFIDENCE = -1.3

    def _initialize_model(self, frame: Frame) -> None:
        self._spatial_weights = create_epanechnikov_kernel(self.patch_size, 0.62) ** 0.25
        self._edge_frequencies = self._compute_weighted_edges(frame)
        """Running mean of the edge map. Background edges move relative to the target, and so decay."""
        self._select_points()

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        side = 2 * self.search_radius + 1
        if len(self._point_rows) < MIN_POINTS:
            return np.full((side, side), self.SCORE_AT_ZERO_CONFIDENCE, np.float32)
        edges = self._detect_edges(frame, self.search_radius, state)
        windows = sliding_window_view(compute_distance_transform(edges, MAX_EDGE_DISTANCE), (side, side))
        distances = np.sort(windows[self._point_rows, self._point_columns], axis=0)
        # The quantile has many ties, which the mean breaks.
        score_map: Plane = -distances[int(self.options.quantile * len(distances))] / 2 - distances.mean(
            axis=0
        )
        return score_map

    def _update_model(self, frame: Frame) -> None:
        weighted_edges = self._compute_weighted_edges(frame)
        self._edge_frequencies += self.options.learning_rate * (weighted_edges - self._edge_frequencies)
        self._select_points()

    def _compute_weighted_edges(self, frame: Frame) -> FloatArray:
        weighted_edges: FloatArray = (self._detect_edges(frame, 0, self.state) > 0) * self._spatial_weights
        return weighted_edges.astype(np.float64)

    def _select_points(self) -> None:
        frequencies = self._edge_frequencies.ravel()
        indices = np.argsort(-frequencies, kind="stable")[:MAX_POINTS]
        indices = indices[frequencies[indices] > MIN_RELATIVE_FREQUENCY * frequencies.max()]
        self._point_rows, self._point_columns = np.unravel_index(indices, self._edge_frequencies.shape)

    def _detect_edges(self, frame: Frame, margin: int, state: FloatArray) -> NDArray[Any]:
        patch = self.extract_patch(frame.grey, margin + FILTER_MARGIN, state)[0]
        edges = detect_canny_edges(cv2.GaussianBlur(patch, (3, 3), 0), EDGE_CONTRAST)
        return edges[FILTER_MARGIN:-FILTER_MARGIN, FILTER_MARGIN:-FILTER_MARGIN]


METHOD = define_visual_method(
    name="shape-match",
    summary="Matches only the target's edges. Tolerates any change of colour.",
    source="Huttenlocher, Noh and Rucklidge 1993; Porikli and Yilmaz, section 4.7.1",
    options_class=ShapeMatchOptions,
    tracker_class=ShapeMatchTracker,
    memory_per_target_kib=20,
    working_memory_mb=1,
)
