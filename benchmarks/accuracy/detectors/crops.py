"""Recall of the window classifiers on the INRIA crops. The models are trained for this measurement only."""

import re
import zlib
from pathlib import Path

import cv2
import numpy as np

from transom.algorithms.detection.sliding_window.catalog import get_classifier, list_classifier_names
from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.windows import GREY_PLANE
from transom.algorithms.geometry.affine import Size
from transom.algorithms.types import Image
from transom.benchmarks.tables import format_table
from transom.training.classifiers.co_training import APPEARANCE_LEARNER, MOTION_LEARNER, Learner, co_train
from transom.training.classifiers.crops import convert_crops_to_windows
from transom.training.classifiers.examples import Examples

CROP_SIZE = (64, 128)
HALF_CROP_SIZE = (32, 64)
TEST_SPLIT_MODULUS = 3
"""One source image in this many belongs to the test set."""
FALSE_POSITIVE_RATE = 0.01
CO_TRAINING_LABEL_COUNT = 120
FIT_OPTIONS = {"covariance-boost": {"stage_count": 60}}
SEED = 0


def create_inria_table(data_directory: Path) -> str:
    directory = data_directory / "benchmarks/pedestrian/INRIA-crops"
    rows = _measure_classifiers(*load_split(directory, CROP_SIZE))
    rows += _measure_co_training(*load_split(directory, HALF_CROP_SIZE))
    return format_table(["Classifier", "Labelled crops", "Recall at 1% false positives"], rows)


def load_split(directory: Path, window_size: Size) -> tuple[Examples, Examples]:
    """Return the shuffled training and test sets. All crops of one source image are in the same set."""
    positive_names, positive_crops = _read_crop_sheet(directory / "pos.jpg")
    negative_names, negative_crops = _read_crop_sheet(directory / "neg.jpg")
    windows = convert_crops_to_windows([*positive_crops, *negative_crops], window_size)
    examples = Examples(windows, np.arange(len(windows)) < len(positive_crops))
    is_test = np.array([_is_in_test_set(name) for name in positive_names + negative_names])
    order = np.random.default_rng(SEED).permutation(len(windows))
    return examples.select_subset(order[~is_test[order]]), examples.select_subset(order[is_test[order]])


def _read_crop_sheet(path: Path) -> tuple[list[str], Image]:
    """Return the crop names from the adjacent .txt file, and the (count, height, width) crops."""
    names = path.with_suffix(".txt").read_text().split()
    sheet = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    width, height = CROP_SIZE
    crops = (
        sheet.reshape(-1, height, sheet.shape[1] // width, width).swapaxes(1, 2).reshape(-1, height, width)
    )
    return names, crops[: len(names)]


def _is_in_test_set(crop_name: str) -> bool:
    # A crop's name is that of its source image, followed by letters or by an underscore and a number.
    source_name = re.sub(r"^(\d+)_\d+$|(?<=\d)[a-z]+$", r"\1", Path(crop_name).stem)
    return zlib.crc32(source_name.encode()) % TEST_SPLIT_MODULUS == 0


def _format_recall(classifier: Classifier, model: Model, test_set: Examples) -> str:
    log_odds = classifier.compute_log_odds(model, test_set.windows)
    threshold = np.quantile(log_odds[~test_set.is_person], 1 - FALSE_POSITIVE_RATE)
    return f"{np.mean(log_odds[test_set.is_person] > threshold):.3f}"


def _measure_classifiers(training_set: Examples, test_set: Examples) -> list[list[str]]:
    windows, is_person = training_set.add_mirrored_negatives()
    rows = []
    for name in list_classifier_names():
        classifier = get_classifier(name)
        model = classifier.train(windows, is_person, [GREY_PLANE], SEED, **FIT_OPTIONS.get(name, {}))
        rows.append([f"`{name}`", "all", _format_recall(classifier, model, test_set)])
    return rows


def _measure_co_training(training_set: Examples, test_set: Examples) -> list[list[str]]:
    # The crops have only the grey plane.
    learners = (
        Learner(APPEARANCE_LEARNER.classifier, [GREY_PLANE]),
        Learner(MOTION_LEARNER.classifier, [GREY_PLANE]),
    )
    labelled = training_set.select_subset(slice(CO_TRAINING_LABEL_COUNT))
    co_trained_models = co_train(learners, labelled, training_set.windows[CO_TRAINING_LABEL_COUNT:], SEED)
    rows = []
    for learner, co_trained_model in zip(learners, co_trained_models, strict=True):
        classifier = learner.classifier
        models = {"half size": learner.train(labelled, SEED), "half size, co-trained": co_trained_model}
        for variant, model in models.items():
            recall = _format_recall(classifier, model, test_set)
            rows.append([f"`{classifier.name}`, {variant}", str(CO_TRAINING_LABEL_COUNT), recall])
    return rows
