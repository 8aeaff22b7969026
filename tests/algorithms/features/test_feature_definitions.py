"""Each feature against its mathematical definition."""

import cv2
import numpy as np
import pytest

from transom.algorithms.features import covariance
from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.features.flow import warp_by_flow
from transom.algorithms.features.haar import HaarBank
from transom.algorithms.features.hog import compute_cell_histograms
from transom.algorithms.features.integral import compute_integral_images
from transom.algorithms.features.shape import (
    compute_medial_axis,
    compute_shape_contexts,
    create_closed_spline_basis,
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def drifting_samples(rng):
    return rng.normal(size=(14, 30)) + np.arange(14)[:, None]


@pytest.fixture
def covariance_pair(rng):
    return covariance.compute_covariances(rng.normal(size=(2, 4, 12)))


def fit_incrementally(samples):
    eigenspace = Eigenspace.from_samples(samples[:1], max_components=30)
    for batch in np.split(samples[1:], [4, 9]):
        eigenspace = eigenspace.add_samples(batch, max_components=30)
    return eigenspace


def assert_matches_sample_statistics(eigenspace, samples):
    model_covariance = (eigenspace.basis.T * eigenspace.variances) @ eigenspace.basis
    assert np.allclose(eigenspace.mean, samples.mean(axis=0))
    assert np.allclose(model_covariance, np.cov(samples.T, bias=True), atol=1e-6)


def compute_forstner_distance(first, second):
    generalised_eigenvalues = np.linalg.eigvals(np.linalg.solve(first, second))
    return np.linalg.norm(np.log(generalised_eigenvalues))


def test_add_samples_equals_batch_pca(drifting_samples):
    assert_matches_sample_statistics(fit_incrementally(drifting_samples), drifting_samples)


def test_remove_samples_equals_batch_pca_of_remaining_samples(drifting_samples):
    eigenspace = fit_incrementally(drifting_samples).remove_samples(drifting_samples[10:])
    assert_matches_sample_statistics(eigenspace, drifting_samples[:10])


def test_warp_by_flow_copies_pixels_when_flow_is_integer(rng):
    image = rng.integers(0, 256, (20, 30, 3), np.uint8)
    warped = warp_by_flow(image, np.full((20, 30, 2), 2, np.float32))
    assert np.array_equal(warped[:-2, :-2], image[2:, 2:])


@pytest.mark.slow
@pytest.mark.parametrize(
    "create_bank",
    [
        lambda rng: HaarBank.create_random_rectangles(20, (12, 10), rng),
        lambda rng: HaarBank.create_random_patterns(20, 3, (12, 10), rng),
    ],
    ids=["rectangles", "patterns"],
)
def test_haar_response_is_weighted_sum_of_rectangle_means(rng, create_bank):
    images = rng.uniform(0, 255, (2, 3, 20, 20))
    bank = create_bank(rng)
    responses = bank.compute_responses(compute_integral_images(images), origins=np.array([[1, 5, 3]]))
    window = images[1, :, 5:, 3:]
    for index, response in enumerate(responses[:, 0]):
        plane = window[bank.plane_indices[index]]
        means = [plane[top:bottom, left:right].mean() for left, top, right, bottom in bank.rectangles[index]]
        assert response == pytest.approx(bank.weights[index] @ means, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("bin_index", [1, 4, 7])
def test_cell_histogram_puts_linear_ramp_in_bin_of_its_orientation(bin_index):
    angle = np.radians(20 * bin_index)
    rows, columns = np.indices((12, 12), np.float32)
    ramp = np.float32(5 * (np.cos(angle) * columns + np.sin(angle) * rows))
    centre_histogram = compute_cell_histograms(ramp[None, None])[0, 0, :, 1, 1]
    assert centre_histogram[bin_index] == pytest.approx(5, rel=0.05)


def test_covariance_distance_is_norm_of_log_generalised_eigenvalues(covariance_pair):
    first, second = covariance_pair
    distance = covariance.compute_covariance_distances(covariance.compute_whitening_matrix(first), second)
    assert distance == pytest.approx(compute_forstner_distance(first, second))


def test_tangent_vector_norm_equals_covariance_distance(covariance_pair):
    first, second = covariance_pair
    vector = covariance.map_to_tangent_space(covariance.compute_whitening_matrix(first), second)
    assert np.linalg.norm(vector) == pytest.approx(compute_forstner_distance(first, second))


def test_intrinsic_mean_is_halfway_between_two_covariances(covariance_pair):
    mean = covariance.compute_intrinsic_mean(covariance_pair, np.ones(2))
    whitening = covariance.compute_whitening_matrix(mean)
    distances = covariance.compute_covariance_distances(whitening, covariance_pair)
    assert distances == pytest.approx([compute_forstner_distance(*covariance_pair) / 2] * 2, rel=0.01)


@pytest.mark.parametrize("y", [9, 10, 11])
def test_medial_axis_of_bar_is_its_centre_line(y):
    bar = cv2.line(np.zeros((21, 40), np.uint8), (8, y), (32, y), color=1, thickness=8)
    centres, radii = compute_medial_axis(bar)
    assert centres[0, 1] == y
    assert radii[0] == pytest.approx(5, abs=0.6)


@pytest.mark.parametrize("control_count", [6, 7, 8])
def test_closed_spline_basis_is_partition_of_unity(control_count):
    assert create_closed_spline_basis(control_count, 20).sum(axis=1) == pytest.approx(1)


def test_shape_context_puts_distant_point_near_x_axis_in_first_sector_of_outer_ring():
    (histogram,) = compute_shape_contexts(np.array([[9.0, 1.0]]), np.zeros((1, 2)), outer_radius=10)
    assert histogram.reshape(3, 8)[2, 0] == 1
