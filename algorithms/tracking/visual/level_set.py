"""Level-set tracking: the contour is the zero level of a function, so its topology can change.

The contour descends the energy of the foreground and background colour models, which come from its interior
and from a band around it. The box then moves and scales with the extent of all its regions.
"""

from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.features.gradients import compute_distance_transform
from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.tracking.visual.contour import (
    compute_region_edges,
    compute_reliability,
    has_interior,
    resize_target,
    trace_contours,
)
from transom.algorithms.tracking.visual.foreground_mask import (
    BACKGROUND_RADIUS,
    FOREGROUND_RADIUS,
    ForegroundModel,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import VisualTrackerOptions
from transom.algorithms.types import BoolArray, FloatArray, Frame, Plane

PATCH_MARGIN = 12
INITIAL_RADIUS = 0.45
"""As a fraction of the box size."""
RECENTRING_COUNT = 2
REINITIALISATION_INTERVAL = 3
"""Iterations between resets of the function to a signed distance."""
STEP_SIZE = 2.5
SMOOTHING_STD = 0.6
NARROW_BAND_RADIUS = 4.0
"""Only the pixels within this many patch pixels of the contour affect it."""
SHAPE_LEARNING_RATE = 0.05


class LevelSetOptions(VisualTrackerOptions, frozen=True):
    band_width: Annotated[
        float,
        Meta(ge=0.2, le=1, description="Width of the background band, as a fraction of the target's size."),
    ] = 0.5
    iterations: Annotated[
        int, Meta(ge=1, le=50, description="Number of gradient descent steps in one pass.")
    ] = 10
    shape_weight: Annotated[
        float, Meta(ge=0, le=1, description="Resistance to growth beyond the recent shape.")
    ] = 0.05


class LevelSetTracker(VisualTracker):
    """The score is the foreground contrast.

    Attributes:
        level_set: Signed distance from the contour over the padded patch, positive inside the target.
    """

    options: LevelSetOptions
    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = 0.1
    SCORE_AT_FULL_CONFIDENCE = 0.35

    def compute_contours(self) -> list[FloatArray]:
        return trace_contours(self, self.level_set)

    def _initialize_model(self, frame: Frame) -> None:
        self._foreground = ForegroundModel(self, frame, PATCH_MARGIN)
        self._shape_prior = _compute_signed_distances(self._foreground.radii < INITIAL_RADIUS)
        level_set = self._evolve_level_set(self._shape_prior, self._foreground.compute_probabilities(frame))
        self.level_set = level_set if has_interior(level_set > 0) else self._shape_prior
        self._shape_prior = self.level_set
        self._initial_edges = compute_region_edges(self.level_set > 0)
        self._initial_centroid = self._compute_centroid(self.level_set)
        self._reliability = 0.0

    def _locate_target(self, frame: Frame) -> float:
        for _ in range(RECENTRING_COUNT):
            probabilities = self._foreground.compute_probabilities(frame)
            level_set = self._evolve_level_set(self.level_set, probabilities)
            if not has_interior(level_set > 0):
                return 0.0
            self._set_regions(level_set)
            contrast = self._foreground.compute_contrast(probabilities)
            self._reliability = compute_reliability(contrast)
            self._fit_box(level_set, contrast)
        self._set_regions(self.level_set)
        return contrast

    def _update_model(self, frame: Frame) -> None:
        self._foreground.update_histograms(frame)
        self._shape_prior = self._shape_prior + SHAPE_LEARNING_RATE * (self.level_set - self._shape_prior)

    def _evolve_level_set(self, level_set: Plane, probabilities: Plane) -> Plane:
        """Move the contour by the foreground probabilities, or by the shape prior where it is occluded."""
        speeds = 2 * probabilities - 1 + self.options.shape_weight * np.minimum(self._shape_prior, 0)
        speeds = np.where(
            self._foreground.compute_neighbour_mask(), np.clip(self._shape_prior, -1, 1), speeds
        )
        for iteration in range(self.options.iterations):
            is_in_band = np.abs(level_set) < NARROW_BAND_RADIUS
            # The blur approximates motion by curvature.
            level_set = cv2.GaussianBlur(level_set + STEP_SIZE * speeds * is_in_band, (3, 3), SMOOTHING_STD)
            if iteration % REINITIALISATION_INTERVAL == 0:
                level_set = _compute_signed_distances(level_set > 0)
        return level_set

    def _set_regions(self, level_set: Plane) -> None:
        """Take the foreground colours from the interior, and the background colours from the band.

        An unreliable contour would reinforce its own errors, so the centre of the box then replaces it.
        """
        radii = self._foreground.radii
        is_in_band = (level_set < 0) & (level_set > -self.options.band_width * self.PATCH_SIDE)
        interior_weights = np.maximum(level_set, 0) / self.PATCH_SIDE
        centre_weights = np.maximum(FOREGROUND_RADIUS - radii, 0)
        weights = self._reliability * interior_weights + (1 - self._reliability) * centre_weights
        self._foreground.set_regions(weights, is_in_band & (radii > BACKGROUND_RADIUS))

    def _compute_centroid(self, level_set: Plane) -> FloatArray:
        """Return the centroid of the interior, in patch pixels from the centre."""
        centroid: FloatArray = (
            self._foreground.coordinates[level_set.ravel() > 0].mean(axis=0) * self.patch_size
        )
        return centroid

    def _fit_box(self, level_set: Plane, contrast: float) -> None:
        """Move and scale the box with the interior, and store `level_set` resampled to the new patch."""
        edges = compute_region_edges(level_set > 0)
        # The centroid is less sensitive to a leak, but is not the centre of a box around unequal regions.
        centroid_shift = self._compute_centroid(level_set) - self._initial_centroid
        edge_shift = (edges - self._initial_edges).mean(axis=0)
        shift = self._reliability * edge_shift + (1 - self._reliability) * centroid_shift
        self._translate_state(*shift)
        scales = resize_target(self, np.ptp(edges, axis=0) / np.ptp(self._initial_edges, axis=0), contrast)
        size = level_set.shape[::-1]
        centre = (np.array(size) - 1) / 2
        new_to_old = np.column_stack([np.diag(scales), centre + shift - scales * centre])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        self.level_set = cv2.warpAffine(
            level_set, new_to_old, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )


def _compute_signed_distances(is_inside: BoolArray) -> Plane:
    mask = 255 * is_inside.view(np.uint8)
    distances_to_exterior = compute_distance_transform(~mask, 2 * PATCH_MARGIN)
    distances_to_interior = compute_distance_transform(mask, 2 * PATCH_MARGIN)
    return np.where(is_inside, distances_to_exterior - 0.5, 0.5 - distances_to_interior)


METHOD = define_visual_method(
    name="level-set",
    summary="Evolves a contour of any shape, which can split and merge.",
    source="Yilmaz, Li and Shah 2004; Porikli and Yilmaz, section 4.7.2",
    options_class=LevelSetOptions,
    tracker_class=LevelSetTracker,
    memory_per_target_kib=120,
    working_memory_mb=0.2,
)
