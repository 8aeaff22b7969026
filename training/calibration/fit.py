"""Fits everything in `algorithms/calibration.json`."""

import logging
from pathlib import Path

import msgspec

from transom.algorithms.calibration import Calibration, ScoreCalibration
from transom.algorithms.detection.neural.centre_net import METHOD as REFERENCE_METHOD
from transom.algorithms.detection.neural.second_stage import correct_scores
from transom.algorithms.registry import list_methods
from transom.common.files import replace_file
from transom.training.calibration.clips import generate_doorway_clips, generate_mixed_clips
from transom.training.calibration.detection import (
    DetectedClip,
    convert_to_common_scale,
    fit_scores,
    run_detector,
)
from transom.training.calibration.track_score import fit_score_model

log = logging.getLogger(__name__)

_DECIMALS = 3
_VERDICT_DISCOUNT = 0.5
"""The second stage sees the fine detail in which renderings differ most from real images."""
_MIXED_CLIPS_PER_DOORWAY = 30


def fit_calibration(seed: int, clip_count: int, detector_names: list[str]) -> Calibration:
    """Fit the second stage's weight and the track score on `centre-net`, and map the others to its scale.

    Those cannot tell people from objects, so they are calibrated on doorways where only people move.
    """
    clips = [run_detector(REFERENCE_METHOD.name, clip) for clip in generate_mixed_clips(seed, clip_count)]
    reference = fit_scores(clips)
    combined = fit_scores(clips, uses_verdicts=True)
    score_weight, verdict_weight = combined.weights
    gain = _VERDICT_DISCOUNT / score_weight
    verifier = ScoreCalibration(gain * verdict_weight, gain * combined.intercept)
    tracker = fit_score_model([_apply_verdicts(clip, verifier) for clip in clips])
    log.info("fitted %s and %s", verifier, tracker)
    doorways = list(generate_doorway_clips(seed, max(clip_count // _MIXED_CLIPS_PER_DOORWAY, 1)))
    detectors = {}
    for name in detector_names:
        fit = fit_scores([run_detector(name, clip) for clip in doorways])
        detectors[name] = convert_to_common_scale(fit, reference)
        log.info("%s: %s", name, detectors[name])
    return Calibration(tracker, verifier, detectors)


def list_uncalibrated_detectors() -> list[str]:
    return [method.name for method in list_methods("detector") if method is not REFERENCE_METHOD]


def write_calibration(calibration: Calibration, path: Path) -> None:
    decoder = msgspec.json.Decoder(float_hook=lambda text: round(float(text), _DECIMALS))
    rounded = decoder.decode(msgspec.json.encode(calibration))
    replace_file(path, msgspec.json.format(msgspec.json.encode(rounded)) + b"\n")


def _apply_verdicts(clip: DetectedClip, calibration: ScoreCalibration) -> DetectedClip:
    frames = [
        frame._replace(detections=correct_scores(clip.view, frame.detections, frame.verdicts, calibration))
        for frame in clip.frames
    ]
    return DetectedClip(clip.view, frames)
