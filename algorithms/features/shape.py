"""Descriptors of contours and silhouettes."""

import math

import cv2
import numpy as np

from transom.algorithms.types import FloatArray, Image, IndexArray

RING_COUNT = 3
SECTOR_COUNT = 8
RIDGE_TOLERANCE_PIXELS = 0.9
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


def compute_shape_contexts(
    contour: FloatArray | IndexArray, reference_points: FloatArray, outer_radius: float
) -> FloatArray:
    """Return a log-polar histogram of the (n, 2) `contour` around each of the (m, 2) `reference_points`.

    The shape is (m, RING_COUNT * SECTOR_COUNT), and each row sums to 1. Points beyond `outer_radius`
    fall into the outermost ring.
    """
    offsets = contour - reference_points[:, None]
    radii = np.hypot(offsets[..., 0], offsets[..., 1])
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    rings = np.clip(RING_COUNT + np.log2(radii / outer_radius + 1e-9), 0, RING_COUNT - 1).astype(np.intp)
    sectors = np.floor(angles / math.tau * SECTOR_COUNT).astype(np.intp) % SECTOR_COUNT
    bins = rings * SECTOR_COUNT + sectors
    histograms: FloatArray = (bins[..., None] == np.arange(RING_COUNT * SECTOR_COUNT)).mean(axis=1)
    return histograms


def compute_medial_axis(silhouette: Image) -> tuple[IndexArray, FloatArray]:
    """Return the (n, 2) centres, as x and y, and the radii of the maximal inscribed discs, largest first."""
    radii = cv2.distanceTransform(np.pad(silhouette, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    is_on_ridge = radii > cv2.dilate(radii, _NEIGHBOURHOOD) - RIDGE_TOLERANCE_PIXELS
    rows, columns = np.nonzero((radii > 1) & is_on_ridge)
    ridge_radii = radii[rows, columns]
    order = np.argsort(-ridge_radii, kind="stable")
    return np.column_stack([columns, rows])[order], ridge_radii[order].astype(np.float64)


def create_closed_spline_basis(control_count: int, sample_count: int) -> FloatArray:
    """Return the (sample_count, control_count) matrix that maps control points to a closed cubic B-spline."""
    offsets = np.arange(sample_count)[:, None] * control_count / sample_count - np.arange(control_count)
    cyclic_distances = np.abs((offsets + control_count / 2) % control_count - control_count / 2)
    outer_terms = np.maximum(2 - cyclic_distances, 0) ** 3
    inner_terms = np.maximum(1 - cyclic_distances, 0) ** 3
    basis: FloatArray = (outer_terms - 4 * inner_terms) / 6
    return basis
