"""Draws a body as a skeleton, or as the silhouette of its capsules."""

import cv2
import numpy as np

from transom.algorithms.geometry.floor import MountedLens
from transom.algorithms.pose.body import BONE_RADII_M, JOINT_NAMES, PARENT_JOINTS
from transom.algorithms.types import FloatArray, Image

COLOUR_BY_SIDE = {"left": (255, 160, 0), "right": (0, 140, 255)}
SPINE_COLOUR = (80, 255, 80)


def draw_skeleton(image: Image, lens: MountedLens, joints: FloatArray) -> None:
    """Draw the bones between (joints, 3) positions, in metres, onto `image`."""
    width = image.shape[1]
    points, _ = lens.project_to_image(joints)
    pixels = (points * width).astype(int).tolist()
    thickness = width // 320 + 1
    for joint, parent in enumerate(PARENT_JOINTS.tolist(), 1):
        side = JOINT_NAMES[joint].split()[0]
        colour = COLOUR_BY_SIDE.get(side, SPINE_COLOUR)
        cv2.line(image, pixels[parent], pixels[joint], colour, thickness, cv2.LINE_AA)


def render_silhouette(
    size: tuple[int, int], lens: MountedLens, joints: FloatArray, radius_scale: float = 1.0
) -> Image:
    """Return a mask of (width, height) `size` that is 255 on the body's capsules."""
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    points, scales = lens.project_to_image(joints)
    pixels = (points * width).astype(int).tolist()
    for joint, parent in enumerate(PARENT_JOINTS.tolist(), 1):
        thickness = round(2 * radius_scale * BONE_RADII_M[joint - 1] * scales[joint] * width)
        cv2.line(mask, pixels[parent], pixels[joint], (255,), max(thickness, 1))
    return mask
