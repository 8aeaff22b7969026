"""Explains why a camera's mount is unsuitable. Each message gives the cause and the remedy."""

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray
from transom.tools.commissioning.auto_setup.moving_regions import MovingRegions
from transom.tools.commissioning.frame_buffer import FrameBuffer

MIN_SHOULDER_WIDTH_PX = 10
MIN_VIEW_LENGTH_SHOULDERS = 3
MAX_SIZE_RATIO = 2.0
MIN_FPS = 5
FPS_TOLERANCE = 0.9
MIN_BRIGHT_LEVEL = 40
"""The grey level that the brightest twentieth of the image must reach."""
BRIGHT_PERCENTILE = 95


def check_image(frames: FrameBuffer) -> list[str]:
    """Return the problems that show without any person."""
    problems = []
    frame_count = len(frames.timestamps)
    bright_level = np.percentile(frames.decode_image(frame_count // 2), BRIGHT_PERCENTILE)
    if bright_level < MIN_BRIGHT_LEVEL:
        problems.append(
            f"The image is too dark: its bright parts reach level {bright_level:.0f} of 255, "
            f"and the detector needs {MIN_BRIGHT_LEVEL}. Add light, or uncover the lens."
        )
    if frame_count < FPS_TOLERANCE * MIN_FPS * frames.timestamps[-1]:
        problems.append(
            f"Only {frame_count / frames.timestamps[-1]:.1f} frames arrive each second, and tracking needs "
            f"{MIN_FPS}. Add light, or choose a smaller `camera.size`."
        )
    return problems


def check_scale(view: View, positions: FloatArray, image_width_px: int) -> list[str]:
    """Return the problems with the size of people at the (n, 2) `positions`, which are in image widths."""
    problems = []
    widths = view.compute_shoulder_widths(positions)
    shoulder_width = float(np.median(widths))
    if shoulder_width * image_width_px < MIN_SHOULDER_WIDTH_PX:
        problems.append(
            f"People are too small: shoulders span {shoulder_width * image_width_px:.0f} pixels, "
            f"and the detector needs {MIN_SHOULDER_WIDTH_PX}. "
            "Use a narrower lens, a lower mount or a larger `camera.size`."
        )
    if min(view.aspect, 1) < MIN_VIEW_LENGTH_SHOULDERS * shoulder_width:
        problems.append("People are in view for only a step or two. Use a wider lens or a higher mount.")
    if widths.max() > MAX_SIZE_RATIO * widths.min():
        problems.append(
            f"The camera is tilted steeply: near people are {widths.max() / widths.min():.1f} times "
            "as large as far ones, and hide them. Point it further down, or keep the line at the near end."
        )
    return problems


def check_motion(regions: MovingRegions) -> list[str]:
    if regions.is_image_unsteady:
        return ["Most of the image changes all the time. Fasten the camera, and check the light for flicker."]
    if regions.obstructs_traffic:
        return [
            "Something always moves where people walk, such as a door or an escalator. A mask there would "
            "lose people. Move the camera, or keep the line clear of it."
        ]
    return []
