"""Runs the detectors on simulated clips, and fits the calibration of their scores."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from transom.algorithms.calibration import ScoreCalibration, to_log_odds
from transom.algorithms.detection.neural.centre_net import CentreNet
from transom.algorithms.detection.neural.verdicts import Verdict
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.types import DEFAULT_BIRTH_SCORE, EMPTY_DETECTIONS, Detections, Point
from transom.hal.inference.loader import load_backend
from transom.training.calibration.clips import Clip, LabelledFrame, match_people

MAX_TRACKS = 128
_MIN_SLOPE = 0.1
"""A score that says nothing about a detection still keeps the detections in their order."""


class DetectedFrame(NamedTuple):
    """`verdicts` has one for each detection of `centre-net`, and is empty for another detector."""

    t: float
    detections: Detections
    people: dict[int, Point]
    verdicts: Sequence[Verdict] = ()


class DetectedClip(NamedTuple):
    view: View
    frames: list[DetectedFrame]


class ScoreFit(NamedTuple):
    """A logistic regression of whether a detection is a person. The first feature is its log odds."""

    weights: list[float]
    intercept: float


def run_detector(name: str, clip: Clip) -> DetectedClip:
    """Return the uncalibrated detections of the method `name`, with its default options."""
    detector = choose_method("detector", name).build(Setup(clip.view, MAX_TRACKS, load_backend))
    return DetectedClip(clip.view, list(_detect_frames(detector, clip.view, clip.frames)))


def _detect_frames(detector: Detector, view: View, frames: list[LabelledFrame]) -> Iterator[DetectedFrame]:
    for frame, people in frames:
        cells = detector.detect_motion(frame)
        if cells is None:
            continue
        detections = EMPTY_DETECTIONS
        verdicts: list[Verdict] = []
        if isinstance(detector, CentreNet):
            detector.detect(frame, view.create_full_cell_mask())
            detector.refine(frame, detector.request_refinement(np.zeros(view.grid_shape)))
            detections = detector.second_stage.detections
            verdicts = [copy(verdict) for verdict in detector.second_stage.verdicts]
        elif cells.any():
            detections = detector.detect(frame, cells)
        list(detector.update_background(frame, detections.points[detections.scores > DEFAULT_BIRTH_SCORE]))
        yield DetectedFrame(frame.t, detections, people, verdicts)


def fit_scores(clips: Sequence[DetectedClip], *, uses_verdicts: bool = False) -> ScoreFit:
    """Fit on all detections or, with the verdict as a second feature, on those that were examined."""
    features = []
    labels = []
    weights: list[float] = []
    for clip in clips:
        for frame in clip.frames:
            order = np.argsort(-frame.detections.scores, kind="stable")
            is_matched = match_people(clip.view, frame.detections.points[order], frame.people)
            for index, is_person in zip(order.tolist(), is_matched, strict=True):
                log_odds = to_log_odds(frame.detections.scores.item(index))
                if not uses_verdicts:
                    features.append([log_odds])
                    labels.append(is_person)
                elif frame.verdicts[index].examination_count:
                    features.append([log_odds, frame.verdicts[index].log_odds])
                    labels.append(is_person)
        weights += _compute_clip_weights(len(labels) - len(weights), len(clip.frames))
    regression = LogisticRegression(C=100).fit(features, labels, weights)
    return ScoreFit(regression.coef_[0].tolist(), regression.intercept_.item())


def _compute_clip_weights(example_count: int, frame_count: int) -> list[float]:
    """Return equal weights that sum to at most 1, or a few belts and crowds would dominate a fit."""
    return [1 / max(example_count, frame_count)] * example_count


def convert_to_common_scale(fit: ScoreFit, reference: ScoreFit) -> ScoreCalibration:
    """Return the map under which a score of `fit`'s detector means what that score of `reference`'s does."""
    slope = max(fit.weights[0] / reference.weights[0], _MIN_SLOPE)
    return ScoreCalibration(slope, (fit.intercept - reference.intercept) / reference.weights[0])
