"""Estimates the parameters of `hidden-markov` from frames in which the pixels' states are labelled."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from transom.algorithms.detection.background.hidden_markov import (
    BACKGROUND_STATE,
    MAX_TRANSITIONS_PER_S,
    PERSON_STATE,
    SHADOW_STATE,
    STATE_COUNT,
    HiddenMarkovParameters,
)
from transom.algorithms.types import FloatArray, Image
from transom.common.errors import TransomError
from transom.hal.camera.recording import MAX_FPS, open_recording

STATE_BY_LABEL = {0: BACKGROUND_STATE, 50: SHADOW_STATE, 255: PERSON_STATE}
"""The grey levels of CDnet's ground truth. Any other level means unknown."""
UNKNOWN_STATE = STATE_COUNT
MIN_BACKGROUND_LEVEL = 8
"""The ratio to a darker background is dominated by noise."""


class LabelledFrame(NamedTuple):
    t: float
    grey: Image
    states: Image


def train_hidden_markov(recording: Path, labels: Path, output: Path, directory_fps: float) -> None:
    """Write a model file. `recording` and `labels` are each a video or a directory of images."""
    parameters = fit_parameters(lambda: _read_frames(recording, labels, directory_fps))
    output.write_bytes(msgspec.json.encode(parameters))


def fit_parameters(read_frames: Callable[[], Iterable[LabelledFrame]]) -> HiddenMarkovParameters:
    """Return the estimates. `read_frames` is called once for each pass over the frames."""
    transitions_per_s = _estimate_transition_rates(read_frames())
    background = _estimate_background(read_frames())
    moments = np.zeros(3)
    for frame in read_frames():
        is_shadow = (frame.states == SHADOW_STATE) & (background > MIN_BACKGROUND_LEVEL)
        ratios = frame.grey[is_shadow] / background[is_shadow]
        moments += (len(ratios), ratios.sum(), ratios @ ratios)
    fields = {"transitions_per_s": transitions_per_s.tolist()}
    if moments[0]:
        _, mean, mean_square = (moments / moments[0]).tolist()
        fields |= {"shadow_ratio": mean, "shadow_ratio_std": max(mean_square - mean**2, 0) ** 0.5}
    return msgspec.convert(fields, HiddenMarkovParameters)


def _estimate_transition_rates(frames: Iterable[LabelledFrame]) -> FloatArray:
    """Divide the transitions by the time in each state, with a prior of one transition in one second."""
    counts = np.zeros((STATE_COUNT, STATE_COUNT))
    durations_s = np.zeros(STATE_COUNT)
    last_known_states = None
    for previous, frame in pairwise(frames):
        # Labels often have an unknown margin around a person, which must not hide the transition.
        if last_known_states is None:
            last_known_states = previous.states.copy()
        is_known = frame.states != UNKNOWN_STATE
        is_pair = is_known & (last_known_states != UNKNOWN_STATE)
        pair_codes = STATE_COUNT * last_known_states[is_pair] + frame.states[is_pair]
        pair_counts = np.bincount(pair_codes, minlength=counts.size).reshape(counts.shape)
        counts += pair_counts
        durations_s += pair_counts.sum(axis=1) * (frame.t - previous.t)
        last_known_states[is_known] = frame.states[is_known]
    if not counts[BACKGROUND_STATE, PERSON_STATE] + counts[SHADOW_STATE, PERSON_STATE]:
        raise TransomError("no pixel's label changes to 255 (person); label frames in which a person moves")
    rates: FloatArray = np.minimum((counts + 1) / (durations_s[:, None] + 1), MAX_TRANSITIONS_PER_S)
    np.fill_diagonal(rates, 0)
    return rates


def _estimate_background(frames: Iterable[LabelledFrame]) -> FloatArray:
    """Return each pixel's mean level while it is labelled as background, or 0 if it never is."""
    level_sums = np.zeros(())
    counts = np.zeros(())
    for frame in frames:
        is_background = frame.states == BACKGROUND_STATE
        level_sums = level_sums + frame.grey * is_background
        counts = counts + is_background
    means: FloatArray = level_sums / np.maximum(counts, 1)
    return means


def _read_frames(recording: Path, labels: Path, directory_fps: float) -> Iterator[LabelledFrame]:
    state_table = np.array([STATE_BY_LABEL.get(level, UNKNOWN_STATE) for level in range(256)], np.uint8)
    sources = [open_recording(path, directory_fps).read_captures(MAX_FPS) for path in (recording, labels)]
    for capture, label_capture in zip_longest(*sources):
        if (
            capture is None
            or label_capture is None
            or capture.image.shape[:2] != label_capture.image.shape[:2]
        ):
            raise TransomError(f"{labels}: must have the frame count and the image size of {recording}")
        grey, label_levels = (
            cv2.cvtColor(item.image, cv2.COLOR_BGR2GRAY) for item in (capture, label_capture)
        )
        yield LabelledFrame(capture.t, grey, state_table[np.asarray(label_levels, np.uint8)])
