"""Splits a foreground mask into people, by the area and shape that one person has in this scene.

Areas and variances are in square shoulder widths.
"""

from collections import deque

import cv2
import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import EMPTY_DETECTIONS, Detections, FloatArray, Image

MIN_BLOB_AREA = 0.15
FULL_SCORE_AREA = 0.6
MIN_WHOLE_BODY_AREA = 1.0
"""A smaller blob may be a child or part of a person, so it does not update the statistics."""
FRAGMENT_AREA_FRACTION = 1 / 3
FRAGMENT_DISTANCE_SHOULDERS = 1.8
"""A blob is a limb or a bag if it is this near to another and has under that fraction of its area."""
PRIOR_PERSON_AREA = 1.76
MIN_PERSON_AREA = 1.1
"""Seen from directly above."""
MAX_PERSON_AREA = 3.5
"""Seen from the side."""
PRIOR_PERSON_VARIANCE = 0.1
"""Of one person's pixel positions along one axis."""
MIN_PERSON_VARIANCE = 0.06
AREA_GROWTH_PER_IMAGE_WIDTH = 1.2
"""Relative growth of a person's area with distance from the image centre, where their side is visible."""
COUNT_ROUNDING_OFFSET = 0.25
MIN_PAIR_AREA_RATIO = 1.1
MIN_PAIR_VARIANCE_RATIO = 2.4
"""Relative to one person. Two people abreast occlude each other, so variance is a better cue than area."""
PRIOR_SAMPLE_COUNT = 100
MAX_SAMPLE_COUNT = 400
TYPICAL_QUANTILE = 0.45
"""Below the median, because some blobs contain several people."""
K_MEANS_ITERATION_COUNT = 5
MAX_PEOPLE_PER_BLOB = 16


class _RecentSamples:
    """The latest values of one blob statistic, initialised with a prior."""

    def __init__(self, prior: float) -> None:
        self._values = deque([prior] * PRIOR_SAMPLE_COUNT, maxlen=MAX_SAMPLE_COUNT)

    def add_value(self, value: float) -> None:
        self._values.append(value)

    def compute_typical_value(self) -> float:
        return sorted(self._values)[int(TYPICAL_QUANTILE * len(self._values))]


class BlobAnalyser:
    """Finds people in foreground masks, and learns the size of one person from the same masks."""

    def __init__(self, view: View) -> None:
        self._view = view
        # All three are corrected for perspective, to their values at the image centre.
        self._areas = _RecentSamples(PRIOR_PERSON_AREA)
        self._variances_x = _RecentSamples(PRIOR_PERSON_VARIANCE)
        self._variances_y = _RecentSamples(PRIOR_PERSON_VARIANCE)

    def find_people(self, mask: Image) -> Detections:
        """Return one detection for each person in the uint8 `mask`, which covers the whole view."""
        if not cv2.countNonZero(mask):
            return EMPTY_DETECTIONS
        _, labels, stats, centroids = cv2.connectedComponentsWithStats(mask)
        mask_width = mask.shape[1]
        # Label 0 is the background.
        blob_centres = centroids[1:] / mask_width
        shoulder_widths = self._view.compute_shoulder_widths(blob_centres)
        areas = stats[1:, cv2.CC_STAT_AREA] / (shoulder_widths * mask_width) ** 2
        clusters = []
        scores = []
        for index in _select_body_blobs(blob_centres, areas, shoulder_widths):
            label = index + 1
            left, top, width, height, _ = stats[label].tolist()
            pixels = np.argwhere(labels[top : top + height, left : left + width] == label)
            points = (pixels[:, ::-1] + (left + 0.5, top + 0.5)) / mask_width
            person_count = 1
            if areas[index] >= MIN_WHOLE_BODY_AREA:
                person_count = self._count_people(points, areas[index], shoulder_widths[index])
            for cluster in _cluster_points(points, person_count):
                clusters.append(cluster)
                scores.append(min(areas[index] / FULL_SCORE_AREA, 1.0))
        if not clusters:
            return EMPTY_DETECTIONS
        centres = np.array([cluster.mean(axis=0) for cluster in clusters])
        boxes = np.array([(*cluster.min(axis=0), *cluster.max(axis=0)) for cluster in clusters])
        return Detections(centres, boxes, np.array(scores))

    def _count_people(self, points: FloatArray, area: float, shoulder_width: float) -> int:
        """Add a whole-body blob to the statistics, and return the number of people in it."""
        centre = points.mean(axis=0)
        offsets = (points - centre) / shoulder_width
        covariance = offsets.T @ offsets / len(points)
        radial_offset = centre - (0.5, self._view.aspect / 2)
        perspective_covariance = np.outer(radial_offset, radial_offset)
        variance_x, variance_y = (covariance - perspective_covariance).diagonal().tolist()
        corrected_area = float(area / (1 + AREA_GROWTH_PER_IMAGE_WIDTH * np.hypot(*radial_offset)))
        self._areas.add_value(corrected_area)
        self._variances_x.add_value(variance_x)
        self._variances_y.add_value(variance_y)

        person_area = min(max(self._areas.compute_typical_value(), MIN_PERSON_AREA), MAX_PERSON_AREA)
        area_ratio = corrected_area / person_area
        person_count = min(max(int(area_ratio + COUNT_ROUNDING_OFFSET), 1), MAX_PEOPLE_PER_BLOB)
        if person_count > 1 or area_ratio < MIN_PAIR_AREA_RATIO:
            return person_count
        expected_covariance = self._estimate_person_covariance() + perspective_covariance
        max_variance_ratio = np.linalg.eigvals(np.linalg.solve(expected_covariance, covariance)).real.max()
        return 2 if max_variance_ratio > MIN_PAIR_VARIANCE_RATIO else 1

    def _estimate_person_covariance(self) -> FloatArray:
        variance_x = max(self._variances_x.compute_typical_value(), MIN_PERSON_VARIANCE)
        variance_y = max(self._variances_y.compute_typical_value(), MIN_PERSON_VARIANCE)
        return np.diag([variance_x, variance_y])


def _select_body_blobs(centres: FloatArray, areas: FloatArray, shoulder_widths: FloatArray) -> list[int]:
    """Return the indices of the blobs that are neither noise nor fragments of an adjacent blob."""

    def is_fragment(index: int) -> bool:
        if areas[index] >= MIN_WHOLE_BODY_AREA:
            return False
        is_much_larger = FRAGMENT_AREA_FRACTION * areas > areas[index]
        distances = np.hypot(*(centres[is_much_larger] - centres[index]).T)
        return bool((distances < FRAGMENT_DISTANCE_SHOULDERS * shoulder_widths[index]).any())

    return [index for index in np.flatnonzero(areas >= MIN_BLOB_AREA).tolist() if not is_fragment(index)]


def _cluster_points(points: FloatArray, cluster_count: int) -> list[FloatArray]:
    """Run k-means, deterministically initialised with equal slices along the blob's major axis."""
    if cluster_count == 1:
        return [points]
    centred = points - points.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    order = np.argsort(centred @ axes[:, -1], kind="stable")
    initial_labels = np.empty((len(points), 1), dtype=np.int32)
    initial_labels[order, 0] = np.arange(len(points)) * cluster_count // len(points)
    criteria = (cv2.TERM_CRITERIA_MAX_ITER, K_MEANS_ITERATION_COUNT, 0.0)
    _, labels, _ = cv2.kmeans(
        points.astype(np.float32), cluster_count, initial_labels, criteria, 1, cv2.KMEANS_USE_INITIAL_LABELS
    )
    return [points[labels[:, 0] == label] for label in np.unique(labels)]
