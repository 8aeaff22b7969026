"""Finds ungrouped observations that are partial views of a person whom another camera observes fully."""

from collections.abc import Sequence

import numpy as np

from transom.algorithms.multicamera.cameras import CalibratedCamera
from transom.algorithms.multicamera.observations import Observations
from transom.algorithms.types import BoolArray, IndexArray

MAX_TRUNCATED_DISTANCE_M = 0.8
"""A person whose legs alone are in the image is located up to this far inside the view."""
SEARCH_RADIUS_M = 1.3


def find_truncated_duplicates(
    observations: Observations, candidates: IndexArray, cameras: Sequence[CalibratedCamera]
) -> BoolArray:
    """Return whether each of `candidates` is near its view's border and farther inside another view.

    The other camera must observe someone within `SEARCH_RADIUS_M` at the same tick, so a camera that
    is obstructed or offline suppresses nothing.
    """
    rows, neighbours = _find_simultaneous_neighbours(observations, candidates)
    positions = observations.positions[candidates[rows]]
    own_cameras = observations.camera_indices[candidates[rows]]
    other_cameras = observations.camera_indices[neighbours]
    distances_m = np.linalg.norm(positions - observations.positions[neighbours], axis=1)
    is_nearby = (distances_m < SEARCH_RADIUS_M) & (own_cameras != other_cameras)

    camera_indices = np.stack([own_cameras[is_nearby], other_cameras[is_nearby]])
    stacked_positions = np.stack([positions[is_nearby]] * 2)
    border_distances_m = np.empty(camera_indices.shape)
    for camera_index in np.unique(camera_indices):
        mask = camera_indices == camera_index
        border_distances_m[mask] = cameras[camera_index].compute_border_distances(stacked_positions[mask])
    own_distances_m, other_distances_m = border_distances_m
    is_duplicate = (own_distances_m < MAX_TRUNCATED_DISTANCE_M) & (other_distances_m > own_distances_m)
    return np.isin(np.arange(len(candidates)), rows[is_nearby][is_duplicate])


def _find_simultaneous_neighbours(
    observations: Observations, candidates: IndexArray
) -> tuple[IndexArray, IndexArray]:
    """Pair each row of `candidates` with the observations of its tick that are near its camera's candidates.

    The number of pairs depends on how many cameras overlap, not on how many the site has.
    """
    positions = observations.positions
    candidate_cameras = observations.camera_indices[candidates]
    pairs = [np.empty((2, 0), dtype=np.intp)]
    for camera_index in np.unique(candidate_cameras):
        camera_rows = np.flatnonzero(candidate_cameras == camera_index)
        queries = candidates[camera_rows]
        lower_corner = positions[queries].min(axis=0) - SEARCH_RADIUS_M
        upper_corner = positions[queries].max(axis=0) + SEARCH_RADIUS_M
        nearby = np.flatnonzero(((positions >= lower_corner) & (positions <= upper_corner)).all(axis=1))
        rows, neighbours = observations.pair_by_tick(queries, nearby, max_lag_ticks=0)
        pairs.append(np.stack([camera_rows[rows], neighbours]))
    rows, neighbours = np.concatenate(pairs, axis=1)
    return rows, neighbours
