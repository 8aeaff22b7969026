"""Articulated tracking with several colour histograms, in blocks along the medial axis of the foreground."""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.histogram import COLOUR_BIN_COUNT
from transom.algorithms.features.integral import compute_integral_images, sum_rectangles
from transom.algorithms.features.shape import compute_medial_axis
from transom.algorithms.tracking.visual.contour import (
    compute_region_edges,
    has_interior,
    resize_target,
    trace_contours,
)
from transom.algorithms.tracking.visual.exhaustive_search import SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.foreground_mask import ForegroundModel
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import LearningRate
from transom.algorithms.types import BoolArray, FloatArray, Frame, IndexArray, Plane

BLOCK_RADIUS = 4
"""Half the side of a block, in patch pixels."""
BLOCK_SIDE = 2 * BLOCK_RADIUS
MAX_BLOCK_SHIFT = 2
"""Displacement of one block relative to the others during the search, in patch pixels."""
MAX_PLACEMENT_RADIUS = 0.55
"""In box coordinates."""
COLOUR_COUNT = 12
"""Only the target's most frequent colours get an integral image."""
ARTICULATED_WEIGHT = 0.5
RIGID_WEIGHT = 0.2
COVERAGE_WEIGHT = 0.3
MIN_MOVE_GAIN = 0.02
"""Increase in score that a block needs to move."""


class BlockOptions(SearchOptions, frozen=True):
    blocks: Annotated[int, Meta(ge=1, le=16, description="Number of blocks.")] = 4
    learning_rate: LearningRate = 0.03


