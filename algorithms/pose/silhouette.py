"""The two-way fit error between a projected body and a silhouette."""

import numpy as np

from transom.algorithms.features.gradients import compute_distance_transform
from transom.algorithms.geometry.floor import MountedLens
from transom.algorithms.jit import kernel
from transom.algorithms.pose.body import BONE_RADII_M, PARENT_JOINTS, Body
from transom.algorithms.types import FloatArray, Image, Plane

FOREGROUND_SAMPLE_COUNT = 150
SAMPLES_PER_BONE = 4
MAX_DISTANCE_M = 0.3
MIN_DEPTH_RADII = 0.7
"""A bone's axis has no error if it is this fraction of the bone's radius inside the silhouette."""


@kernel
def _compute_outside_error(joints: FloatArray, pixels_per_m: FloatArray, signed_distances: Plane) -> float:
    """Return the mean distance in metres by which the bones extend outside the silhouette."""
    height, width = signed_distances.shape
    total_m = 0.0
    for bone in range(len(PARENT_JOINTS)):
        start_x, start_y = joints[PARENT_JOINTS[bone]]
        end_x, end_y = joints[bone + 1]
        for sample in range(1, SAMPLES_PER_BONE + 1):
            x = start_x + (end_x - start_x) * sample / SAMPLES_PER_BONE
            y = start_y + (end_y - start_y) * sample / SAMPLES_PER_BONE
            if 0 <= x < width and 0 <= y < height:
                distance_m = signed_distances[int(y), int(x)] / pixels_per_m[bone + 1]
                total_m += min(max(distance_m + MIN_DEPTH_RADII * BONE_RADII_M[bone], 0), MAX_DISTANCE_M)
    return total_m / (len(PARENT_JOINTS) * SAMPLES_PER_BONE)


@kernel
def _compute_coverage_error(joints: FloatArray, pixels_per_m: FloatArray, foreground: FloatArray) -> float:
    """Return the mean distance in metres from the (2, n) `foreground` pixels to the nearest capsule."""
    distances_m = np.full(foreground.shape[1], MAX_DISTANCE_M)
    for bone in range(len(PARENT_JOINTS)):
        start_x, start_y = joints[PARENT_JOINTS[bone]]
        bone_x = joints[bone + 1, 0] - start_x
        bone_y = joints[bone + 1, 1] - start_y
        scale = pixels_per_m[bone + 1]
        inverse_squared_length = 1 / (bone_x * bone_x + bone_y * bone_y + 1e-9)
        for index in range(len(distances_m)):
            dx = foreground[0, index] - start_x
            dy = foreground[1, index] - start_y
            fraction = min(max((dx * bone_x + dy * bone_y) * inverse_squared_length, 0.0), 1.0)
            axis_distance_m = np.sqrt((dx - fraction * bone_x) ** 2 + (dy - fraction * bone_y) ** 2) / scale
            distances_m[index] = min(distances_m[index], max(axis_distance_m - BONE_RADII_M[bone], 0.0))
    return float(distances_m.mean())


@kernel
def _compute_fit_errors(
    joints: FloatArray, pixels_per_m: FloatArray, signed_distances: Plane, foreground: FloatArray
) -> FloatArray:
    errors = np.empty(len(joints))
    for index in range(len(joints)):
        errors[index] = _compute_outside_error(joints[index], pixels_per_m[index], signed_distances)
        errors[index] += _compute_coverage_error(joints[index], pixels_per_m[index], foreground)
    return errors


class Silhouette:
    """One frame's foreground mask. It is uint8, 255 on the person and 0 elsewhere, and not empty.

    Attributes:
        floor_position_m: Approximate x and y of the person, from the centroid of the mask.
        evaluation_count: Number of poses evaluated so far.
    """

    def __init__(self, mask: Image, lens: MountedLens, body: Body) -> None:
        self.evaluation_count = 0
        self._lens = lens
        self._body = body
        self._width = mask.shape[1]
        max_distance = sum(mask.shape)
        distances_to_foreground = compute_distance_transform(mask, max_distance)
        self._signed_distances = distances_to_foreground - compute_distance_transform(~mask, max_distance)
        pixel_centres = np.argwhere(mask)[:, ::-1] + 0.5
        sample_indices = np.linspace(0, len(pixel_centres) - 1, FOREGROUND_SAMPLE_COUNT).astype(int)
        self._foreground_samples = pixel_centres[sample_indices].T.copy()
        x, y = lens.map_to_floor(pixel_centres.mean(axis=0, keepdims=True) / self._width)[0]
        self.floor_position_m = np.array([x, -y])

    def compute_fit_errors(self, roots: FloatArray, poses: FloatArray) -> FloatArray:
        """Return the fit error of each root transform and pose, in metres."""
        self.evaluation_count += len(poses)
        points, scales = self._lens.project_to_image(self._body.compute_joints(roots, poses))
        return _compute_fit_errors(
            points * self._width, scales * self._width, self._signed_distances, self._foreground_samples
        )
