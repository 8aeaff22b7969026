"""Tracks the people in a recording, and collects their walks and their measured shoulder widths."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from transom.algorithms.geometry.view import View
from transom.algorithms.registry import choose_method
from transom.algorithms.types import FloatArray, Track
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.scene import SceneSettings
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.hal.camera.base import Capture
from transom.tools.commissioning.auto_setup.scale_search import (
    MEASURING_DETECTOR,
    WidthMeasurement,
    estimate_shoulder_width,
    extract_measurements,
)
from transom.tools.commissioning.frame_buffer import FrameBuffer

MIN_WALK_COUNT = 3
"""For a line. One walk is enough for the scale."""
MIN_WALK_LENGTH_SHOULDERS = 1.2
MAX_MATCH_DISTANCE_SHOULDERS = 0.5
"""A detection measures the track that is within this distance of it."""

ProgressWrapper = Callable[[Iterable[Capture], float | None], Iterable[Capture]]
"""Takes the captures of one pass and their duration, and yields the same captures."""


class TooFewWalksError(TransomError):
    def __init__(self) -> None:
        super().__init__(f"fewer than {MIN_WALK_COUNT} people walked through; walk more often")


class Walk(NamedTuple):
    """One track that moved. Positions are in image widths."""

    times: FloatArray
    positions: FloatArray
    measurements: list[WidthMeasurement]


class Observations(NamedTuple):
    view: View
    walks: list[Walk]

    @property
    def paths(self) -> list[FloatArray]:
        return [walk.positions for walk in self.walks]

    @property
    def measurements(self) -> list[WidthMeasurement]:
        """Of the walks only, so that a static false detection does not bias the scale."""
        return [measurement for walk in self.walks for measurement in walk.measurements]


def configure_for_measuring(settings: Settings, frames: FrameBuffer) -> Settings:
    """Return `settings` with a coarse estimate of the scale, and the detector that can refine it.

    Raises:
        TooFewWalksError: Nobody is detected at any scale.
    """
    shoulder_width = estimate_shoulder_width(frames)
    if shoulder_width is None:
        raise TooFewWalksError
    scene = SceneSettings(shoulder_width=shoulder_width, ignore=settings.scene.ignore)
    # Speed needs a scene in metres.
    analytics = replace(settings.analytics, speed=False)
    detector = choose_method("detector", MEASURING_DETECTOR)
    return replace(settings, scene=scene, analytics=analytics, detector=detector)


def observe_walks(frames: FrameBuffer, settings: Settings, show_progress: ProgressWrapper) -> Observations:
    """Replay `frames` with `settings`. Raises `TooFewWalksError` if nobody walks."""
    pipeline = create_pipeline(settings, frames.size)
    samples_by_id: dict[int, list[Track]] = defaultdict(list)
    measurements_by_id: dict[int, list[WidthMeasurement]] = defaultdict(list)
    for capture in show_progress(frames.read_captures(settings.camera.fps), frames.duration_s):
        pipeline.process_frame(capture)
        if pipeline.is_frame_skipped:
            continue
        measurements = extract_measurements(pipeline.detections)
        for track in pipeline.tracks:
            samples_by_id[track.id].append(track)
            measurements_by_id[track.id] += _select_measurements(track, measurements)
    walks = [
        _create_walk(samples, measurements_by_id[track_id])
        for track_id, samples in samples_by_id.items()
        if _has_walked(samples) and measurements_by_id[track_id]
    ]
    if not walks:
        raise TooFewWalksError
    return Observations(pipeline.view, walks)


def _select_measurements(track: Track, measurements: list[WidthMeasurement]) -> list[WidthMeasurement]:
    max_distance = MAX_MATCH_DISTANCE_SHOULDERS * track.shoulder_width
    return [item for item in measurements if math.dist(item.position, track.point) < max_distance]


def _has_walked(samples: list[Track]) -> bool:
    extent = math.hypot(*np.ptp([sample.point for sample in samples], axis=0))
    return extent >= MIN_WALK_LENGTH_SHOULDERS * max(sample.shoulder_width for sample in samples)


def _create_walk(samples: list[Track], measurements: list[WidthMeasurement]) -> Walk:
    times = np.array([sample.t for sample in samples])
    return Walk(times, np.array([sample.point for sample in samples]), measurements)
