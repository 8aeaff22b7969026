"""Estimates the clock offset of each camera from people whom two cameras observe at once."""

import math
from collections import defaultdict

import numpy as np

from transom.algorithms.multicamera.grouping import group_observations
from transom.algorithms.multicamera.observations import (
    BLOCK_TICKS,
    TICK_S,
    Observations,
    TrackSampler,
)
from transom.algorithms.multicamera.triangulation import Triangulation
from transom.algorithms.types import FloatArray

MAX_SAMPLES_PER_BLOCK = 200
DECAY_BLOCKS = 10
"""Time constant of the two-sided exponential window, which lets the estimate follow clock drift."""
MIN_PEAK_LOG_ODDS = 4.0
"""A lower correlation peak is ignored. One person who walks through an overlap gives more."""
COARSE_OFFSET_STD_S = 0.2
REGULARISATION = 1e-3
"""Pulls each offset towards zero, which fixes the offset that all cameras have in common."""

CameraPair = tuple[int, int]


def estimate_clock_offsets(sampler: TrackSampler, max_skew_s: float, error_m: float) -> FloatArray:
    """Return (blocks, cameras) offsets in seconds: each camera's clock minus the common clock.

    The common clock of overlapping cameras is the mean of their clocks. No offset exceeds `max_skew_s`.
    """
    camera_count = len(sampler.cameras)
    offsets_s = np.zeros((len(sampler.blocks), camera_count))
    if camera_count < 2 or not max_skew_s:
        return offsets_s
    correlations = _correlate_cameras(sampler, math.ceil(max_skew_s / TICK_S) + 1, error_m)
    if not correlations:
        return offsets_s
    for row in range(len(offsets_s)):
        block_correlations = {pair: values[row] for pair, values in correlations.items()}
        offsets_s[row] = _solve_coarse_offsets(block_correlations, camera_count)
    refined_offsets_s = _refine_offsets(sampler, offsets_s.clip(-max_skew_s, max_skew_s), error_m)
    return np.clip(refined_offsets_s, -max_skew_s, max_skew_s)


def _correlate_cameras(
    sampler: TrackSampler, max_lag_ticks: int, error_m: float
) -> dict[CameraPair, FloatArray]:
    """Return the smoothed (blocks, lags) correlation of each pair of cameras that has a match."""
    camera_count = len(sampler.cameras)
    shape = (len(sampler.blocks), 2 * max_lag_ticks + 1)
    correlations: dict[CameraPair, FloatArray] = defaultdict(lambda: np.zeros(shape))
    for row, block in enumerate(sampler.blocks):
        observations = sampler.sample_block(block, max_lag_ticks, np.zeros(camera_count))
        scores = _correlate_block(observations, block, camera_count, max_lag_ticks, error_m)
        for first_camera, second_camera in np.argwhere(scores.any(axis=2)).tolist():
            correlations[first_camera, second_camera][row] = scores[first_camera, second_camera]
    return {pair: _smooth_over_blocks(values, sampler.blocks) for pair, values in correlations.items()}


def _correlate_block(
    observations: Observations, block: int, camera_count: int, max_lag_ticks: int, error_m: float
) -> FloatArray:
    """Return summed match log odds, indexed by [camera, camera with a higher index, lag of the latter]."""
    ticks = observations.ticks
    cameras = observations.camera_indices
    start, stop = np.searchsorted(ticks, [block * BLOCK_TICKS, (block + 1) * BLOCK_TICKS])
    sample_count = min(stop - start, MAX_SAMPLES_PER_BLOCK)
    samples = np.linspace(start, stop, sample_count, endpoint=False).astype(np.intp)
    samples, neighbours = observations.find_candidate_pairs(samples, max_lag_ticks, error_m)
    is_reversed = cameras[samples] > cameras[neighbours]
    first = np.where(is_reversed, neighbours, samples)
    second = np.where(is_reversed, samples, neighbours)
    lag_indices = ticks[second] - ticks[first] + max_lag_ticks
    log_odds = observations.compute_match_log_odds(first, second, error_m)
    scores = np.zeros((camera_count, camera_count, 2 * max_lag_ticks + 1))
    np.add.at(scores, (cameras[first], cameras[second], lag_indices), np.maximum(log_odds, 0))
    return scores


def _smooth_over_blocks(values: FloatArray, blocks: list[int]) -> FloatArray:
    """Return for each block the sum of all rows of `values`, weighted by exp(-distance / DECAY_BLOCKS)."""
    decay_factors = np.exp(-np.diff(blocks) / DECAY_BLOCKS)
    forward_sums = values.copy()
    backward_sums = values.copy()
    for row in range(1, len(values)):
        forward_sums[row] += decay_factors[row - 1] * forward_sums[row - 1]
        backward_sums[-1 - row] += decay_factors[-row] * backward_sums[-row]
    return forward_sums + backward_sums - values


def _solve_coarse_offsets(correlations: dict[CameraPair, FloatArray], camera_count: int) -> FloatArray:
    """Return the offsets whose differences fit the correlation peaks, by weighted least squares."""
    normal_matrix = np.eye(camera_count) * REGULARISATION
    right_hand_side = np.zeros(camera_count)
    for (first_camera, second_camera), scores in correlations.items():
        peak_index = int(scores[1:-1].argmax()) + 1
        left, peak, right = scores[peak_index - 1 : peak_index + 2]
        weight = peak - np.median(scores)
        if weight < MIN_PEAK_LOG_ODDS or peak <= max(left, right):
            continue
        parabola_vertex = (right - left) / (2 * (2 * peak - left - right))
        lag_ticks = peak_index - len(scores) // 2 + parabola_vertex
        coefficients = np.zeros(camera_count)
        coefficients[first_camera] = -1
        coefficients[second_camera] = 1
        normal_matrix += weight * np.outer(coefficients, coefficients)
        right_hand_side += weight * coefficients * lag_ticks * TICK_S
    return np.asarray(np.linalg.solve(normal_matrix, right_hand_side), dtype=np.float64)


def _refine_offsets(sampler: TrackSampler, offsets_s: FloatArray, error_m: float) -> FloatArray:
    """Refit the offsets to grouped observations, which removes the bias that nearby people give the peaks."""
    camera_count = offsets_s.shape[1]
    normal_matrices = np.zeros((*offsets_s.shape, camera_count))
    right_hand_sides = np.zeros(offsets_s.shape)
    for row, block in enumerate(sampler.blocks):
        observations = sampler.sample_block(block, 0, offsets_s[row])
        if not len(observations):
            continue
        group_indices, _ = group_observations(observations, error_m)
        triangulation = Triangulation(observations, group_indices, error_m)
        normal_matrices[row], residual_terms = triangulation.build_time_shift_equations(camera_count)
        right_hand_sides[row] = normal_matrices[row] @ offsets_s[row] - residual_terms
    prior_weight = COARSE_OFFSET_STD_S**-2
    normal_matrices = _smooth_over_blocks(normal_matrices, sampler.blocks) + prior_weight * np.eye(
        camera_count
    )
    right_hand_sides = _smooth_over_blocks(right_hand_sides, sampler.blocks) + prior_weight * offsets_s
    solutions = np.linalg.solve(normal_matrices, right_hand_sides[:, :, None])
    return np.asarray(solutions[:, :, 0], dtype=np.float64)
