"""Batch and incremental principal component analysis, for few samples of many dimensions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DEFAULT_MIN_VARIANCE = 1e-6
MIN_RELATIVE_EIGENVALUE = 1e-5
"""Relative to the largest eigenvalue. Smaller components are rounding errors."""


class Eigenspace(NamedTuple):
    """An immutable PCA model. Samples and vectors are (n, dimensions) arrays."""

    mean: NDArray[Any]
    """(dimensions,)."""
    basis: NDArray[Any]
    """(components, dimensions): orthonormal rows, in order of decreasing variance."""
    variances: NDArray[Any]
    """(components,)."""
    sample_weight: float
    """The effective number of samples, after forgetting."""

    @classmethod
    def from_samples(
        cls, samples: NDArray[Any], max_components: int, min_variance: float = DEFAULT_MIN_VARIANCE
    ) -> "Eigenspace":
        """Fit the model, without components whose variance is at most `min_variance`."""
        mean = samples.mean(axis=0)
        return cls._from_scatter_factor(samples - mean, mean, len(samples), max_components, min_variance)

    @classmethod
    def _from_scatter_factor(
        cls,
        factor: NDArray[Any],
        mean: NDArray[Any],
        sample_weight: float,
        max_components: int,
        min_variance: float = DEFAULT_MIN_VARIANCE,
    ) -> "Eigenspace":
        """Decompose the scatter matrix `factor.T @ factor` through the smaller Gram matrix."""
        eigenvalues, eigenvectors = np.linalg.eigh(factor @ factor.T)
        min_eigenvalue = max(min_variance * sample_weight, MIN_RELATIVE_EIGENVALUE * eigenvalues[-1])
        retained = np.flatnonzero(eigenvalues > min_eigenvalue)[::-1][:max_components]
        basis = (eigenvectors[:, retained] / np.sqrt(eigenvalues[retained])).T @ factor
        return cls(mean, basis, eigenvalues[retained] / sample_weight, sample_weight)

    def add_samples(
        self, samples: NDArray[Any], max_components: int, forgetting_factor: float = 1.0
    ) -> "Eigenspace":
        """Return a model that includes `samples` (Ross, Lim, Lin and Yang 2008).

        `forgetting_factor`, from 0 to 1, multiplies the weight of all previous samples.
        """
        previous_weight = forgetting_factor * self.sample_weight
        added_weight = len(samples)
        total_weight = previous_weight + added_weight
        mean_shift = samples.mean(axis=0) - self.mean
        previous_factor = self.basis * np.sqrt(self.variances * previous_weight)[:, None]
        mean_correction = mean_shift * (previous_weight * added_weight / total_weight) ** 0.5
        factor = np.vstack([previous_factor, samples - self.mean - mean_shift, mean_correction])
        mean = self.mean + mean_shift * (added_weight / total_weight)
        return self._from_scatter_factor(factor, mean, total_weight, max_components)

    def remove_samples(self, samples: NDArray[Any]) -> "Eigenspace":
        """Return a model without `samples`, which must have been added before."""
        removed_weight = len(samples)
        remaining_weight = self.sample_weight - removed_weight
        mean_shift = samples.mean(axis=0) - self.mean
        mean_correction = mean_shift * (self.sample_weight * removed_weight / remaining_weight) ** 0.5
        removed_factor = np.vstack([samples - self.mean - mean_shift, mean_correction]) @ self.basis.T
        scatter = np.diag(self.variances * self.sample_weight) - removed_factor.T @ removed_factor
        eigenvalues, eigenvectors = np.linalg.eigh(scatter)
        retained = np.flatnonzero(eigenvalues > DEFAULT_MIN_VARIANCE * remaining_weight)[::-1]
        return Eigenspace(
            mean=self.mean - mean_shift * (removed_weight / remaining_weight),
            basis=eigenvectors[:, retained].T @ self.basis,
            variances=eigenvalues[retained] / remaining_weight,
            sample_weight=remaining_weight,
        )

    def compute_reconstruction_errors(self, vectors: NDArray[Any], noise_variance: float) -> NDArray[Any]:
        """Return the (n,) mean squared errors of `vectors`, as in probabilistic PCA.

        A component explains a vector only to the extent that its variance exceeds the noise.
        `noise_variance` is per dimension.
        """
        dimension_count = len(self.mean)
        centred = vectors - self.mean
        shrinkage = self.variances / (self.variances + noise_variance * dimension_count)
        explained = np.square(centred @ self.basis.T) @ shrinkage
        errors: NDArray[Any] = (np.einsum("ij,ij->i", centred, centred) - explained) / dimension_count
        return errors

    def project(self, vectors: NDArray[Any]) -> NDArray[Any]:
        """Return the (n, components) coordinates of `vectors` in the basis."""
        coordinates: NDArray[Any] = (vectors - self.mean) @ self.basis.T
        return coordinates

    def reconstruct(self, vectors: NDArray[Any]) -> NDArray[Any]:
        """Return the points of the subspace that are nearest to `vectors`."""
        reconstructions: NDArray[Any] = self.mean + self.project(vectors) @ self.basis
        return reconstructions
