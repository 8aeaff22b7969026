"""Fits the scene's scale to measured shoulder widths: one width, or a ramp for a tilted view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray
from transom.appliance.settings.scene import (
    MAX_SHOULDER_WIDTH,
    MIN_SCALE_POINT_DISTANCE,
    MIN_SHOULDER_WIDTH,
    ScalePoint,
)
from transom.tools.commissioning.auto_setup.line_finder import round_to_fractions
from transom.tools.commissioning.auto_setup.scale_search import WidthMeasurement, compute_median_width

ITERATION_COUNT = 10
OUTLIER_RATIO = 0.15
"""A width that differs from the fit by this fraction gets half of its weight. Children and pairs do."""
RIDGE_LENGTH = 0.03
"""In image widths. The slope is shrunk in a direction in which people are spread less than this."""
END_PERCENTILES = (2, 98)
MIN_END_RATIO = 1.3
"""A smaller change across the view is within the detector's tolerance."""
MAX_RESIDUAL_RATIO = 0.8
"""A ramp must reduce the mean error of a single width to this fraction."""
WIDTH_DECIMALS = 3


class _Plane(NamedTuple):
    """The width `centre_width + (position - centre) @ slope`."""

    centre: FloatArray
    centre_width: float
    slope: FloatArray

    def compute_widths(self, positions: FloatArray) -> FloatArray:
        widths = self.centre_width + (positions - self.centre) @ self.slope
        return np.clip(widths, MIN_SHOULDER_WIDTH, MAX_SHOULDER_WIDTH)


def fit_scale(measurements: Sequence[WidthMeasurement], view: View) -> tuple[ScalePoint, ...]:
    """Return one point if people have one size, or else the far and the near end of a ramp."""
    positions = np.array([measurement.position for measurement in measurements])
    widths = np.array([measurement.shoulder_width for measurement in measurements])
    weights = np.array([measurement.weight for measurement in measurements])
    centre = np.average(positions, axis=0, weights=weights)
    constant = _Plane(centre, compute_median_width(measurements), np.zeros(2))
    plane = _fit_plane(constant, positions, widths, weights)

    def compute_mean_error(candidate: _Plane) -> float:
        return float(
            np.average(np.abs(np.log(widths / candidate.compute_widths(positions))), weights=weights)
        )

    if compute_mean_error(plane) < MAX_RESIDUAL_RATIO * compute_mean_error(constant):
        far, near = (_create_scale_point(plane, end, view) for end in _find_ends(plane, positions, view))
        distance = np.linalg.norm(np.subtract(far.position, near.position))
        if near.shoulder_width >= MIN_END_RATIO * far.shoulder_width and distance >= MIN_SCALE_POINT_DISTANCE:
            return far, near
    return (_create_scale_point(constant, centre, view),)


def _fit_plane(plane: _Plane, positions: FloatArray, widths: FloatArray, weights: FloatArray) -> _Plane:
    """Refine `plane` by iteratively reweighted least squares, with Cauchy weights on the relative errors."""
    design = np.column_stack([np.ones(len(positions)), positions - plane.centre])
    for _ in range(ITERATION_COUNT):
        fitted_widths = plane.compute_widths(positions)
        robust_weights = weights / (1 + (np.log(widths / fitted_widths) / OUTLIER_RATIO) ** 2)
        weighted_design = design.T * robust_weights
        penalty = robust_weights.sum() * RIDGE_LENGTH**2 * np.diag([0, 1, 1])
        solution = np.linalg.solve(weighted_design @ design + penalty, weighted_design @ widths)
        plane = _Plane(plane.centre, float(solution[0]), solution[1:])
    return plane


def _find_ends(plane: _Plane, positions: FloatArray, view: View) -> FloatArray:
    """Return the (2, 2) ends of the range in which people walked, along the slope and within the image."""
    direction = plane.slope / np.linalg.norm(plane.slope)
    far_offset, near_offset = np.percentile((positions - plane.centre) @ direction, END_PERCENTILES)
    offsets = np.linspace(far_offset, near_offset, 101)
    candidates = plane.centre + np.outer(offsets, direction)
    is_in_image = ((candidates >= 0) & (candidates <= (1, view.aspect))).all(axis=1)
    ends: FloatArray = candidates[is_in_image][[0, -1]] if is_in_image.any() else candidates[[0, -1]]
    return ends


def _create_scale_point(plane: _Plane, position: FloatArray, view: View) -> ScalePoint:
    image_point = round_to_fractions(position, view)
    return ScalePoint(image_point, round(float(plane.compute_widths(position[None])[0]), WIDTH_DECIMALS))
