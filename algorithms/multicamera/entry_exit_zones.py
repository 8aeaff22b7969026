"""Clusters the starts or the ends of tracks into entry and exit zones, by camera and heading."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from transom.algorithms.multicamera.overlap_fusion import MIN_TRACK_TICKS, FloorTrack
from transom.algorithms.types import FloatArray, IndexArray

FIT_WINDOW_S = 3.0
"""Velocity is fitted over this much of the track, from its endpoint."""
MIN_SPEED_M_S = 0.3
HEADING_BIN_COUNT = 36
ZONE_HALF_ANGLE_RAD = math.radians(60)
MIN_LATERAL_STD_M = 0.3
MIN_LOG_SPEED_STD = 0.15
STUDENT_T_DEGREES = 4
STUDENT_T_PEAK_DENSITY = 0.375
"""The density at 0 for `STUDENT_T_DEGREES` degrees of freedom."""


@dataclass(frozen=True)
class TrackEndpoints:
    """The first point of every track, or the last point of every track, as parallel arrays."""

    times: FloatArray
    positions: FloatArray
    """(n, 2), in metres."""
    speeds: FloatArray
    zone_indices: IndexArray
    """A zone is one camera and one range of headings."""
    zone_headings_rad: FloatArray
    """Mean heading of the endpoint's zone, counterclockwise from the x axis."""
    lateral_offsets_m: FloatArray
    """Distance to the left of the zone's centre."""

    def select_rows(self, indices: IndexArray) -> "TrackEndpoints":
        return TrackEndpoints(*(getattr(self, field.name)[indices] for field in fields(self)))

    def compute_background_log_densities(self) -> FloatArray:
        """Return the log density of each endpoint's log speed and lateral offset within its zone."""
        log_densities = np.zeros(len(self.times))
        features = [(np.log(self.speeds), MIN_LOG_SPEED_STD), (self.lateral_offsets_m, MIN_LATERAL_STD_M)]
        for values, min_std in features:
            residuals = values - _compute_zone_means(self.zone_indices, values)
            stds = np.sqrt(_compute_zone_means(self.zone_indices, residuals**2))
            log_densities += compute_student_t_log_density(residuals, np.maximum(stds, min_std))
        return log_densities


def extract_endpoints(tracks: Sequence[FloorTrack], *, is_exit: bool) -> TrackEndpoints:
    """Return the last point of each track if `is_exit`, and otherwise the first."""
    endpoint_index = -1 if is_exit else 0
    times = np.empty(len(tracks))
    positions = np.empty((len(tracks), 2))
    velocities = np.empty((len(tracks), 2))
    for row, track in enumerate(tracks):
        times[row], positions[row], velocities[row] = _fit_endpoint(track, endpoint_index)
    camera_indices = np.array([track.camera_indices[endpoint_index] for track in tracks])
    speeds = np.linalg.norm(velocities, axis=1)
    zones = _cluster_by_heading(camera_indices, speeds, compute_headings(velocities))
    mean_velocities = np.column_stack([_compute_zone_means(zones, axis) for axis in velocities.T])
    zone_headings_rad = compute_headings(mean_velocities)
    dx, dy = (axis - _compute_zone_means(zones, axis) for axis in positions.T)
    return TrackEndpoints(
        times=times,
        positions=positions,
        speeds=np.maximum(speeds, MIN_SPEED_M_S),
        zone_indices=zones,
        zone_headings_rad=zone_headings_rad,
        lateral_offsets_m=dy * np.cos(zone_headings_rad) - dx * np.sin(zone_headings_rad),
    )


def compute_headings(vectors: FloatArray) -> FloatArray:
    """Return the direction of (n, 2) vectors in radians, counterclockwise from the x axis."""
    return np.arctan2(vectors[:, 1], vectors[:, 0])


def compute_student_t_log_density(residuals: FloatArray, scales: FloatArray) -> FloatArray:
    """Return the log density of Student's t. Its heavy tails fit pedestrians better than a Gaussian's."""
    exponent = (STUDENT_T_DEGREES + 1) / 2
    log_kernel = -exponent * np.log1p((residuals / scales) ** 2 / STUDENT_T_DEGREES)
    log_density: FloatArray = np.log(STUDENT_T_PEAK_DENSITY / scales) + log_kernel
    return log_density


def _fit_endpoint(track: FloorTrack, endpoint_index: int) -> tuple[float, FloatArray, FloatArray]:
    """Return time, position and velocity at the endpoint, from a linear fit to the nearby interior points."""
    is_usable = track.is_interior
    if is_usable.sum() < MIN_TRACK_TICKS:
        is_usable = np.ones_like(is_usable)
    endpoint_time = track.times[is_usable][endpoint_index]
    is_in_window = is_usable & (np.abs(track.times - endpoint_time) <= FIT_WINDOW_S)
    relative_times = track.times[is_in_window] - endpoint_time
    positions = track.positions[is_in_window]
    centred_times = relative_times - relative_times.mean()
    velocity = centred_times @ positions / max(centred_times @ centred_times, 1e-9)
    return endpoint_time, positions.mean(axis=0) - velocity * relative_times.mean(), velocity


def _cluster_by_heading(
    camera_indices: IndexArray, speeds: FloatArray, headings_rad: FloatArray
) -> IndexArray:
    """Return zone indices. Each camera has a zone for stationary endpoints, and one for each heading mode."""
    bin_headings_rad = math.tau * np.arange(HEADING_BIN_COUNT) / HEADING_BIN_COUNT
    zone_ids = camera_indices.copy()
    next_zone_id = int(camera_indices.max()) + 1
    for camera_index in np.unique(camera_indices):
        unassigned = np.flatnonzero((camera_indices == camera_index) & (speeds >= MIN_SPEED_M_S))
        while len(unassigned):
            affinities = np.cos(headings_rad[unassigned, None] - bin_headings_rad) - math.cos(
                ZONE_HALF_ANGLE_RAD
            )
            best_bin = np.maximum(affinities, 0).sum(axis=0).argmax()
            is_member = affinities[:, best_bin] > 0
            zone_ids[unassigned[is_member]] = next_zone_id
            unassigned = unassigned[~is_member]
            next_zone_id += 1
    return np.unique(zone_ids, return_inverse=True)[1]


def _compute_zone_means(zone_indices: IndexArray, values: FloatArray) -> FloatArray:
    """Return for each value the mean of all values in its zone."""
    means = np.bincount(zone_indices, values) / np.bincount(zone_indices)
    return np.asarray(means[zone_indices], dtype=np.float64)
