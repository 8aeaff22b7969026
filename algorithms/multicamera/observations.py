"""Resamples the tracks of all cameras at common ticks, and scores pairs of the resulting observations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transom.algorithms.multicamera.cameras import CalibratedCamera, CameraTrack
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

TICK_S = 0.2
BLOCK_TICKS = 300
"""Tracks are processed in blocks of this length, which bounds the working memory."""
VELOCITY_WINDOW_S = 0.6
CHEST_NOISE_STD_M = 0.1
"""Vertical error with which one camera locates a chest; independent between cameras."""
CHEST_HEIGHT_STD_M = 0.12
"""Deviation of a person's chest from `CHEST_HEIGHT_M`; common to all cameras."""
MAX_MATCH_LOG_ODDS = 4.0
"""Log odds of a match between two coincident observations, each from directly above."""
MIN_MATCH_LOG_ODDS = -5.0
"""Lower log odds are treated as this value, so that one outlier cannot dominate a window of ticks."""
UNCERTAINTY_WEIGHT = 0.3
"""Weight of the likelihood's normalisation term. At 1, observations from distant cameras never match."""


@dataclass(frozen=True)
class Observations:
    """Parallel arrays of length n, sorted by tick. `positions`, `ray_slopes` and `velocities` are (n, 2)."""

    ticks: IndexArray
    track_indices: IndexArray
    camera_indices: IndexArray
    positions: FloatArray
    ray_slopes: FloatArray
    velocities: FloatArray

    def __len__(self) -> int:
        return len(self.ticks)

    def compute_match_log_odds(self, first: IndexArray, second: IndexArray, error_m: float) -> FloatArray:
        """Return the log odds that observations `first[i]` and `second[i]` are of the same person.

        Args:
            error_m: Standard deviation of a position measured from directly above.
        """
        first_x, first_y = self.ray_slopes[first].T
        second_x, second_y = self.ray_slopes[second].T
        dx, dy = (self.positions[first] - self.positions[second]).T
        noise_variance = CHEST_NOISE_STD_M**2
        height_variance = CHEST_HEIGHT_STD_M**2
        base_variance = 2 * error_m**2
        # The covariance of (dx, dy) is [[xx, xy], [xy, yy]].
        xx = base_variance + noise_variance * (first_x**2 + second_x**2)
        xx += height_variance * (first_x - second_x) ** 2
        yy = base_variance + noise_variance * (first_y**2 + second_y**2)
        yy += height_variance * (first_y - second_y) ** 2
        xy = noise_variance * (first_x * first_y + second_x * second_y)
        xy += height_variance * (first_x - second_x) * (first_y - second_y)
        determinant = xx * yy - xy**2
        squared_mahalanobis = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / determinant
        uncertainty_penalty = UNCERTAINTY_WEIGHT * np.log(np.sqrt(determinant) / base_variance)
        log_odds: FloatArray = MAX_MATCH_LOG_ODDS - squared_mahalanobis / 2 - uncertainty_penalty
        return log_odds

    def find_candidate_pairs(
        self, queries: IndexArray, max_lag_ticks: int, error_m: float
    ) -> tuple[IndexArray, IndexArray]:
        """Pair each of `queries` with the observations of nearby cameras within `max_lag_ticks` of it.

        Cameras are skipped only if no pair of their observations can exceed `MIN_MATCH_LOG_ODDS`. The number
        of pairs therefore depends on how many cameras overlap, not on how many the site has.
        """
        is_nearby = self._find_nearby_cameras(error_m)
        pairs = [np.empty((2, 0), dtype=np.intp)]
        for camera_index in np.unique(self.camera_indices[queries]):
            camera_queries = queries[self.camera_indices[queries] == camera_index]
            neighbours = np.flatnonzero(is_nearby[camera_index, self.camera_indices])
            rows, paired_neighbours = self.pair_by_tick(camera_queries, neighbours, max_lag_ticks)
            pairs.append(np.stack([camera_queries[rows], paired_neighbours]))
        first, second = np.concatenate(pairs, axis=1)
        return first, second

    def pair_by_tick(
        self, queries: IndexArray, neighbours: IndexArray, max_lag_ticks: int
    ) -> tuple[IndexArray, IndexArray]:
        """Pair each row of `queries` with those of the sorted `neighbours` within `max_lag_ticks` of it."""
        starts = np.searchsorted(self.ticks[neighbours], self.ticks[queries] - max_lag_ticks)
        stops = np.searchsorted(self.ticks[neighbours], self.ticks[queries] + max_lag_ticks, "right")
        rows, ranks = expand_ranges(starts, stops)
        return rows, neighbours[ranks]

    def _find_nearby_cameras(self, error_m: float) -> BoolArray:
        """Return (cameras, cameras): whether the bounding boxes of two different cameras' gates intersect."""
        # The variance of a pair's difference, in any direction, is at most the sum of these two bounds.
        slope_variance = CHEST_NOISE_STD_M**2 + 2 * CHEST_HEIGHT_STD_M**2
        max_variances = error_m**2 + slope_variance * (self.ray_slopes**2).sum(axis=1, keepdims=True)
        gate_radii_m = np.sqrt(2 * (MAX_MATCH_LOG_ODDS - MIN_MATCH_LOG_ODDS) * max_variances)
        camera_count = self.camera_indices.max(initial=0) + 1
        lower_corners = np.full((camera_count, 2), np.inf)
        upper_corners = np.full((camera_count, 2), -np.inf)
        np.minimum.at(lower_corners, self.camera_indices, self.positions - gate_radii_m)
        np.maximum.at(upper_corners, self.camera_indices, self.positions + gate_radii_m)
        starts_before_end = (lower_corners[:, None] <= upper_corners).all(axis=2)
        is_nearby = np.asarray(starts_before_end & starts_before_end.T)
        np.fill_diagonal(is_nearby, False)
        return is_nearby


