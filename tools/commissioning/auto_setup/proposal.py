"""Combines the scale, the line, the masks and the mount's problems into one proposal."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray, Point
from transom.appliance.settings.scene import ScalePoint, SceneSettings
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.tools.commissioning.auto_setup.line_finder import (
    SuggestedLine,
    count_crossing_walks,
    suggest_line,
)
from transom.tools.commissioning.auto_setup.mount_check import check_image, check_motion, check_scale
from transom.tools.commissioning.auto_setup.moving_regions import find_moving_regions
from transom.tools.commissioning.auto_setup.observation import (
    MIN_WALK_COUNT,
    Observations,
    ProgressWrapper,
    TooFewWalksError,
    configure_for_measuring,
    observe_walks,
)
from transom.tools.commissioning.auto_setup.scale_fit import fit_scale
from transom.tools.commissioning.frame_buffer import FrameBuffer

MAX_PASS_COUNT = 3
CONVERGED_LOG_RATIO = 0.08
"""The mean change of the scale, at the people's positions, below which no further pass is made."""


class ScaleEstimate(NamedTuple):
    scale_points: tuple[ScalePoint, ...]
    """One point for a constant width, or the two ends of a ramp."""
    observations: Observations


class Proposal(NamedTuple):
    scale_points: tuple[ScalePoint, ...]
    line: SuggestedLine | None
    """None for fewer than `MIN_WALK_COUNT` walks."""
    masks: list[tuple[Point, ...]]
    walk_count: int
    crossing_walk_count: int
    """The number of walks that cross `line`."""
    mount_problems: list[str]


def create_scene(scale_points: tuple[ScalePoint, ...]) -> SceneSettings:
    """Return a scene with the width of a single point, or with a ramp between two."""
    if len(scale_points) == 1:
        return SceneSettings(shoulder_width=scale_points[0].shoulder_width)
    return SceneSettings(scale_points=scale_points)


def estimate_scale(frames: FrameBuffer, settings: Settings, show_progress: ProgressWrapper) -> ScaleEstimate:
    """Measure the scale, without using the one in `settings`.

    The detector's widths are biased towards the scale that it expects, so each pass uses the previous result.

    Raises:
        TooFewWalksError: Nobody walked.
    """
    settings = configure_for_measuring(settings, frames)
    for _ in range(MAX_PASS_COUNT):
        observations = observe_walks(frames, settings, show_progress)
        scale_points = fit_scale(observations.measurements, observations.view)
        settings = replace(settings, scene=replace(create_scene(scale_points), ignore=settings.scene.ignore))
        view = settings.scene.create_view(frames.size)
        if _compute_scale_change(observations, view) < CONVERGED_LOG_RATIO:
            break
    return ScaleEstimate(scale_points, Observations(view, observations.walks))


def propose_setup(frames: FrameBuffer, settings: Settings, show_progress: ProgressWrapper) -> Proposal:
    """Return a proposal for the view in `frames`. Its line has its inside towards that of the first line.

    Raises:
        TransomError: Nobody walked. The message includes the problems of the image.
    """
    image_problems = check_image(frames)
    try:
        scale_points, observations = estimate_scale(frames, settings, show_progress)
    except TooFewWalksError:
        raise TransomError(" ".join(["Nobody was seen walking.", *image_problems])) from None
    view = observations.view
    paths = observations.paths
    line = suggest_line(paths, view, _get_inward_direction(settings))
    polyline = Polyline(view.from_fractions(line.points))
    regions = find_moving_regions(frames, observations.walks, view)
    scale_problems = check_scale(view, np.concatenate(paths), frames.source_width_px)
    return Proposal(
        scale_points=scale_points,
        line=line if len(paths) >= MIN_WALK_COUNT else None,
        masks=[mask for mask in regions.masks if not view.compute_ignore_mask(_get_centre(mask, view)).any()],
        walk_count=len(paths),
        crossing_walk_count=count_crossing_walks(polyline, paths, view.centre_shoulder_width),
        mount_problems=image_problems + scale_problems + check_motion(regions),
    )


def _compute_scale_change(observations: Observations, new_view: View) -> float:
    positions = np.concatenate(observations.paths)
    ratios = new_view.compute_shoulder_widths(positions) / observations.view.compute_shoulder_widths(
        positions
    )
    return float(np.abs(np.log(ratios)).mean())


def _get_inward_direction(settings: Settings) -> FloatArray:
    line = next(iter(settings.lines.values()), None)
    return np.array([0.0, -1.0]) if line is None else np.subtract(line.inside, np.mean(line.points, axis=0))


def _get_centre(polygon: tuple[Point, ...], view: View) -> FloatArray:
    return np.asarray(view.from_fractions(polygon).mean(axis=0, keepdims=True))
