"""Measures joint error on silhouettes rendered from held-out motions, starting from the true pose."""

import math
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.floor import MountedLens
from transom.algorithms.geometry.view import View
from transom.algorithms.pose.base import PoseTracker
from transom.algorithms.pose.body import Body, compute_roots_and_poses, rotate_about_z
from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.pose.training_data import SAMPLES_PER_S, TrainingData
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.algorithms.types import FloatArray
from transom.benchmarks.tables import format_table
from transom.tools.pose.acclaim import read_motion
from transom.tools.pose.drawing import render_silhouette

TRAINING_CLIPS = ("02_01", "02_03")
"""A walk and a jog."""
TEST_CLIPS = ("02_02", "07_05", "09_06")
"""A walk by the same subject, a walk by a second, and a run by a third."""
MOTION_FPS = 120
IMAGE_SIZE = (480, 360)
LENS = MountedLens(2.5, 70, 72, is_fisheye=False, aspect=0.75)
PATH_DISTANCE_M = 5
PATH_ANGLE_RADIANS = 0.3
EVALUATION_COUNT = 600
RADIUS_SCALE = 1.1
"""The rendered capsules are thicker than the model's."""
SEEDS = range(5)


class PoseResult(NamedTuple):
    error_mm: float
    root_relative_error_mm: float
    frame_ms: float


def load_training_data(directory: Path) -> TrainingData:
    """Load TRAINING_CLIPS."""
    return TrainingData.from_clips([_read_clip(directory, name) for name in TRAINING_CLIPS])


def load_test_clip(directory: Path, name: str) -> FloatArray:
    """Return the clip's joints, rotated and translated so that the subject crosses the image."""
    joints = _read_clip(directory, name)
    dx, dy, _ = joints[-1, 0] - joints[0, 0]
    centre_x, centre_y, _ = joints[:, 0].mean(axis=0)
    angles = np.full(len(joints), PATH_ANGLE_RADIANS - math.atan2(dy, dx))
    moved_joints = rotate_about_z(joints - (centre_x, centre_y, 0), angles)
    moved_joints[..., 1] += PATH_DISTANCE_M
    return moved_joints


def evaluate_method(name: str, training_data: TrainingData, true_joints: FloatArray, seed: int) -> PoseResult:
    """Track the silhouettes of `true_joints` with the pose method `name`."""
    create_tracker = choose_method("pose", name).build(Setup(View(IMAGE_SIZE, floor=LENS), max_tracks=1))
    tracker: PoseTracker = create_tracker(training_data, EVALUATION_COUNT, seed)
    tracker.initialize_pose(*compute_roots_and_poses(true_joints[:1]))
    body = Body.from_joints(true_joints)
    masks = (render_silhouette(IMAGE_SIZE, LENS, joints, RADIUS_SCALE) for joints in true_joints[1:])
    silhouettes = [Silhouette(mask, LENS, body) for mask in masks]
    estimates = []
    start_s = time.thread_time()
    for silhouette in silhouettes:
        root, pose = tracker.update(silhouette, 1 / SAMPLES_PER_S)
        estimates.append(body.compute_joints(root[None], pose[None])[0])
        if silhouette.evaluation_count != EVALUATION_COUNT:
            raise RuntimeError(
                f"{name} must evaluate {EVALUATION_COUNT} poses, got {silhouette.evaluation_count}"
            )
    cpu_s = time.thread_time() - start_s
    errors_mm = 1000 * (np.array(estimates) - true_joints[1:])
    return PoseResult(
        error_mm=float(np.linalg.norm(errors_mm, axis=2).mean()),
        root_relative_error_mm=float(np.linalg.norm(errors_mm - errors_mm[:, :1], axis=2).mean()),
        frame_ms=1000 * cpu_s / len(estimates),
    )


def create_table(directory: Path) -> str:
    """Return every pose method's errors on TEST_CLIPS, averaged over SEEDS."""
    training_data = load_training_data(directory)
    clips = [load_test_clip(directory, name) for name in TEST_CLIPS]
    rows = []
    for method in list_methods("pose"):
        results = [
            _average_results([evaluate_method(method.name, training_data, clip, seed) for seed in SEEDS])
            for clip in clips
        ]
        mean = _average_results(results)
        cells = [
            f"{result.error_mm:.0f} ({result.root_relative_error_mm:.0f})" for result in (*results, mean)
        ]
        rows.append([f"`{method.name}`", *cells, f"{mean.frame_ms:.1f}"])
    return format_table(["Method", *TEST_CLIPS, "Mean", "CPU ms per frame"], rows)


def _read_clip(directory: Path, name: str) -> FloatArray:
    return read_motion(next(directory.glob(f"*/{name}.amc")), MOTION_FPS)


def _average_results(results: list[PoseResult]) -> PoseResult:
    return PoseResult(*np.mean(results, axis=0))
