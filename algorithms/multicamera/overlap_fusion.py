"""Fuses the tracks of overlapping cameras into one floor plan track for each person.

Cameras are matched over windows of a few seconds and not track by track, because a camera's track can
fragment or switch identity. The result does not depend on the order in which the tracks were received.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.multicamera.border_splitting import BORDER_WIDTH_M, split_at_border
from transom.algorithms.multicamera.cameras import CalibratedCamera, CameraTrack
from transom.algorithms.multicamera.clock_skew import estimate_clock_offsets
from transom.algorithms.multicamera.duplicate_suppression import find_truncated_duplicates
from transom.algorithms.multicamera.grouping import HALF_WINDOW_TICKS, group_observations
from transom.algorithms.multicamera.observations import BLOCK_TICKS, TICK_S, Observations, TrackSampler
from transom.algorithms.multicamera.segment_linking import Segment, link_segments
from transom.algorithms.multicamera.smoothing import smooth_positions
from transom.algorithms.multicamera.triangulation import Triangulation
from transom.algorithms.registry import Method, Options
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

MIN_TRACK_TICKS = 3
"""A shorter track is a fragment of another person's track."""
MAX_UNGROUPED_STD_M = 1.0
"""An ungrouped observation with a larger error is a duplicate if it matches another camera's observation."""


class FusionOptions(Options, frozen=True):
    error_m: Annotated[
        float,
        Meta(ge=0.02, le=1, description="Position error for a person directly below a camera, in metres."),
    ] = 0.14
    most_skew_s: Annotated[
        float, Meta(ge=0, le=10, description="Maximum clock offset between cameras, in seconds.")
    ] = 2.0


@dataclass(frozen=True)
class FloorTrack:
    times: FloatArray
    positions: FloatArray
    """(n, 2), in metres."""
    is_interior: BoolArray
    """Whether each position is clear of the view's border, where truncation biases the position."""
    camera_indices: tuple[int, ...]
    """The cameras that observed the person, in order of first observation."""


class OverlapFusion:
    def __init__(self, options: FusionOptions) -> None:
        self._options = options

    def fuse_tracks(
        self, cameras: Sequence[CalibratedCamera], tracks: Sequence[CameraTrack]
    ) -> list[FloorTrack]:
        """Return the fused tracks, sorted by start time."""
        error_m = self._options.error_m
        max_skew_s = self._options.most_skew_s
        sampler = TrackSampler(cameras, tracks, max_margin_s=max_skew_s + (HALF_WINDOW_TICKS + 2) * TICK_S)
        clock_offsets_s = estimate_clock_offsets(sampler, max_skew_s, error_m)
        segments: list[Segment] = []
        for block, block_offsets_s in zip(sampler.blocks, clock_offsets_s, strict=True):
            observations = sampler.sample_block(block, HALF_WINDOW_TICKS, block_offsets_s)
            if len(observations):
                segments += _extract_segments(observations, block, cameras, error_m)
        floor_tracks: list[FloorTrack] = []
        for chain in link_segments(segments):
            floor_tracks += _build_floor_tracks(chain, tracks, cameras)
        floor_tracks.sort(key=lambda track: track.times[0])
        return [track for track in floor_tracks if len(track.times) >= MIN_TRACK_TICKS]


def _extract_segments(
    observations: Observations, block: int, cameras: Sequence[CalibratedCamera], error_m: float
) -> Iterator[Segment]:
    """Yield each run of consecutive ticks in `block` in which the same tracks form a group, by first tick."""
    group_indices, has_match = group_observations(observations, error_m)
    fit = Triangulation(observations, group_indices, error_m)
    group_count = len(fit.positions)
    group_tracks: list[list[int]] = [[] for _ in range(group_count)]
    for group, track_index in zip(group_indices.tolist(), observations.track_indices.tolist(), strict=True):
        group_tracks[group].append(track_index)
    group_ticks = np.zeros(group_count, dtype=np.intp)
    group_ticks[group_indices] = observations.ticks

    ungrouped = np.flatnonzero(np.bincount(group_indices)[group_indices] == 1)
    is_imprecise = has_match[ungrouped] & (fit.variances[group_indices[ungrouped]] > MAX_UNGROUPED_STD_M**2)
    is_truncated = find_truncated_duplicates(observations, ungrouped, cameras)
    duplicate_groups = set(group_indices[ungrouped[is_imprecise | is_truncated]].tolist())

    runs: list[list[int]] = []
    # Keyed by the tick and the tracks of the group that would extend the run.
    open_runs: dict[tuple[int, ...], list[int]] = {}
    for group, tick in enumerate(group_ticks.tolist()):
        if tick // BLOCK_TICKS != block or group in duplicate_groups:
            continue
        run = open_runs.pop((tick, *group_tracks[group]), [])
        if not run:
            runs.append(run)
        run.append(group)
        open_runs[(tick + 1, *group_tracks[group])] = run
    for run in runs:
        yield Segment(
            first_tick=int(group_ticks[run[0]]),
            positions=fit.positions[run],
            variances=fit.variances[run],
            first_velocity=fit.velocities[run[0]].copy(),
            track_indices=frozenset(group_tracks[run[0]]),
        )


def _build_floor_tracks(
    segments: list[Segment], tracks: Sequence[CameraTrack], cameras: Sequence[CalibratedCamera]
) -> Iterator[FloorTrack]:
    """Smooth a chain of linked segments, and split it at the border of the combined view."""
    ticks = np.concatenate([np.arange(segment.first_tick, segment.last_tick + 1) for segment in segments])
    variances = np.concatenate([segment.variances for segment in segments])
    positions = smooth_positions(
        ticks, np.concatenate([segment.positions for segment in segments]), variances
    )
    chain_cameras = [cameras[index] for index in _list_camera_indices(segments, tracks, ticks)]
    distances_m = np.max([camera.compute_border_distances(positions) for camera in chain_cameras], axis=0)
    for part in split_at_border(distances_m):
        yield FloorTrack(
            times=ticks[part] * TICK_S,
            positions=positions[part],
            is_interior=distances_m[part] > BORDER_WIDTH_M,
            camera_indices=_list_camera_indices(segments, tracks, ticks[part]),
        )


def _list_camera_indices(
    segments: list[Segment], tracks: Sequence[CameraTrack], ticks: IndexArray
) -> tuple[int, ...]:
    """Return the cameras of the segments that overlap `ticks`, in order of first observation."""
    camera_indices: list[int] = []
    for segment in segments:
        if segment.last_tick >= ticks[0] and segment.first_tick <= ticks[-1]:
            camera_indices += [tracks[index].camera_index for index in sorted(segment.track_indices)]
    return tuple(dict.fromkeys(camera_indices))


METHOD: Method[FusionOptions, OverlapFusion] = Method(
    name="overlap-fusion",
    role="site",
    summary="Fuses overlapping cameras with offset clocks into one floor plan track for each person.",
    source="Porikli and Yilmaz, section 5",
    options=FusionOptions,
    build=lambda options, setup: OverlapFusion(options),
)
