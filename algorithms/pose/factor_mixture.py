"""A globally coordinated mixture of factor analysers (Verbeek 2006): all share one latent space."""

import warnings
from typing import NamedTuple

import numpy as np

from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.tracking.filters.sampling import compute_softmax
from transom.algorithms.types import FloatArray

MAX_COMPONENTS = 24
SAMPLES_PER_INITIAL_COMPONENT = 10
MIN_COMPONENT_WEIGHT = 3.0
"""A component whose responsibilities sum to no more than this is removed."""
ISOMAP_NEIGHBOUR_COUNT = 12
TRAINING_ITERATION_COUNT = 15
ENCODING_ITERATION_COUNT = 3
INITIAL_ENCODING_PRECISION = 10
MIN_NOISE_VARIANCE = 1e-3
MIN_LATENT_VARIANCE = 1e-2


class LatentPosterior(NamedTuple):
    """A Gaussian over the latent coordinates of each pose, and the pose's component probabilities."""

    means: FloatArray
    covariances: FloatArray
    responsibilities: FloatArray


class FactorMixture(NamedTuple):
    """The first axis of every field is the component. Latents are (n, dimensions), and poses (n, values)."""

    log_weights: FloatArray
    latent_means: FloatArray
    latent_covariances: FloatArray
    pose_means: FloatArray
    loadings: FloatArray
    noise_variances: FloatArray

    def compute_log_densities(self, latents: FloatArray) -> FloatArray:
        """Return the log prior density of each of `latents`, up to a constant."""
        log_densities: FloatArray = np.logaddexp.reduce(self._compute_log_joint(latents), axis=1)
        return log_densities

    def decode_latents(self, latents: FloatArray) -> FloatArray:
        """Return the expected pose at each of `latents`."""
        responsibilities = compute_softmax(self._compute_log_joint(latents))
        poses: FloatArray = np.einsum("nk,nkp->np", responsibilities, self._predict_poses(latents))
        return poses

    def encode_poses(self, poses: FloatArray) -> FloatArray:
        """Return the latent coordinates of each of `poses`."""
        squared_distances = np.square(poses[:, None] - self.pose_means).sum(axis=2)
        responsibilities = compute_softmax(-INITIAL_ENCODING_PRECISION * squared_distances)
        for _ in range(ENCODING_ITERATION_COUNT):
            posterior = self.infer_posterior(poses, responsibilities)
            responsibilities = posterior.responsibilities
        return posterior.means

    def infer_posterior(self, poses: FloatArray, responsibilities: FloatArray) -> LatentPosterior:
        """Run one variational E step from the (n, components) `responsibilities`."""
        scaled_loadings = self.loadings / self.noise_variances[..., None]
        precisions = np.linalg.inv(self.latent_covariances) + scaled_loadings.swapaxes(1, 2) @ self.loadings
        prior_terms = np.einsum("kij,kj->ki", precisions, self.latent_means)
        data_terms = np.einsum("kpi,nkp->nki", scaled_loadings, poses[:, None] - self.pose_means)
        information_vectors = np.einsum("nk,nki->ni", responsibilities, prior_terms + data_terms)
        covariances = np.linalg.inv(np.tensordot(responsibilities, precisions, 1)).astype(np.float64)
        means = np.einsum("nij,nj->ni", covariances, information_vectors)
        squared_errors = np.square(poses[:, None] - self._predict_poses(means))
        error_terms = (squared_errors / self.noise_variances + np.log(self.noise_variances)).sum(axis=2)
        trace_terms = np.einsum("nij,kij->nk", covariances, precisions)
        log_joint = self._compute_log_joint(means) - (error_terms + trace_terms) / 2
        return LatentPosterior(means, covariances, compute_softmax(log_joint))

    def _compute_log_joint(self, latents: FloatArray) -> FloatArray:
        """Return the (n, components) log probabilities of each latent and component, up to a constant."""
        offsets = latents[:, None] - self.latent_means
        scaled_offsets = np.einsum("kij,nkj->nki", np.linalg.inv(self.latent_covariances), offsets)
        _, log_determinants = np.linalg.slogdet(self.latent_covariances)
        log_joint: FloatArray = (
            self.log_weights - ((scaled_offsets * offsets).sum(axis=2) + log_determinants) / 2
        )
        return log_joint

    def _predict_poses(self, latents: FloatArray) -> FloatArray:
        """Return each component's pose at each of `latents`, as (n, components, values)."""
        offsets = (latents - self.latent_means[:, None]) @ self.loadings.swapaxes(1, 2)
        poses: FloatArray = offsets.swapaxes(0, 1) + self.pose_means
        return poses


