"""The maximum a posteriori position of each group of observations, which have one chest height in common."""

import numpy as np

from transom.algorithms.multicamera.observations import (
    CHEST_HEIGHT_STD_M,
    CHEST_NOISE_STD_M,
    Observations,
    expand_ranges,
)
from transom.algorithms.types import FloatArray, IndexArray


class Triangulation:
    """Weighted least squares. The state of a group is x, y and the chest's height above `CHEST_HEIGHT_M`.

    Attributes:
        positions: (groups, 2), in metres.
        velocities: (groups, 2), in metres per second.
        variances: (groups,) trace of the position covariance, in square metres.
    """

    def __init__(self, observations: Observations, group_indices: IndexArray, error_m: float) -> None:
        self._observations = observations
        self._group_indices = group_indices
        slopes = observations.ray_slopes
        # The inverse of error_m^2 I + CHEST_NOISE_STD_M^2 slope slope^T, by the Sherman-Morrison formula.
        factors = CHEST_NOISE_STD_M**2 / (error_m**2 + CHEST_NOISE_STD_M**2 * (slopes**2).sum(axis=1))
        self._precisions = (
            np.eye(2) - factors[:, None, None] * slopes[:, :, None] * slopes[:, None]
        ) / error_m**2
        identities = np.broadcast_to(np.eye(2), self._precisions.shape)
        self._jacobians = np.concatenate([identities, slopes[:, :, None]], axis=2)
        self._weighted_jacobians = self._jacobians.transpose(0, 2, 1) @ self._precisions
        information = np.zeros((int(group_indices.max()) + 1, 3, 3))
        information[:, 2, 2] = CHEST_HEIGHT_STD_M**-2
        np.add.at(information, group_indices, self._weighted_jacobians @ self._jacobians)
        self._covariances = np.linalg.inv(information)
        self._states = self._solve_states(observations.positions)
        self.positions: FloatArray = self._states[:, :2, 0]
        self.velocities: FloatArray = self._solve_states(observations.velocities)[:, :2, 0]
        self.variances: FloatArray = self._covariances[:, 0, 0] + self._covariances[:, 1, 1]

    def build_time_shift_equations(self, camera_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the normal equations for the seconds by which each camera's positions lead the fused ones.

        The group states are eliminated with the Schur complement.

        Returns:
            The (cameras, cameras) normal matrix, and the (cameras,) right-hand side.
        """
        groups = self._group_indices
        cameras = self._observations.camera_indices
        velocities = self.velocities[groups, :, None]
        residuals = self._observations.positions[:, :, None] - self._jacobians @ self._states[groups]
        weighted_velocities = self._precisions @ velocities
        cross_terms = self._weighted_jacobians @ velocities
        diagonal = np.bincount(cameras, (weighted_velocities * velocities).sum(axis=(1, 2)), camera_count)
        first, second = _pair_group_members(groups)
        weighted_terms = self._covariances[groups] @ cross_terms
        products = (cross_terms[first] * weighted_terms[second]).sum(axis=(1, 2))
        eliminated = np.zeros((camera_count, camera_count))
        np.add.at(eliminated, (cameras[first], cameras[second]), products)
        right_hand_side = np.bincount(
            cameras, (weighted_velocities * residuals).sum(axis=(1, 2)), camera_count
        )
        return np.diag(diagonal) - eliminated, np.asarray(right_hand_side, dtype=np.float64)

    def _solve_states(self, measurements: FloatArray) -> FloatArray:
        """Return the (groups, 3, 1) states that fit (observations, 2) `measurements`."""
        information_vectors = np.zeros((len(self._covariances), 3, 1))
        np.add.at(
            information_vectors, self._group_indices, self._weighted_jacobians @ measurements[:, :, None]
        )
        states: FloatArray = self._covariances @ information_vectors
        return states


def _pair_group_members(group_indices: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return every ordered pair of observations of one group, including each observation with itself."""
    order = np.argsort(group_indices, kind="stable")
    sorted_groups = group_indices[order]
    first, ranks = expand_ranges(
        np.searchsorted(sorted_groups, group_indices), np.searchsorted(sorted_groups, group_indices, "right")
    )
    return first, order[ranks]
