"""The window classifiers and their training, on rendered scenes that the bundled models have not seen."""

from random import Random

import cv2
import numpy as np
import pytest

from tests.support.commands import run_transom
from tests.support.scripted_detector import select_crossings
from tests.support.video_helpers import FPS, SIZE, collect_events, render_walkers
from transom.algorithms.detection.sliding_window.catalog import get_classifier
from transom.algorithms.detection.sliding_window.window_detector import BUNDLED_MODEL_DIRECTORY
from transom.algorithms.detection.sliding_window.windows import FRAME_DIFFERENCE_PLANE, GREY_PLANE
from transom.tools.simulator import scripted
from transom.tools.simulator.objects import create_door_leaf
from transom.tools.simulator.world import Actor
from transom.training.classifiers.co_training import DEFAULT_LEARNERS, co_train
from transom.training.classifiers.rendering import render_examples

pytestmark = pytest.mark.slow

SEED = 0
SCENE_COUNT = 16
ALL_PLANES = range(3)


@pytest.fixture(scope="module")
def examples():
    first_scene_seed = 9000 + SEED * SCENE_COUNT
    return render_examples(range(first_scene_seed, first_scene_seed + SCENE_COUNT), SEED)


def load_bundled_model(name):
    return get_classifier(name).load_model(BUNDLED_MODEL_DIRECTORY / f"{name}.npz")


def compute_auc(name, model, examples):
    """Return the probability that a positive window scores above a negative one."""
    log_odds = get_classifier(name).compute_log_odds(model, examples.windows)
    return (log_odds[examples.is_person, None] > log_odds[~examples.is_person]).mean()


def compute_held_out_auc(name, examples, plane_indices, **fit_options):
    """Train on the first half of `examples`, and evaluate on the second."""
    middle = len(examples.windows) // 2
    windows, is_person = examples.select_subset(slice(middle))
    model = get_classifier(name).train(windows, is_person, plane_indices, SEED, **fit_options)
    return compute_auc(name, model, examples.select_subset(slice(middle, None)))


def add_noise(windows):
    return windows + np.random.default_rng(SEED).normal(0, 12, windows.shape).astype(np.float32)


def move_quadrants_apart(windows):
    source_indices = np.r_[3:12, [12] * 6, 12:21]
    return windows[..., source_indices, :][..., source_indices]


def randomise_appearance(windows):
    randomised = windows.copy()
    randomised[:, GREY_PLANE] = np.random.default_rng(SEED).uniform(0, 255, windows[:, GREY_PLANE].shape)
    randomised[:, FRAME_DIFFERENCE_PLANE] = randomised[:, GREY_PLANE]
    return randomised


@pytest.mark.parametrize("seed", range(3 * SEED, 3 * SEED + 3))
def test_hog_svm_rejects_door_leaf_that_blob_detector_counts(seed):
    scene = scripted([], seed, SIZE, duration_s=4.2)
    scene.world.actors.append(Actor(create_door_leaf(Random(seed)), [(0.5, 0, -3.2), (4.2, 0, 3)]))
    images = [capture.image for capture in scene.read_captures(FPS)]
    assert len(select_crossings(collect_events(images, detector="single-gaussian"))) == 1
    assert select_crossings(collect_events(images, detector="hog-svm")) == []


def test_haar_boost_improves_with_difference_planes(examples):
    auc = compute_held_out_auc("haar-boost", examples, ALL_PLANES)
    assert auc > 0.85
    assert auc > compute_held_out_auc("haar-boost", examples, [GREY_PLANE]) + 0.03


def test_hog_cascade_separates_people_from_other_windows(examples):
    assert compute_auc("hog-cascade", load_bundled_model("hog-cascade"), examples) > 0.85


def test_hog_cascade_skips_30_percent_of_stages_for_negative_windows(examples):
    model = load_bundled_model("hog-cascade")
    negatives = examples.windows[~examples.is_person][::4]
    truncated_models = [
        model | {"floors": model["floors"][:count]} for count in range(len(model["floors"]) + 1)
    ]
    classifier = get_classifier("hog-cascade")
    log_odds = [classifier.compute_log_odds(truncated, negatives) for truncated in truncated_models]
    # A stage changes the scores of only those windows that reach it.
    is_evaluated = np.diff(log_odds, axis=0) != 0
    assert is_evaluated[0].all()
    assert is_evaluated.mean() < 0.7


@pytest.mark.parametrize(
    ("name", "distort_windows"),
    [
        ("covariance-boost", add_noise),
        ("parts", move_quadrants_apart),
        ("silhouette-match", randomise_appearance),
    ],
)
def test_classifier_outperforms_hog_svm_under_its_target_distortion(examples, name, distort_windows):
    distorted = examples._replace(windows=distort_windows(examples.windows))
    auc = compute_auc(name, load_bundled_model(name), distorted)
    assert auc > 0.8
    assert auc > compute_auc("hog-svm", load_bundled_model("hog-svm"), distorted) + 0.02


@pytest.mark.parametrize(
    "fit_options",
    [
        {"features": "haar", "kernel": "polynomial"},
        {"features": "texture"},
        {"kernel": "gaussian", "components": 40},
    ],
)
def test_svm_trains_with_other_features_and_kernels(examples, fit_options):
    assert compute_held_out_auc("hog-svm", examples, ALL_PLANES, **fit_options) > 0.8


def test_co_training_improves_on_initial_models(examples):
    labelled = examples.select_subset(slice(100))

    def compute_total_auc(round_count):
        models = co_train(DEFAULT_LEARNERS, labelled, examples.windows[100:], SEED, round_count)
        pairs = zip(DEFAULT_LEARNERS, models, strict=True)
        return sum(compute_auc(learner.classifier.name, model, examples) for learner, model in pairs)

    assert compute_total_auc(round_count=3) > compute_total_auc(round_count=0) + 0.02


def test_calibration_separates_class_medians_with_100_examples(examples):
    indices = np.r_[np.flatnonzero(examples.is_person)[:40], np.flatnonzero(~examples.is_person)[:60]]
    windows, is_person = examples.select_subset(indices)
    classifier = get_classifier("hog-svm")
    log_odds = classifier.compute_log_odds(
        classifier.train(windows, is_person, [GREY_PLANE], SEED), examples.windows
    )
    assert np.median(log_odds[examples.is_person]) > 0 > np.median(log_odds[~examples.is_person])


def test_train_command_writes_usable_model_from_crops(tmp_path, examples):
    people_directory = tmp_path / "people"
    others_directory = tmp_path / "others"
    people_directory.mkdir()
    others_directory.mkdir()
    (people_directory / "notes.txt").write_text("not an image")
    for index, window in enumerate(examples.windows[:200]):
        directory = people_directory if examples.is_person[index] else others_directory
        cv2.imwrite(str(directory / f"{index}.PNG"), window[GREY_PLANE].astype(np.uint8))
    model_path = tmp_path / "own.npz"

    result = run_transom(
        "train", "hog-svm", model_path, "--people", people_directory, "--others", others_directory
    )

    assert result.returncode == 0, result.stderr
    detector = {"method": "hog-svm", "model": str(model_path)}
    assert collect_events(render_walkers(duration_s=2), detector=detector) == []


def test_train_command_does_not_overwrite_file_without_npz_suffix(tmp_path):
    recording_path = tmp_path / "door.mkv"
    recording_path.write_text("recording")
    assert "ending in .npz" in run_transom("train", "hog-svm", recording_path).stderr
    assert recording_path.read_text() == "recording"