def train_mixture(poses: FloatArray, dimension_count: int, seed: int) -> FactorMixture:
    """Fit a mixture with `dimension_count` latent dimensions by variational EM. Requires scikit-learn."""
    posterior = _create_initial_posterior(poses, dimension_count, seed)
    for _ in range(TRAINING_ITERATION_COUNT):
        is_used = posterior.responsibilities.sum(axis=0) > MIN_COMPONENT_WEIGHT
        responsibilities = posterior.responsibilities[:, is_used] + 1e-12
        responsibilities /= responsibilities.sum(axis=1, keepdims=True)
        components = [_fit_component(poses, posterior, column) for column in responsibilities.T]
        mixture = FactorMixture(*(np.array(values) for values in zip(*components, strict=True)))
        posterior = mixture.infer_posterior(poses, responsibilities)
    return mixture


def _create_initial_posterior(poses: FloatArray, dimension_count: int, seed: int) -> LatentPosterior:
    """Isomap gives the latents. A variational Gaussian mixture gives the responsibilities."""
    from sklearn.manifold import Isomap
    from sklearn.mixture import BayesianGaussianMixture

    projections = Eigenspace.from_samples(poses, 2 * dimension_count).project(poses)
    isomap = Isomap(n_neighbors=ISOMAP_NEIGHBOUR_COUNT, n_components=dimension_count, eigen_solver="dense")
    gaussian_mixture = BayesianGaussianMixture(
        n_components=min(MAX_COMPONENTS, len(poses) // SAMPLES_PER_INITIAL_COMPONENT),
        covariance_prior=0.1 * np.cov(projections.T) + MIN_NOISE_VARIANCE * np.eye(projections.shape[1]),
        random_state=seed,
    )
    with warnings.catch_warnings():
        # Dissimilar motions give a disconnected neighbour graph. Isomap warns, and then connects it.
        warnings.simplefilter("ignore")
        latents = isomap.fit_transform(poses)
        responsibilities = gaussian_mixture.fit(projections).predict_proba(projections)
    return LatentPosterior(
        latents, np.zeros((len(poses), dimension_count, dimension_count)), responsibilities
    )


def _fit_component(
    poses: FloatArray, posterior: LatentPosterior, responsibilities: FloatArray
) -> FactorMixture:
    """Run the M step for one component. The result's fields have no component axis."""
    weights = responsibilities / responsibilities.sum()
    latent_mean = weights @ posterior.means
    pose_mean = weights @ poses
    mean_covariance = np.tensordot(weights, posterior.covariances, 1)
    latent_offsets = posterior.means - latent_mean
    pose_offsets = poses - pose_mean
    weighted_offsets = latent_offsets.T * weights
    regularisation = MIN_LATENT_VARIANCE * np.eye(len(latent_mean))
    latent_covariance = weighted_offsets @ latent_offsets + mean_covariance + regularisation
    loadings = np.linalg.solve(latent_covariance, weighted_offsets @ pose_offsets).T
    residual_variances = weights @ np.square(pose_offsets - latent_offsets @ loadings.T)
    posterior_variances = ((loadings @ mean_covariance) * loadings).sum(axis=1)
    return FactorMixture(
        log_weights=np.log(responsibilities.mean()),
        latent_means=latent_mean,
        latent_covariances=latent_covariance,
        pose_means=pose_mean,
        loadings=loadings,
        noise_variances=residual_variances + posterior_variances + MIN_NOISE_VARIANCE,
    )
