"""`transom snapshot`: one image, overlaid with the configured lines, zones and person size."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.geometry.polyline import interpolate_point
from transom.algorithms.geometry.view import View
from transom.algorithms.types import Image
from transom.appliance.pipeline.counting_stage import create_lines
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.files import create_private_file
from transom.tools.commissioning.drafts import read_draft
from transom.tools.commissioning.frame_source import read_captures
from transom.tools.drawing import GREY, WHITE, Canvas

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
GRID_FRACTIONS = [tenths / 10 for tenths in range(1, 10)]
GRID_OPACITY = 0.35
MARKER_COLOUR = (255, 255, 0)
MARKER_SEGMENT_FRACTION = 0.25
"""The position of a person marker along a line's first segment."""
HEAD_WIDTH_SHOULDERS = 0.4

# Label offsets, in image widths.
GRID_LABEL_HALF_WIDTH = 0.023
GRID_LABEL_HALF_HEIGHT = 0.015
MARKER_LABEL_HALF_WIDTH = 0.06
MARKER_LABEL_MARGIN = 0.008


def save_snapshot(
    config_path: Path, output_path: Path, draft_path: Path | None, clip_path: Path | None, delay_s: float
) -> None:
    """Write the frame at `delay_s` with its overlay to `output_path`, readable only by its owner.

    Args:
        draft_path: A draft whose sections are drawn in place of the configured ones.
        clip_path: A recording to read in place of the camera.
    """
    if output_path.suffix.lower() not in IMAGE_SUFFIXES:
        raise TransomError(f"{output_path}: end the name in .jpg or .png")
    settings = load_settings(config_path)
    settings.privacy.require_images_allowed()
    overlay_settings = read_draft(draft_path, config_path).settings if draft_path else settings
    image = _read_image_after(delay_s, config_path, settings, clip_path)
    _, encoded = cv2.imencode(output_path.suffix, draw_overlay(image, overlay_settings))
    output_path.unlink(missing_ok=True)
    with create_private_file(output_path) as file:
        file.write(encoded.tobytes())


def draw_overlay(image: Image, settings: Settings) -> Image:
    """Return a copy of `image` with a grid, ignored regions, zones, lines and person markers."""
    height, width = image.shape[:2]
    view = settings.scene.create_view((width, height))
    canvas = Canvas(image)
    _draw_grid(canvas, view)
    for polygon in settings.scene.ignore:
        corners = view.from_fractions(polygon).tolist()
        canvas.draw_polyline(corners, GREY, closed=True)
        canvas.draw_label("ignored", corners[0], GREY)
    for name, zone in settings.zones.items():
        canvas.draw_zone(name, view.from_fractions(zone.points).tolist())
    lines = create_lines(settings.lines, view)
    for line in lines:
        canvas.draw_line(line)
    _draw_person_markers(canvas, view, lines)
    return canvas.image


def _read_image_after(delay_s: float, config_path: Path, settings: Settings, clip_path: Path | None) -> Image:
    start_t = None
    with closing(read_captures(config_path, settings, clip_path, "snapshot")) as captures:
        for capture in captures:
            if start_t is None:
                start_t = capture.t
            if capture.t - start_t >= delay_s:
                return capture.image.copy()
    raise TransomError(f"the recording ends before {delay_s:g} s")


def _draw_grid(canvas: Canvas, view: View) -> None:
    background = canvas.image.copy()
    for fraction in GRID_FRACTIONS:
        y = fraction * view.aspect
        canvas.draw_polyline([(fraction, 0), (fraction, view.aspect)], WHITE, thickness=1)
        canvas.draw_polyline([(0, y), (1, y)], WHITE, thickness=1)
    cv2.addWeighted(canvas.image, GRID_OPACITY, background, 1 - GRID_OPACITY, 0, canvas.image)
    for fraction in GRID_FRACTIONS:
        canvas.draw_label(f"{fraction:g}", (fraction - GRID_LABEL_HALF_WIDTH, 0))
        canvas.draw_label(f"{fraction:g}", (0, fraction * view.aspect - GRID_LABEL_HALF_HEIGHT))


def _draw_person_markers(canvas: Canvas, view: View, lines: Sequence[Line]) -> None:
    """Draw an adult's shoulders and head on each line, or at the image centre if there is no line."""
    positions = [interpolate_point(*line.polyline.segments[0], MARKER_SEGMENT_FRACTION) for line in lines]
    if not positions:
        positions = [(0.5, view.aspect / 2)]
    shoulder_widths = view.compute_shoulder_widths(np.array(positions)).tolist()
    for (x, y), shoulder_width in zip(positions, shoulder_widths, strict=True):
        radius = shoulder_width / 2
        canvas.draw_circle((x, y), radius, MARKER_COLOUR)
        canvas.draw_circle((x, y), HEAD_WIDTH_SHOULDERS * radius, MARKER_COLOUR, thickness=1)
        label_position = (x - MARKER_LABEL_HALF_WIDTH, y + radius + MARKER_LABEL_MARGIN)
        canvas.draw_label("an adult", label_position, MARKER_COLOUR)
