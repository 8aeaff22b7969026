"""An appearance manifold: a few linear subspaces, and the probabilities of transitions between them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.types import FloatArray

BATCH_SIZE = 4
PRIOR_SELF_TRANSITION_COUNT = 4.0
FORGETTING_FACTOR = 0.95
NOISE_VARIANCE_FRACTION = 1 / 8
"""As a fraction of `error_scale`."""
NEW_SUBSPACE_ERROR_RATIO = 3
"""A batch whose error exceeds this multiple of `error_scale` in every subspace starts a new subspace."""


class _AddedBatch(NamedTuple):
    subspace_index: int
    samples: NDArray[Any]
    error: float
    """Mean reconstruction error before the batch was added."""


class AppearanceManifold:
    """Learns the appearances of one person online. Distances are mean squared errors."""

    def __init__(
        self, first_sample: NDArray[Any], max_subspaces: int, max_components: int, error_scale: float
    ) -> None:
        """Start with one subspace. `error_scale` is the mean squared error of a good match."""
        self.subspaces = [Eigenspace.from_samples(first_sample[None], max_components)]
        self.subspace_probabilities = np.ones(1)
        """The probability that the latest sample belongs to each subspace."""
        self._max_subspaces = max_subspaces
        self._max_components = max_components
        self._error_scale = error_scale
        self._transition_counts = 1 + PRIOR_SELF_TRANSITION_COUNT * np.eye(max_subspaces)
        self._pending_samples: list[NDArray[Any]] = []
        self._previous_batch: _AddedBatch | None = None

    def compute_distances(
        self, samples: NDArray[Any], previous_probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (n,) expected distances of `samples`, and their (n, subspaces) posterior probabilities.

        `previous_probabilities` are the subspace probabilities of the preceding sample.
        """
        counts = self._transition_counts[: len(previous_probabilities), : len(self.subspaces)]
        priors = previous_probabilities @ (counts / counts.sum(axis=1, keepdims=True))
        errors = np.column_stack(self._compute_errors(samples))
        posteriors = priors * np.exp((errors.min(axis=1, keepdims=True) - errors) / self._error_scale)
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        return (posteriors * errors).sum(axis=1), posteriors

    def add_sample(self, sample: NDArray[Any]) -> None:
        """Update the probabilities and transitions now, and the subspaces once a batch is complete."""
        previous_probabilities = self.subspace_probabilities
        _, posteriors = self.compute_distances(sample[None], previous_probabilities)
        self.subspace_probabilities = posteriors[0]
        transitions = np.outer(previous_probabilities, self.subspace_probabilities)
        self._transition_counts[: transitions.shape[0], : transitions.shape[1]] += transitions
        self._pending_samples.append(sample)
        if len(self._pending_samples) == BATCH_SIZE or self.subspaces[0].sample_weight < BATCH_SIZE:
            self._add_batch(np.array(self._pending_samples))
            self._pending_samples.clear()

    def _compute_errors(self, samples: NDArray[Any]) -> list[NDArray[Any]]:
        noise_variance = NOISE_VARIANCE_FRACTION * self._error_scale
        return [
            subspace.compute_reconstruction_errors(samples, noise_variance) for subspace in self.subspaces
        ]

    def _add_batch(self, samples: NDArray[Any]) -> None:
        mean_errors = [float(errors.mean()) for errors in self._compute_errors(samples)]
        index = int(np.argmin(mean_errors))
        error = mean_errors[index]
        self._remove_previous_batch_if_outlier(error)
        is_novel = error > NEW_SUBSPACE_ERROR_RATIO * self._error_scale and len(samples) == BATCH_SIZE
        if is_novel and len(self.subspaces) < self._max_subspaces:
            self.subspaces.append(Eigenspace.from_samples(samples, self._max_components))
            self._previous_batch = None
            return
        # The first subspace is the long-term model, so it does not forget.
        forgetting_factor = 1.0 if index == 0 else FORGETTING_FACTOR
        subspace = self.subspaces[index]
        self.subspaces[index] = subspace.add_samples(samples, self._max_components, forgetting_factor)
        self._previous_batch = _AddedBatch(index, samples, error)

    def _remove_previous_batch_if_outlier(self, current_error: float) -> None:
        """Remove a batch that fitted much worse than its successor, because it was a brief occlusion."""
        batch = self._previous_batch
        if batch is None or batch.error <= 2 * current_error + self._error_scale:
            return
        subspace = self.subspaces[batch.subspace_index]
        if subspace.sample_weight > 2 * len(batch.samples):
            self.subspaces[batch.subspace_index] = subspace.remove_samples(batch.samples)
