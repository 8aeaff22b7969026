"""The background is a combination of a few learned images, or atoms. The foreground is the residual.

An atom starts as a frame that the dictionary cannot represent. It is then learned under the L1 norm from the
frames that follow, which removes the people who are in them, and afterwards online.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    ColourThreshold,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.colour import Planes, compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

SAMPLE_COUNT = 1200
"""The number of frame values to which the coefficients are fitted."""
REWEIGHTING_ITERATION_COUNT = 4
MAX_SPARSE_FRACTION = 0.125
"""A residual is sparse if a smaller fraction of its values exceeds the threshold."""
NEW_ATOM_DELAY_S = 0.5
"""The frame becomes an atom when the residual has not been sparse for this long."""
MAX_ERROR_RATIO = 0.9
"""A further atom is selected only if it reduces the L1 error to this fraction."""
MIN_SQUARED_COEFFICIENT_NORM = 0.1
TRAINING_INTERVAL_S = 0.3
MIN_TRAINING_COEFFICIENT = 0.5
"""A frame trains a new atom only if that atom has at least this coefficient in it."""


class SparseDictionaryOptions(BackgroundOptions, frozen=True):
    atoms: Annotated[int, Meta(ge=2, le=16, description="Number of images in the dictionary.")] = 6
    sparsity: Annotated[int, Meta(ge=1, le=8, description="Maximum number of atoms in one background.")] = 3
    levels: ColourThreshold = 16.0
    frames: Annotated[int, Meta(ge=3, le=31, description="Number of training frames for each new atom.")] = 7


class _Fit(NamedTuple):
    atom_indices: list[int]
    coefficients: NDArray[Any]
    absolute_errors: NDArray[Any]

    @property
    def total_error(self) -> float:
        return float(self.absolute_errors.sum())


class _AtomTraining:
    """Collects, for each training frame, the value of one atom that would leave no residual."""

    def __init__(self, atom_index: int, first_frame: YuvFrame, frame_count: int) -> None:
        self.atom_index = atom_index
        self.last_frame_t = first_frame.t
        self._estimates = np.repeat(first_frame.planes[None].astype(np.int16), frame_count, axis=0)
        self._estimate_count = 1

    @property
    def is_complete(self) -> bool:
        return self._estimate_count == len(self._estimates)

    def add_estimate(self, t: float, estimate: Planes) -> None:
        self.last_frame_t = t
        self._estimates[self._estimate_count] = np.rint(estimate)
        self._estimate_count += 1

    def compute_atom(self) -> Planes:
        """Return the median, which minimises the L1 distance to the estimates."""
        middle_index = len(self._estimates) // 2
        self._estimates.partition(middle_index, axis=0)
        median: Planes = self._estimates[middle_index]
        return median


class SparseDictionary(BackgroundModel):
    def __init__(self, options: SparseDictionaryOptions, first_frame: YuvFrame) -> None:
        self._options = options
        self._atoms = np.repeat(first_frame.planes[None], options.atoms, axis=0)
        # An empty atom has -inf.
        self._last_used_t = np.full(options.atoms, -math.inf)
        self._last_used_t[0] = first_frame.t
        self._sample_indices = np.random.default_rng(0).integers(first_frame.planes.size, size=SAMPLE_COUNT)
        self._last_sparse_t = first_frame.t
        self._fit = self._encode_frame(first_frame)
        self._training: _AtomTraining | None = _AtomTraining(0, first_frame, options.frames)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        self._fit = self._encode_frame(frame)
        if np.mean(self._fit.absolute_errors > self._options.levels) < MAX_SPARSE_FRACTION:
            self._last_sparse_t = frame.t
        elif frame.t - self._last_sparse_t > NEW_ATOM_DELAY_S:
            least_recent_index = int(self._last_used_t.argmin())
            self._atoms[least_recent_index] = frame.planes
            self._last_used_t[least_recent_index] = frame.t
            self._fit = self._encode_frame(frame)
            self._training = _AtomTraining(least_recent_index, frame, self._options.frames)
        self._train_new_atom(frame)
        squared_residuals = compute_squared_norms(self._compute_residuals(frame, rows))
        scores: Plane = np.sqrt(squared_residuals) / self._options.levels
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        """Take one gradient step on the Huber loss, which limits the influence of large residuals."""
        max_residuals = (self._options.levels / np.maximum(1 - rates, 1e-3))[:, None]
        steps = rates[:, None] * np.clip(self._compute_residuals(frame, rows), -max_residuals, max_residuals)
        coefficients = self._fit.coefficients
        gains = coefficients / max(float(coefficients @ coefficients), MIN_SQUARED_COEFFICIENT_NORM)
        for index, gain in zip(self._fit.atom_indices, gains.tolist(), strict=True):
            self._atoms[index, rows] += gain * steps

    def _train_new_atom(self, frame: YuvFrame) -> None:
        training = self._training
        if training is None or frame.t - training.last_frame_t < TRAINING_INTERVAL_S:
            return
        coefficients = dict(zip(self._fit.atom_indices, self._fit.coefficients.tolist(), strict=True))
        coefficient = coefficients.get(training.atom_index, 0.0)
        if coefficient < MIN_TRAINING_COEFFICIENT:
            return
        atom = self._atoms[training.atom_index]
        training.add_estimate(frame.t, atom + self._compute_residuals(frame, slice(None)) / coefficient)
        if training.is_complete:
            atom[:] = training.compute_atom()
            self._training = None

    def _compute_residuals(self, frame: YuvFrame, rows: slice) -> Planes:
        terms = zip(self._fit.atom_indices, self._fit.coefficients, strict=True)
        background = sum(coefficient * self._atoms[index, rows] for index, coefficient in terms)
        residuals: Planes = frame.planes[rows] - background
        return residuals

    def _encode_frame(self, frame: YuvFrame) -> _Fit:
        """Select atoms by greedy pursuit under the L1 norm, and mark them as used."""
        target = frame.planes.ravel()[self._sample_indices]
        atoms = self._atoms.reshape(len(self._atoms), -1)[:, self._sample_indices]
        available_indices = np.flatnonzero(self._last_used_t > -math.inf).tolist()

        def add_best_atom(selected_indices: list[int]) -> _Fit:
            candidates = [index for index in available_indices if index not in selected_indices]
            fits = [_fit_l1(atoms, [*selected_indices, index], target) for index in candidates]
            return min(fits, key=lambda fit: fit.total_error)

        best_fit = add_best_atom([])
        while len(best_fit.atom_indices) < min(self._options.sparsity, len(available_indices)):
            extended_fit = add_best_atom(best_fit.atom_indices)
            if extended_fit.total_error > MAX_ERROR_RATIO * best_fit.total_error:
                break
            best_fit = extended_fit
        self._last_used_t[best_fit.atom_indices] = frame.t
        return best_fit


def _fit_l1(atoms: NDArray[Any], atom_indices: list[int], target: NDArray[Any]) -> _Fit:
    """Minimise the L1 error of the selected atoms, by iteratively reweighted least squares."""
    selected_atoms = atoms[atom_indices]
    absolute_errors = np.ones_like(target)
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        weighted_atoms = selected_atoms / np.maximum(absolute_errors, 1)
        normal_matrix = weighted_atoms @ selected_atoms.T + np.eye(len(selected_atoms))
        coefficients = np.linalg.solve(normal_matrix, weighted_atoms @ target).astype(np.float32)
        absolute_errors = np.abs(target - coefficients @ selected_atoms)
    return _Fit(atom_indices, coefficients, absolute_errors)


METHOD: Method[SparseDictionaryOptions, Detector] = create_background_method(
    name="sparse-dictionary",
    summary="Combines a few learned images, so it matches new mixtures of known lighting.",
    source="Zhao, Wang and Cham 2011; Porikli and Yilmaz, section 2.1.4",
    options_class=SparseDictionaryOptions,
    model_class=SparseDictionary,
    bytes_per_pixel=lambda options: 12 * options.atoms + 6 * options.frames + 24,
)
