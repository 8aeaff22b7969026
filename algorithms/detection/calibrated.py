"""Maps a detector's scores to the scale that the tracker expects."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from transom.algorithms.calibration import ScoreCalibration, load_calibration, to_log_odds, to_probability
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import MethodChoice, Setup
from transom.algorithms.types import CellMask, Detections, FloatArray, Frame


class CalibratedDetector:
    """A `Detector` that applies `calibration` to the scores of `detector`."""

    def __init__(self, detector: Detector, calibration: ScoreCalibration) -> None:
        self._detector = detector
        self._calibration = calibration

    def detect_motion(self, frame: Frame) -> CellMask | None:
        return self._detector.detect_motion(frame)

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        detections = self._detector.detect(frame, cells)
        scores = [
            to_probability(self._calibration.apply(to_log_odds(score)))
            for score in detections.scores.tolist()
        ]
        return replace(detections, scores=np.array(scores))

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return self._detector.update_background(frame, occupied)


def build_calibrated_detector(choice: MethodChoice, setup: Setup) -> Detector:
    """Build a detector. One without a fitted calibration, such as `centre-net`, must use the scale itself."""
    detector: Detector = choice.build(setup)
    calibration = load_calibration().detectors.get(choice.method.name)
    return detector if calibration is None else CalibratedDetector(detector, calibration)
