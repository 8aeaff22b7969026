"""Renders a synthetic target, and runs a visual tracker on it.

A scene is a function from a frame index to a noise-free float image.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.algorithms.geometry.affine import Box
from transom.algorithms.registry import choose_method
from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.types import Frame
from transom.library.visual_tracker import build_tracker

IMAGE_SIZE = (160, 96)
TARGET_SIDE = 32
TARGET_CENTRE = 15.5
FRAME_COUNT = 40
RED_TINT = np.array([0.35, 0.45, 1.0])
FLOOR = create_texture(1, IMAGE_SIZE, 6, (90, 150), planes=1)
DISC_MASK = np.hypot(*np.indices((TARGET_SIDE, TARGET_SIDE)) - TARGET_CENTRE) < TARGET_SIDE / 2


class TrackerRun(NamedTuple):
    tracker: VisualTracker
    errors_pixels: np.ndarray
    confidences: np.ndarray


def create_red_texture(seed, size=(TARGET_SIDE, TARGET_SIDE)):
    return create_texture(seed, size, 5, (60, 250), planes=1) * RED_TINT


TARGET_TEXTURE = create_red_texture(2)


def get_target_position(index):
    return 35 + 2.2 * index, 48 + 14 * math.sin(index / 6)


def draw_target(background, texture, position, mask=DISC_MASK, angle_radians=0.0, scale=1.0):
    matrix = cv2.getRotationMatrix2D((TARGET_CENTRE, TARGET_CENTRE), math.degrees(angle_radians), scale)
    matrix[:, 2] += np.subtract(position, TARGET_SIDE / 2)
    alpha = cv2.warpAffine(mask.astype(np.float32), matrix, IMAGE_SIZE)[..., None]
    foreground = cv2.warpAffine(np.float32(texture), matrix, IMAGE_SIZE, borderMode=cv2.BORDER_REPLICATE)
    return background * (1 - alpha) + alpha * foreground


def render_plain_scene(index):
    return draw_target(FLOOR, TARGET_TEXTURE, get_target_position(index))


def create_noisy_frame(image, index, seed=0):
    return Frame(index, add_sensor_noise(image, 1000 * seed + index))


def run_tracker(
    name,
    scene,
    seed,
    *,
    frame_count=FRAME_COUNT,
    get_position=get_target_position,
    get_neighbour_position=None,
    **options,
):
    """Track the target of `scene`. `seed` selects both the sensor noise and the tracker's samples."""
    tracker = build_tracker(choose_method("follower", name, seed=seed, **options))
    tracker.initialize_target(
        create_noisy_frame(scene(0), 0, seed), Box(*get_position(0), TARGET_SIDE, TARGET_SIDE)
    )
    errors = []
    confidences = []
    for index in range(1, frame_count):
        if get_neighbour_position:
            tracker.neighbour_boxes = [Box(*get_neighbour_position(index), TARGET_SIDE, TARGET_SIDE)]
        confidences.append(tracker.update(create_noisy_frame(scene(index), index, seed)))
        errors.append(math.dist((tracker.box.x, tracker.box.y), get_position(index)))
    return TrackerRun(tracker, np.array(errors), np.array(confidences))
