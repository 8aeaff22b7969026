"""Motion capture, prepared for the pose trackers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.pose.body import Body, compute_roots_and_poses, mirror_joints
from transom.algorithms.types import FloatArray

SAMPLES_PER_S = 30
MAX_SAMPLE_COUNT = 1500
"""Larger sets are subsampled, because the training time is about quadratic in the sample count."""


class TrainingData(NamedTuple):
    body: Body
    poses: FloatArray
    next_poses: FloatArray
    """The pose 1 / SAMPLES_PER_S after each of `poses`."""

    @classmethod
    def from_clips(cls, clips: Sequence[FloatArray]) -> "TrainingData":
        """Use each clip and its mirror image. A clip is (frames, joints, 3) positions at SAMPLES_PER_S."""
        sequences = []
        for clip in clips:
            for joints in (clip, mirror_joints(clip)):
                _, sequence = compute_roots_and_poses(joints)
                sequences.append(sequence)
        poses = np.vstack([sequence[:-1] for sequence in sequences])
        next_poses = np.vstack([sequence[1:] for sequence in sequences])
        stride = math.ceil(len(poses) / MAX_SAMPLE_COUNT)
        return cls(Body.from_joints(np.vstack(clips)), poses[::stride], next_poses[::stride])