def expand_ranges(starts: IndexArray, stops: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return parallel arrays (rows, values) that list each value of each range(starts[row], stops[row])."""
    lengths = np.maximum(stops - starts, 0)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    values = np.arange(len(rows)) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return rows, values


class TrackSampler:
    """Indexes camera tracks by block, and interpolates them at the ticks of one block."""

    def __init__(
        self, cameras: Sequence[CalibratedCamera], tracks: Sequence[CameraTrack], max_margin_s: float
    ) -> None:
        """`max_margin_s` bounds the sum of the margin and any clock offset given to `sample_block`."""
        self.cameras = cameras
        self._tracks = tracks
        self._track_indices_by_block: dict[int, list[int]] = defaultdict(list)
        block_s = BLOCK_TICKS * TICK_S
        for track_index, track in enumerate(tracks):
            first_block = int((track.path[0, 0] - max_margin_s) // block_s)
            last_block = int((track.path[-1, 0] + max_margin_s) // block_s)
            for block in range(first_block, last_block + 1):
                self._track_indices_by_block[block].append(track_index)
        self.blocks = sorted(self._track_indices_by_block)

    def sample_block(self, block: int, margin_ticks: int, clock_offsets_s: FloatArray) -> Observations:
        """Return the observations of `block` and of `margin_ticks` on each side, on the common clock.

        Args:
            clock_offsets_s: (cameras,) each camera's clock minus the common clock.
        """
        track_indices = np.array(self._track_indices_by_block[block])
        tracks = [self._tracks[index] for index in track_indices]
        camera_indices = np.array([track.camera_index for track in tracks])
        time_ranges = np.array([(track.path[0, 0], track.path[-1, 0]) for track in tracks])
        tick_ranges = (time_ranges - clock_offsets_s[camera_indices, None]) / TICK_S
        start_ticks = np.maximum(np.ceil(tick_ranges[:, 0]), block * BLOCK_TICKS - margin_ticks)
        stop_ticks = np.minimum(np.floor(tick_ranges[:, 1]) + 1, (block + 1) * BLOCK_TICKS + margin_ticks)
        rows, ticks = expand_ranges(start_ticks.astype(np.intp), stop_ticks.astype(np.intp))

        # Three samples for each observation: at the tick, and at both ends of the velocity window.
        tick_times = ticks * TICK_S + clock_offsets_s[camera_indices[rows]]
        sample_times = tick_times[:, None] + (0, -VELOCITY_WINDOW_S / 2, VELOCITY_WINDOW_S / 2)
        sample_times = sample_times.clip(time_ranges[rows, :1], time_ranges[rows, 1:])
        image_fractions = _interpolate_tracks(tracks, rows, sample_times)

        order = np.argsort(ticks, kind="stable")
        rows = rows[order]
        sample_times = sample_times[order]
        positions, ray_slopes = self._project_to_floor(camera_indices[rows], image_fractions[order])
        windows_s = np.maximum(sample_times[:, 2:] - sample_times[:, 1:2], TICK_S)
        return Observations(
            ticks=ticks[order],
            track_indices=track_indices[rows],
            camera_indices=camera_indices[rows],
            positions=positions[:, 0],
            ray_slopes=ray_slopes[:, 0],
            velocities=(positions[:, 2] - positions[:, 1]) / windows_s,
        )

    def _project_to_floor(
        self, camera_indices: IndexArray, image_fractions: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the positions and ray slopes of (n, 3, 2) `image_fractions`, in the same shape."""
        positions = np.empty_like(image_fractions)
        ray_slopes = np.empty_like(image_fractions)
        for camera_index in np.unique(camera_indices):
            mask = camera_indices == camera_index
            camera = self.cameras[camera_index]
            camera_positions, camera_slopes = camera.project_to_floor(image_fractions[mask].reshape(-1, 2))
            positions[mask] = camera_positions.reshape(-1, 3, 2)
            ray_slopes[mask] = camera_slopes.reshape(-1, 3, 2)
        return positions, ray_slopes


def _interpolate_tracks(tracks: Sequence[CameraTrack], rows: IndexArray, times: FloatArray) -> FloatArray:
    """Return the image position of `tracks[rows[i]]` at each of `times[i]`. `rows` must be sorted."""
    image_fractions = np.empty((*times.shape, 2))
    bounds = np.searchsorted(rows, np.arange(len(tracks) + 1))
    for track, start, stop in zip(tracks, bounds[:-1], bounds[1:], strict=True):
        path_times, xs, ys = track.path.T
        image_fractions[start:stop, :, 0] = np.interp(times[start:stop], path_times, xs)
        image_fractions[start:stop, :, 1] = np.interp(times[start:stop], path_times, ys)
    return image_fractions
