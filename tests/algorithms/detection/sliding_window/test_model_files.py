"""The .npz model format. Users keep models that they trained, so its keys must not change."""

import numpy as np
import pytest

from tests.support.commands import run_transom, write_config
from transom.algorithms.detection.sliding_window.catalog import get_classifier, list_classifier_names
from transom.algorithms.detection.sliding_window.window_detector import BUNDLED_MODEL_DIRECTORY
from transom.algorithms.registry import InvalidOptionError

COMMON_KEYS = {"method", "format", "planes", "size", "odds"}
RELEASED_KEYS = {
    "covariance-boost": {"regions", "whitenings", "lines", "floors"},
    "haar-boost": {"haar_planes", "haar_rectangles", "haar_weights", "thresholds", "votes", "floors"},
    "hog-cascade": {"regions", "lines", "floors"},
    "hog-svm": {"features", "kernel", "weights"},
    "parts": {"filters", "joint"},
    "silhouette-match": {"templates", "joint"},
}
PARTS_MODEL_PATH = BUNDLED_MODEL_DIRECTORY / "parts.npz"


def train_and_save_model(name, path, **fit_options):
    """Train on noisy 24x16 windows, in which the positive ones contain a bright square."""
    is_person = np.arange(96) % 3 == 0
    windows = np.random.default_rng(0).uniform(0, 60, (96, 1, 16, 24)).astype(np.float32)
    windows[is_person, :, 4:12, 8:16] += 180
    classifier = get_classifier(name)
    with path.open("wb") as file:
        classifier.save_model(classifier.train(windows, is_person, [0], seed=0, **fit_options), file)


def read_arrays(path):
    with np.load(path) as arrays:
        return dict(arrays)


def test_catalog_lists_released_classifiers():
    assert set(RELEASED_KEYS) <= set(list_classifier_names())


def test_get_classifier_rejects_detector_without_classifier():
    with pytest.raises(
        LookupError, match="unknown classifier 'centre-net'; expected one of covariance-boost"
    ):
        get_classifier("centre-net")


@pytest.mark.parametrize("name", RELEASED_KEYS)
def test_load_model_returns_every_array_of_bundled_model(name):
    model = get_classifier(name).load_model(BUNDLED_MODEL_DIRECTORY / f"{name}.npz")
    assert set(model) == RELEASED_KEYS[name] | {"planes", "size", "odds"}


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED_KEYS)
def test_save_model_writes_released_format(tmp_path, name):
    train_and_save_model(name, tmp_path / "model.npz")
    arrays = read_arrays(tmp_path / "model.npz")
    assert set(arrays) == COMMON_KEYS | RELEASED_KEYS[name]
    assert arrays["method"] == name
    assert arrays["format"] == 1
    assert arrays["size"].tolist() == [24, 16]


@pytest.mark.slow
def test_save_model_writes_released_keys_for_svm_with_kernel_and_pca(tmp_path):
    train_and_save_model("hog-svm", tmp_path / "model.npz", kernel="gaussian", components=5)
    expected_keys = COMMON_KEYS | RELEASED_KEYS["hog-svm"] | {"mean", "basis", "supports", "gamma"}
    assert set(read_arrays(tmp_path / "model.npz")) == expected_keys


@pytest.mark.parametrize("key", sorted(COMMON_KEYS | RELEASED_KEYS["parts"]))
def test_load_model_names_missing_array(tmp_path, key):
    arrays = read_arrays(PARTS_MODEL_PATH)
    del arrays[key]
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(InvalidOptionError, match=f"arrays are missing: {key}"):
        get_classifier("parts").load_model(tmp_path / "model.npz")


def test_load_model_rejects_other_format_version(tmp_path):
    np.savez(tmp_path / "model.npz", **read_arrays(PARTS_MODEL_PATH) | {"format": 2})
    with pytest.raises(InvalidOptionError, match="format version is 2, expected 1"):
        get_classifier("parts").load_model(tmp_path / "model.npz")


@pytest.mark.slow
def test_load_model_never_returns_altered_arrays_from_corrupt_file(tmp_path):
    classifier = get_classifier("parts")
    expected_model = classifier.load_model(PARTS_MODEL_PATH)
    content = PARTS_MODEL_PATH.read_bytes()
    path = tmp_path / "model.npz"
    rejected_count = 0
    for offset in [*range(700), *range(len(content) - 700, len(content))]:
        corrupt_content = bytearray(content)
        corrupt_content[offset] ^= 0x55
        path.write_bytes(corrupt_content)
        try:
            model = classifier.load_model(path)
        except InvalidOptionError:
            rejected_count += 1
        else:  # Some bytes, such as timestamps, do not affect the arrays.
            np.testing.assert_equal(model, expected_model)
    assert rejected_count > 900


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_path", "message"),
    [(BUNDLED_MODEL_DIRECTORY / "hog-svm.npz", "it is for hog-svm"), ("site.yaml", "is not a model")],
    ids=["other_classifier", "not_an_archive"],
)
def test_check_command_reports_invalid_model(tmp_path, model_path, message):
    config_path = write_config(tmp_path, detector={"method": "parts", "model": str(model_path)})
    result = run_transom("check", "--config", config_path)
    assert result.returncode == 2
    assert "site.yaml:1: detector.model" in result.stderr
    assert message in result.stderr
