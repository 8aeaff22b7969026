"""Segments a target from its surroundings by colour, for the visual trackers that need a contour.

Contours are complex arrays, x + iy, in patch pixels from the centre of the patch. Box coordinates run from
-0.5 to 0.5 across the target's box.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.histogram import compute_colour_bins, compute_histograms
from transom.algorithms.features.patch import compute_unit_coordinates
from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.types import BoolArray, FloatArray, Frame, Plane

LEARNING_RATE = 0.05
HISTOGRAM_PRIOR = 0.002
"""Added to the histograms, so that an unseen colour has a foreground probability of 1/3."""
# Radii in box coordinates.
FOREGROUND_RADIUS = 0.5
BACKGROUND_RADIUS = 0.62
NEIGHBOUR_RADIUS = 0.55
CONTOUR_SEARCH_RADII = np.linspace(0.2, 0.65, 16)


class ForegroundModel:
    """Foreground and background colour histograms of a tracker's patch, padded by `margin` patch pixels.

    Attributes:
        shape: Height and width of the padded patch.
        coordinates: (pixels, 2) box coordinates of its pixels.
        radii: (height, width) distance of each pixel from the centre, in box coordinates.
    """

    def __init__(self, tracker: VisualTracker, frame: Frame, margin: int) -> None:
        self._tracker = tracker
        self._margin = margin
        padded_size = tracker.get_padded_size(margin)
        self.shape = padded_size[::-1]
        self.coordinates = compute_unit_coordinates(padded_size) * padded_size / tracker.patch_size
        self.radii = np.hypot(*self.coordinates.T).reshape(self.shape)
        self.set_regions(np.maximum(FOREGROUND_RADIUS - self.radii, 0), self.radii > BACKGROUND_RADIUS)
        self._histograms = self._compute_histograms(frame)

    def compute_probabilities(self, frame: Frame, state: FloatArray | None = None) -> Plane:
        """Return each pixel's foreground probability, in the patch at `state` or at the tracker's state."""
        foreground, background = self._histograms
        by_colour = (foreground + HISTOGRAM_PRIOR / 2) / (foreground + background + 1.5 * HISTOGRAM_PRIOR)
        probabilities: Plane = cv2.blur(by_colour[self.compute_bins(frame, state)], (3, 3))
        return probabilities

    def compute_bins(self, frame: Frame, state: FloatArray | None = None) -> NDArray[Any]:
        """Return each pixel's colour bin, in the patch at `state` or at the tracker's state."""
        patch = self._tracker.extract_patch(frame.image, self._margin, state)
        return compute_colour_bins(patch[None]).reshape(self.shape)

    def update_histograms(self, frame: Frame) -> None:
        """Blend in the colours at the tracker's state."""
        self._histograms += LEARNING_RATE * (self._compute_histograms(frame) - self._histograms)

    def set_regions(self, foreground_weights: NDArray[Any], background_weights: NDArray[Any]) -> None:
        """Set the (height, width) pixel weights of the two regions. Initially they are centre and border."""
        self._kernels = np.array([foreground_weights, background_weights], np.float64).reshape(2, -1)

    def compute_contrast(self, probabilities: Plane) -> float:
        """Return the mean of `probabilities` over the foreground region minus that over the background."""
        total_weights = np.maximum(self._kernels.sum(axis=1), 1e-9)
        foreground_mean, background_mean = self._kernels @ probabilities.ravel() / total_weights
        return float(foreground_mean - background_mean)

    def compute_neighbour_mask(self) -> BoolArray:
        """Return the pixels that are inside a neighbour's ellipse and nearer to it than to this target."""
        pose = self._tracker.pose
        image_points = self.coordinates @ pose[:2, :2].T + pose[:2, 2]
        max_radii = np.minimum(self.radii.ravel(), NEIGHBOUR_RADIUS)
        mask = np.zeros(self.radii.size, np.bool_)
        for box in self._tracker.neighbour_boxes:
            offsets = (image_points - (box.x, box.y)) / (box.width, box.height)
            mask |= np.hypot(*offsets.T) < max_radii
        return mask.reshape(self.shape)

    def find_contour(self, frame: Frame, point_count: int) -> NDArray[Any]:
        """Return the edge of the foreground on each of `point_count` evenly spaced rays."""
        width, height = self._tracker.patch_size
        angles = np.arange(point_count) * 2 * np.pi / point_count
        rays = np.outer(width * np.cos(angles) + 1j * height * np.sin(angles), CONTOUR_SEARCH_RADII)
        profiles = sample_plane(self.compute_probabilities(frame), rays)
        edge_indices = np.cumsum(profiles - 0.5, axis=1).argmax(axis=1)
        contour: NDArray[Any] = rays[np.arange(point_count), edge_indices]
        return contour

    def _compute_histograms(self, frame: Frame) -> NDArray[Any]:
        histograms: NDArray[Any] = compute_histograms(self.compute_bins(frame).reshape(1, -1), self._kernels)[
            0
        ]
        return histograms


def sample_plane(plane: Plane, points: NDArray[Any]) -> Plane:
    """Interpolate `plane` bilinearly at a two-dimensional array of complex `points`."""
    height, width = plane.shape
    x = np.asarray(points.real + (width - 1) / 2, np.float32)
    y = np.asarray(points.imag + (height - 1) / 2, np.float32)
    return cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def compute_outward_normals(contour: NDArray[Any]) -> NDArray[Any]:
    """Return the complex unit normal at each point of a closed contour."""
    tangents = np.roll(contour, -1, axis=-1) - np.roll(contour, 1, axis=-1)
    normals: NDArray[Any] = -1j * tangents / (np.abs(tangents) + 1e-9)
    return normals
