"""A body model of 14 capsules.

Joint positions are in metres, with z up. A root transform is the pelvis's x, y and heading in radians. A
pose is each bone's unit direction, with the body facing along y, followed by the height of the pelvis.
Unlike joint angles, directions do not wrap around and do not depend on the skeleton.
"""

from typing import NamedTuple

import numpy as np

from transom.algorithms.types import FloatArray

_LIMB_RADII_M = {"hip": 0.1, "knee": 0.075, "ankle": 0.055, "shoulder": 0.07, "elbow": 0.05, "wrist": 0.04}
JOINT_NAMES = (
    "pelvis",
    "neck",
    "head",
    *(f"{side} {joint}" for side in ("left", "right") for joint in _LIMB_RADII_M),
)
PARENT_JOINTS = np.array([0, 1, 0, 3, 4, 1, 6, 7, 0, 9, 10, 1, 12, 13])
"""Bone `n` connects joint `PARENT_JOINTS[n]` to joint `n + 1`."""
BONE_RADII_M = np.array([0.14, 0.09, *_LIMB_RADII_M.values(), *_LIMB_RADII_M.values()])
_MIRRORED_JOINTS = [0, 1, 2, *range(9, 15), *range(3, 9)]


def _create_chain_matrix() -> FloatArray:
    """Return a (joints, bones) matrix with 1 for each bone between the pelvis and the joint."""
    chains = np.zeros((len(JOINT_NAMES), len(PARENT_JOINTS)))
    for bone, parent in enumerate(PARENT_JOINTS):
        chains[bone + 1] = chains[parent]
        chains[bone + 1, bone] = 1
    return chains


_CHAIN_MATRIX = _create_chain_matrix()


class Body(NamedTuple):
    bone_lengths_m: FloatArray

    @classmethod
    def from_joints(cls, joints: FloatArray) -> "Body":
        """Return the body with the mean bone lengths of (frames, joints, 3) positions."""
        return cls(np.linalg.norm(_compute_bone_vectors(joints), axis=2).mean(axis=0))

    def compute_joints(self, roots: FloatArray, poses: FloatArray) -> FloatArray:
        """Return the (n, joints, 3) positions for n root transforms and poses."""
        directions = poses[:, :-1].reshape(len(poses), -1, 3)
        bones = directions * (self.bone_lengths_m / np.linalg.norm(directions, axis=2))[..., None]
        pelvis_positions = np.column_stack([roots[:, :2], poses[:, -1]])
        return rotate_about_z(_CHAIN_MATRIX @ bones, roots[:, 2]) + pelvis_positions[:, None]


def compute_roots_and_poses(joints: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the root transform and the pose of each frame of (frames, joints, 3) positions."""
    hip_axes = joints[:, JOINT_NAMES.index("right hip")] - joints[:, JOINT_NAMES.index("left hip")]
    headings = np.unwrap(np.arctan2(hip_axes[:, 1], hip_axes[:, 0]))
    bones = rotate_about_z(_compute_bone_vectors(joints), -headings)
    directions = bones / np.maximum(np.linalg.norm(bones, axis=2, keepdims=True), 1e-9)
    roots = np.column_stack([joints[:, 0, :2], headings])
    poses = np.column_stack([directions.reshape(len(joints), -1), joints[:, 0, 2]])
    return roots, poses


def mirror_joints(joints: FloatArray) -> FloatArray:
    """Reflect (frames, joints, 3) positions in x, and swap the left and right joints."""
    mirrored: FloatArray = joints[:, _MIRRORED_JOINTS] * (-1, 1, 1)
    return mirrored


def rotate_about_z(points: FloatArray, angles: FloatArray) -> FloatArray:
    """Rotate each frame of (frames, n, 3) `points` anticlockwise by its angle, in radians."""
    x, y, z = np.moveaxis(points, -1, 0)
    cosines = np.cos(angles)[:, None]
    sines = np.sin(angles)[:, None]
    return np.stack([x * cosines - y * sines, x * sines + y * cosines, z], axis=-1)


def _compute_bone_vectors(joints: FloatArray) -> FloatArray:
    bones: FloatArray = joints[:, 1:] - joints[:, PARENT_JOINTS]
    return bones
