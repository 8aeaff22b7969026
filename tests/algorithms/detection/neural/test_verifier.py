"""The shipped second-stage model, on simulated crops that it was not trained on."""

from random import Random

import cv2
import numpy as np
import pytest

from transom.algorithms.detection.neural.centre_net import DEFAULT_MODEL_PATH, DEFAULT_VERIFIER_PATH
from transom.algorithms.detection.neural.crops import (
    CROP_SIZE_PX,
    OTHER_OBJECT,
    PERSON,
    encode_crop,
    extract_crop,
)
from transom.algorithms.detection.neural.network import run_model
from transom.algorithms.detection.neural.verifier import Verifier
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import InvalidOptionError
from transom.appliance.pipeline.factory import create_setup
from transom.hal.inference.litert import LiteRtBackend
from transom.training.verifier.batches import generate_batches

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def batch():
    return next(generate_batches(Random("test"), 48, 0))


@pytest.fixture(scope="module")
def logits(batch):
    backend = LiteRtBackend(DEFAULT_VERIFIER_PATH)
    return np.array([run_model(backend, crop).ravel() for crop in batch.inputs])


def test_people_rank_above_other_objects(batch, logits):
    log_odds = logits[:, PERSON] - logits[:, OTHER_OBJECT]
    people = log_odds[batch.targets[:, PERSON] == 1]
    objects = log_odds[batch.targets[:, OTHER_OBJECT] == 1]
    assert np.mean(people[:, None] > objects) > 0.8


def test_litert_model_matches_its_onnx_model(batch, logits):
    float_model = cv2.dnn.readNetFromONNX(str(DEFAULT_VERIFIER_PATH.with_suffix(".onnx")))
    expected = []
    for crop in batch.inputs:
        float_model.setInput(crop[None].astype(np.float32))
        expected.append(float_model.forward().ravel())
    assert np.abs(logits - expected).mean() < 0.25 * np.std(expected)


def test_first_stage_model_is_rejected_as_verifier():
    with pytest.raises(InvalidOptionError, match=r"centre_net\.tflite"):
        Verifier(create_setup(View((96, 96), 0.1), 8), DEFAULT_MODEL_PATH, "verifier_model")


@pytest.mark.parametrize("centre_px", [(0, 0), (39.6, 29.6), (-15, 70), (500, -500)])
@pytest.mark.parametrize("shoulders_px", [0.01, 12, 90])
def test_crop_outside_image_has_full_size(centre_px, shoulders_px):
    crop = extract_crop(np.full((30, 40, 3), 77, np.uint8), centre_px, shoulders_px)
    assert np.array_equal(crop, np.full((CROP_SIZE_PX, CROP_SIZE_PX, 3), 77))


def test_encoding_is_independent_of_brightness_offset():
    crop = np.random.default_rng(0).integers(0, 100, (CROP_SIZE_PX, CROP_SIZE_PX, 3), np.uint8)
    assert np.abs(encode_crop(crop).astype(int) - encode_crop(crop + 100)).max() <= 1
