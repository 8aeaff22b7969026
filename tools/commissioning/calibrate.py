"""`transom calibrate`: drafts the `scene` section and, if the walks show a better position, `lines`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray, Point
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.tools.commissioning.auto_setup.line_finder import count_crossing_walks, suggest_line
from transom.tools.commissioning.auto_setup.mount_check import check_image, check_scale
from transom.tools.commissioning.auto_setup.observation import (
    MIN_WALK_COUNT,
    TooFewWalksError,
    configure_for_measuring,
    observe_walks,
)
from transom.tools.commissioning.auto_setup.scale_search import WidthMeasurement, compute_median_width
from transom.tools.commissioning.drafts import format_draft, get_non_default_values, merge_sections
from transom.tools.commissioning.frame_buffer import FrameBuffer
from transom.tools.commissioning.frame_source import read_captures
from transom.tools.replay.progress import show_progress

DEFAULT_DURATION_S = 60
NEAR_LINE_DISTANCE_SHOULDERS = 2.0
MIN_IMPROVEMENT_RATIO = 1.05
"""A line is moved only if more than this many times as many walks cross the new one."""
DIRECTIONS_BY_EDGE = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MountGeometry:
    """The installer's measurements of the camera mount. All are optional."""

    height_m: float | None
    lens_degrees: float | None
    tilt_degrees: float | None
    is_fisheye: bool
    floor_marks: Sequence[tuple[Point, Point]]
    """Pairs of a position in fractions of the image and the same position on the floor, in metres."""

    def to_scene_keys(self) -> dict[str, Any]:
        """Return the `scene` keys for the measurements given, or raise `TransomError` if incomplete."""
        all_keys = {
            "height_m": self.height_m,
            "lens": self.lens_degrees,
            "tilt": self.tilt_degrees,
            "fisheye": self.is_fisheye,
            "floor": [
                {"picture": image_point, "metres": floor_point}
                for image_point, floor_point in self.floor_marks
            ],
        }
        keys = {key: value for key, value in all_keys.items() if value}
        has_one_mapping = ("lens" in keys) != ("floor" in keys)
        if keys and not (self.height_m and has_one_mapping):
            raise TransomError("to map the floor, give --height with either --lens or four times --mark")
        return keys


def create_calibration_draft(
    config_path: Path,
    mount: MountGeometry,
    *,
    duration_s: float | None,
    clip_path: Path | None,
    inside_edge: str | None,
) -> str:
    """Return the draft as YAML. The scale comes from `mount` if it has measurements, else from walks.

    Args:
        duration_s: How long to observe. Default: `DEFAULT_DURATION_S`, or 0 if no walks are needed.
        clip_path: A recording to observe in place of the camera.
        inside_edge: The key of `DIRECTIONS_BY_EDGE` towards which people enter. It forces a new line.
    """
    settings = load_settings(config_path)
    ignore_keys = {"ignore": settings.scene.ignore} if settings.scene.ignore else {}
    scene_keys = mount.to_scene_keys()
    if scene_keys:
        settings = merge_sections({"scene": scene_keys | ignore_keys}, config_path).settings
    if duration_s is None:
        duration_s = DEFAULT_DURATION_S if inside_edge or not scene_keys else 0
    frames = _buffer_frames(config_path, settings, clip_path, duration_s)
    if not scene_keys:
        settings = configure_for_measuring(settings, frames)
    new_lines = {}
    if duration_s:
        view = settings.scene.create_view(frames.size)
        observations = observe_walks(frames, settings, show_progress)
        if len(observations.walks) < MIN_WALK_COUNT:
            raise TooFewWalksError
        new_lines = _draft_lines(observations.paths, view, settings, inside_edge)
        if not scene_keys:
            line_points = [line["points"] for line in new_lines.values()]
            line_points = line_points or [line.points for line in settings.lines.values()]
            scene_keys = {"shoulder_width": _compute_width_near(line_points, observations.measurements, view)}
    sections = {"scene": scene_keys | ignore_keys}
    if new_lines:
        sections["lines"] = new_lines
    _log_coverage(merge_sections(sections, config_path).settings.scene.create_view(frames.size), frames)
    return format_draft(sections)


def _buffer_frames(
    config_path: Path, settings: Settings, clip_path: Path | None, duration_s: float
) -> FrameBuffer:
    if duration_s and not clip_path:
        log.info("Walk through the whole view, in and out, for %g s. No image is stored.", duration_s)
    with closing(read_captures(config_path, settings, clip_path, "calibration")) as captures:
        return FrameBuffer(show_progress(captures, duration_s), duration_s)


def _draft_lines(
    walks: list[FloatArray], view: View, settings: Settings, inside_edge: str | None
) -> dict[str, Any]:
    """Return the new `lines` section, or an empty dictionary if the current one should stay."""

    def count_walks(points: Sequence[Point]) -> int:
        return count_crossing_walks(Polyline(view.from_fractions(points)), walks, view.centre_shoulder_width)

    for name, line in settings.lines.items():
        log.info("%d of %d walks cross line %s.", count_walks(line.points), len(walks), name)
    if len(settings.lines) != 1:
        log.info("A position is suggested only for a single line; `transom preview` moves any of them.")
        return {}
    ((name, line),) = settings.lines.items()
    if inside_edge:
        inward_direction = np.array(DIRECTIONS_BY_EDGE[inside_edge])
    else:
        inward_direction = np.subtract(line.inside, np.mean(line.points, axis=0))
    suggestion = suggest_line(walks, view, inward_direction)
    walk_count = count_walks(suggestion.points)
    if not inside_edge and walk_count <= MIN_IMPROVEMENT_RATIO * count_walks(line.points):
        return {}
    log.info("%d cross the draft's line. Check its arrow with `snapshot --draft`.", walk_count)
    return {name: get_non_default_values(line) | suggestion._asdict()}


def _compute_width_near(
    line_points: Sequence[Sequence[Point]], measurements: list[WidthMeasurement], view: View
) -> float:
    """Return the median shoulder width near the lines, or in the whole image if nobody came near one."""
    polylines = [Polyline(view.from_fractions(points)) for points in line_points]
    max_distance = NEAR_LINE_DISTANCE_SHOULDERS * view.centre_shoulder_width
    nearby_measurements = [
        measurement
        for measurement in measurements
        if any(polyline.compute_distance(measurement.position) < max_distance for polyline in polylines)
    ]
    return round(compute_median_width(nearby_measurements or measurements), 3)


def _log_coverage(view: View, frames: FrameBuffer) -> None:
    """Log the scale and the covered area, with a warning if the mount is unsuitable."""
    shoulder_width = view.centre_shoulder_width
    shoulder_width_px = shoulder_width * frames.source_width_px
    log.info("Shoulders span %.3f of the image width, %.0f pixels.", shoulder_width, shoulder_width_px)
    if view.floor:
        edge_midpoints = view.from_fractions([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)])
        left, right, top, bottom = view.floor.map_to_floor(edge_midpoints)
        log.info(
            "At chest height the image covers %.1f m across and %.1f m from top to bottom.",
            np.linalg.norm(right - left),
            np.linalg.norm(bottom - top),
        )
    centre = view.from_fractions([(0.5, 0.5)])
    for problem in check_image(frames) + check_scale(view, centre, frames.source_width_px):
        log.warning(problem)