class BlockTracker(SearchTracker):
    """The score combines the blocks' Bhattacharyya coefficients with the foreground coverage of the box.

    The segmentation, which is the foreground connected to a block, gives the contour and the size.
    """

    options: BlockOptions
    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = 0.35
    SCORE_AT_FULL_CONFIDENCE = 0.7

    def compute_contours(self) -> list[FloatArray]:
        return self._contours

    def _initialize_model(self, frame: Frame) -> None:
        self._foreground = ForegroundModel(self, frame, self.search_radius)
        probabilities = self._foreground.compute_probabilities(frame)
        is_foreground = probabilities > 0.5
        centres = _choose_block_centres(
            is_foreground & (self._foreground.radii < MAX_PLACEMENT_RADIUS), self.options.blocks
        )
        self._centres = self._clip_centres(centres)
        """(blocks, 2): x and y in the padded patch."""
        bins = self._foreground.compute_bins(frame)
        counts = np.zeros(COLOUR_BIN_COUNT, np.intp)
        for left, top in self._centres - BLOCK_RADIUS:
            block = bins[top : top + BLOCK_SIDE, left : left + BLOCK_SIDE]
            counts += np.bincount(block.ravel(), minlength=COLOUR_BIN_COUNT)
        self._colour_bins = np.argsort(-counts, kind="stable")[:COLOUR_COUNT]
        histograms = self._compute_histograms(frame, self.state)
        self._model_histograms = histograms[..., self.search_radius, self.search_radius]
        is_inside = self._segment_target(probabilities)
        self._initial_extents = (
            np.ptp(compute_region_edges(is_inside), axis=0) if has_interior(is_inside) else self.patch_size
        )

    def _locate_target(self, frame: Frame) -> float:
        score = super()._locate_target(frame)
        probabilities = self._foreground.compute_probabilities(frame)
        is_inside = self._segment_target(probabilities)
        if has_interior(is_inside):
            size_ratios = np.ptp(compute_region_edges(is_inside), axis=0) / self._initial_extents
            resize_target(self, size_ratios, self._foreground.compute_contrast(probabilities))
        return score

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        similarities = self._compute_similarities(self._compute_histograms(frame, state))
        shift_kernel = np.ones((2 * MAX_BLOCK_SHIFT + 1, 2 * MAX_BLOCK_SHIFT + 1), np.uint8)
        shifted_similarities = [cv2.dilate(similarity, shift_kernel) for similarity in similarities]
        box_filter = np.full(self.patch_size[::-1], 1 / math.prod(self.patch_size), np.float32)
        probabilities = self._foreground.compute_probabilities(frame, state)
        score_map: Plane = (
            ARTICULATED_WEIGHT * np.mean(shifted_similarities, axis=0)
            + RIGID_WEIGHT * similarities.mean(axis=0)
            + COVERAGE_WEIGHT * cv2.matchTemplate(probabilities, box_filter, cv2.TM_CCORR)
        )
        return score_map

    def _update_model(self, frame: Frame) -> None:
        """Update the histograms, and move each block by up to 1 patch pixel towards a better score."""
        self._foreground.update_histograms(frame)
        probabilities = self._foreground.compute_probabilities(frame)
        coverage = cv2.blur(probabilities, (BLOCK_SIDE, BLOCK_SIDE))
        histograms = self._compute_histograms(frame, self.state)
        adjacent = slice(self.search_radius - 1, self.search_radius + 2)
        moves = []
        for (x, y), similarity in zip(self._centres, self._compute_similarities(histograms), strict=True):
            scores = similarity[adjacent, adjacent] + COVERAGE_WEIGHT * coverage[y - 1 : y + 2, x - 1 : x + 2]
            scores[1, 1] += MIN_MOVE_GAIN
            row, column = divmod(int(scores.argmax()), 3)
            moves.append((column - 1, row - 1))
        current_histograms = histograms[..., self.search_radius, self.search_radius]
        self._model_histograms += self.options.learning_rate * (current_histograms - self._model_histograms)
        common_move = np.rint(np.mean(moves, axis=0)).astype(int)
        self._centres = self._clip_centres(self._centres + moves - common_move)

    def _segment_target(self, probabilities: Plane) -> BoolArray:
        """Return the foreground regions that contain the centre of a block, and store their outlines."""
        _, labels = cv2.connectedComponents((probabilities > 0.5).view(np.uint8))
        columns, rows = self._centres.T
        is_inside: BoolArray = (labels > 0) & np.isin(labels, labels[rows, columns])
        self._contours = trace_contours(self, np.where(is_inside | (labels == 0), probabilities - 0.5, -0.5))
        return is_inside

    def _clip_centres(self, centres: IndexArray) -> IndexArray:
        """Keep every block inside the target's box."""
        max_centre = np.add(self.patch_size, self.search_radius - BLOCK_RADIUS)
        clipped: IndexArray = np.clip(centres, self.search_radius + BLOCK_RADIUS, max_centre)
        return clipped

    def _compute_histograms(self, frame: Frame, state: FloatArray) -> NDArray[Any]:
        """Return each block's histogram at each translation, as (blocks, colours, rows, columns)."""
        bins = self._foreground.compute_bins(frame, state)
        integrals = compute_integral_images(bins == self._colour_bins[:, None, None])
        histograms = []
        for left, top in (self._centres - BLOCK_RADIUS).tolist():
            edges = (left, top, left + BLOCK_SIDE, top + BLOCK_SIDE)
            edge_ranges = [slice(edge - self.search_radius, edge + self.search_radius + 1) for edge in edges]
            histograms.append(sum_rectangles(integrals, *edge_ranges) / BLOCK_SIDE**2)
        return np.array(histograms)

    def _compute_similarities(self, histograms: NDArray[Any]) -> NDArray[Any]:
        """Return the Bhattacharyya coefficients with the model, as (blocks, rows, columns)."""
        similarities: NDArray[Any] = np.sqrt(histograms * self._model_histograms[..., None, None]).sum(axis=1)
        return similarities


def _choose_block_centres(silhouette: BoolArray, block_count: int) -> IndexArray:
    """Start at the widest point of the medial axis, and greedily add wide points far from those chosen."""
    points, radii = compute_medial_axis(silhouette.view(np.uint8))
    if not len(points):
        return np.tile(np.array(silhouette.shape[::-1]) // 2, (block_count, 1))
    centres = [points[0]]
    while len(centres) < block_count:
        distances = np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1)
        gains = np.minimum(distances, 3 * BLOCK_RADIUS) * np.minimum(radii, BLOCK_RADIUS)
        centres.append(points[gains.argmax()])
    return np.array(centres)


METHOD = define_visual_method(
    name="blocks",
    summary="Matches several colour blocks that can move relative to each other. For articulated targets.",
    source="Nejhum, Ho and Yang 2010; Yang and Ho, section 3.3",
    options_class=BlockOptions,
    tracker_class=BlockTracker,
    memory_per_target_kib=80,
    working_memory_mb=0.5,
)
