"""Co-training (Blum and Mitchell 1998): classifiers with different inputs label windows for each other."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.detection.sliding_window import haar_boost, hog_svm
from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.windows import (
    BACKGROUND_DIFFERENCE_PLANE,
    FRAME_DIFFERENCE_PLANE,
    GREY_PLANE,
    WindowExtractor,
)
from transom.algorithms.geometry.affine import Size, Windows
from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray, Frame
from transom.hal.camera.base import Capture
from transom.training.classifiers.examples import Examples, concatenate_examples

DEFAULT_ROUND_COUNT = 4
FINAL_LABELLED_FRACTION = 0.7
"""The fraction of each class that is pseudo-labelled in the last round. It grows linearly until then."""
POSITIVE_TOLERANCE = 1.5
"""A student accepts a positive label among its top windows, up to this multiple of the positive fraction."""
WINDOWS_PER_FRAME = 12
MAX_UNLABELLED_WINDOW_COUNT = 20_000


class Learner(NamedTuple):
    """A classifier and the window planes that it may read."""

    classifier: Classifier
    plane_indices: Sequence[int]

    def train(self, examples: Examples, seed: int) -> Model:
        return self.classifier.train(examples.windows, examples.is_person, self.plane_indices, seed)

    def rank_windows(self, model: Model, windows: Windows) -> FloatArray:
        """Return each window's quantile by score, from 0 to below 1."""
        order = np.argsort(self.classifier.compute_log_odds(model, windows), kind="stable")
        return np.argsort(order) / len(windows)


APPEARANCE_LEARNER = Learner(hog_svm.CLASSIFIER, [GREY_PLANE])
MOTION_LEARNER = Learner(haar_boost.CLASSIFIER, [BACKGROUND_DIFFERENCE_PLANE, FRAME_DIFFERENCE_PLANE])
DEFAULT_LEARNERS = (APPEARANCE_LEARNER, MOTION_LEARNER)


def sample_unlabelled_windows(captures: Iterable[Capture], create_view: Callable[[Size], View]) -> Windows:
    """Sample up to `WINDOWS_PER_FRAME` windows from the moving cells of each capture."""
    rng = np.random.default_rng(0)
    extractor = None
    windows: list[Windows] = []
    for capture in captures:
        image = capture.image if capture.image.ndim == 3 else cv2.cvtColor(capture.image, cv2.COLOR_GRAY2BGR)
        if extractor is None:
            height, width = image.shape[:2]
            extractor = WindowExtractor(create_view((width, height)))
        positions = extractor.find_positions(extractor.set_frame(Frame(capture.t, image)))
        windows.extend(extractor.extract_windows(rng.permutation(positions)[:WINDOWS_PER_FRAME]))
        list(extractor.motion_gate.update_background(np.empty((0, 2))))
        if len(windows) >= MAX_UNLABELLED_WINDOW_COUNT:
            break
    return np.array(windows, np.float32)


def co_train(
    learners: tuple[Learner, Learner],
    labelled: Examples,
    unlabelled: Windows,
    seed: int,
    round_count: int = DEFAULT_ROUND_COUNT,
) -> tuple[Model, Model]:
    """Return one model for each learner. With `round_count` 0, they are trained on `labelled` alone."""
    first, second = learners
    first_model = first.train(labelled, seed)
    second_model = second.train(labelled, seed)
    positive_fraction = float(labelled.is_person.mean())
    for round_number in range(1, round_count + 1):
        fraction = FINAL_LABELLED_FRACTION * round_number / round_count
        first_ranks = first.rank_windows(first_model, unlabelled)
        second_ranks = second.rank_windows(second_model, unlabelled)
        from_second = _select_pseudo_labels(
            unlabelled, second_ranks, first_ranks, positive_fraction, fraction
        )
        from_first = _select_pseudo_labels(unlabelled, first_ranks, second_ranks, positive_fraction, fraction)
        first_model = first.train(concatenate_examples([labelled, from_second]), seed)
        second_model = second.train(concatenate_examples([labelled, from_first]), seed)
    return first_model, second_model


def _select_pseudo_labels(
    windows: Windows,
    teacher_ranks: FloatArray,
    student_ranks: FloatArray,
    positive_fraction: float,
    labelled_fraction: float,
) -> Examples:
    """Label the teacher's highest and lowest ranked windows, except where the student strongly disagrees."""
    is_positive = teacher_ranks > 1 - labelled_fraction * positive_fraction
    is_positive &= student_ranks > 1 - POSITIVE_TOLERANCE * positive_fraction
    is_negative = teacher_ranks < labelled_fraction * (1 - positive_fraction)
    is_negative &= student_ranks < 1 - positive_fraction
    is_labelled = is_positive | is_negative
    return Examples(windows[is_labelled], is_positive[is_labelled])
