import subprocess
import sys
from random import Random

import cv2
import numpy as np
import pytest

from transom.algorithms.detection.neural.centre_net import DEFAULT_MODEL_PATH
from transom.algorithms.detection.neural.network import Network
from transom.algorithms.detection.neural.preprocessing import HEATMAP
from transom.algorithms.geometry.view import View
from transom.appliance.pipeline.factory import create_setup
from transom.training.data.batches import create_batch
from transom.training.data.samples import render_samples

pytestmark = pytest.mark.slow


def load_network(path=DEFAULT_MODEL_PATH):
    return Network(create_setup(View((96, 96), 0.1), 8), path, "model")


@pytest.fixture(scope="module")
def inputs():
    return create_batch(Random(0), render_samples(Random(0), 12), 12).inputs


def test_shipped_litert_model_matches_its_onnx_model(inputs):
    float_model = cv2.dnn.readNetFromONNX(str(DEFAULT_MODEL_PATH.with_suffix(".onnx")))
    quantized_model = load_network()
    errors = []
    for input_tensor in inputs:
        float_model.setInput(input_tensor[None].astype(np.float32))
        expected = float_model.forward()[0].transpose(1, 2, 0)
        is_person = expected[..., HEATMAP] > -1
        errors += np.abs(quantized_model.run(input_tensor) - expected)[is_person].tolist()
    assert len(errors) > 20
    assert np.mean(errors) < 0.1


def test_output_is_independent_of_earlier_input_sizes(inputs):
    reused_network = load_network()
    rng = Random(0)
    for input_tensor in inputs:
        crop = np.ascontiguousarray(input_tensor[: 16 * rng.randint(1, 6), : 16 * rng.randint(1, 6)])
        assert np.array_equal(reused_network.run(crop), load_network().run(crop))


def test_loading_writes_nothing_to_stderr_and_restores_it():
    program = (
        "import pathlib, sys; from transom.hal.inference.litert import LiteRtBackend;"
        "LiteRtBackend(pathlib.Path(sys.argv[1])); print('restored', file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", program, DEFAULT_MODEL_PATH], capture_output=True)
    assert result.stderr == b"restored\n"
