"""The ONNX Runtime back end, with its CPU provider, against LiteRT."""

import os
import sys
from random import Random

import numpy as np
import pytest

from tests.support.commands import build_settings
from transom.algorithms.detection.neural.centre_net import DEFAULT_MODEL_PATH
from transom.algorithms.detection.neural.network import Network
from transom.algorithms.detection.neural.preprocessing import HEATMAP
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import InvalidOptionError
from transom.appliance.pipeline.factory import create_pipeline, create_setup
from transom.common.protocol.events import Crossing
from transom.hal.inference import onnxruntime as backend_module
from transom.tools.diagnostics.inference import check_inference
from transom.tools.simulator import scripted
from transom.training.data.batches import create_batch
from transom.training.data.samples import render_samples

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Duplicate provider")]

ONNX_PATH = DEFAULT_MODEL_PATH.with_suffix(".onnx")
ONNX_DETECTOR = {"method": "centre-net", "backend": "onnxruntime"}
ROUTES = [[(1, 0.3, 1.2), (3.5, 0.3, -0.2)], [(1.5, 0.7, -0.2), (4, 0.7, 1.2)]]


def load_network(path):
    return Network(create_setup(View((96, 96), 0.1), 8), path, "model")


def use_fixed_shape(monkeypatch):
    """Treat the CPU provider as a GPU provider, so that the real runtime fixes the input shape."""
    monkeypatch.setattr(backend_module, "GPU_PROVIDERS", (backend_module.CPU_PROVIDER,))


@pytest.fixture(scope="module")
def large_input():
    """Rendered samples in a grid that is larger than the fixed shape along both axes."""
    inputs = create_batch(Random(0), render_samples(Random(0), 4), 16).inputs
    return np.vstack([np.hstack(row) for row in np.split(inputs, 4)])


def compare_at_people(actual, expected):
    errors = np.abs(actual - expected)[expected[..., HEATMAP] > -1]
    assert len(errors) > 20
    return errors


def test_output_matches_litert_within_quantization_error(large_input):
    expected = load_network(DEFAULT_MODEL_PATH).run(large_input)
    assert compare_at_people(load_network(ONNX_PATH).run(large_input), expected).mean() < 0.1


def test_tiled_output_matches_dynamic_shape(large_input, monkeypatch):
    assert min(large_input.shape[:2]) > max(backend_module.GPU_INPUT_SIZE.values())
    expected = load_network(ONNX_PATH).run(large_input)
    use_fixed_shape(monkeypatch)
    assert compare_at_people(load_network(ONNX_PATH).run(large_input), expected).max() < 0.05


def test_every_back_end_gives_the_same_crossings(monkeypatch):
    scene = scripted(ROUTES, duration_s=5)
    captures = list(scene.read_captures(10))
    height, width, _ = captures[0].image.shape

    def find_crossings(detector):
        settings = build_settings(scene={"shoulder_width": scene.shoulder_width}, detector=detector)
        pipeline = create_pipeline(settings, (width, height))
        events = [event for capture in captures for event in pipeline.process_frame(capture)]
        return {event.dir: event.t for event in events + pipeline.finish() if isinstance(event, Crossing)}

    expected = find_crossings("centre-net")
    assert expected.keys() == {"in", "out"}
    assert find_crossings(ONNX_DETECTOR) == pytest.approx(expected, abs=0.1)
    use_fixed_shape(monkeypatch)
    assert find_crossings(ONNX_DETECTOR) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("detector", "expected_start"),
    [("centre-net", "LiteRT "), (ONNX_DETECTOR, "ONNX Runtime "), ({"model": ONNX_PATH}, "ONNX Runtime ")],
)
def test_check_names_the_back_end_and_its_provider(detector, expected_start):
    detail = check_inference(build_settings(detector=detector)).message
    assert detail.startswith(expected_start)
    assert "(CPU) runs centre_net." in detail


def test_check_names_the_fixed_shape(monkeypatch):
    use_fixed_shape(monkeypatch)
    assert "a fixed input of 320x256" in check_inference(build_settings(detector=ONNX_DETECTOR)).message


def test_check_fails_without_the_runtime(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = check_inference(build_settings(detector=ONNX_DETECTOR))
    assert result.status == "FAIL"
    assert "docs/accelerators.md" in result.message


def test_truncated_model_is_an_invalid_option(tmp_path):
    path = tmp_path / "own.onnx"
    path.write_bytes(ONNX_PATH.read_bytes()[:1000])
    with pytest.raises(InvalidOptionError, match="not a usable centre-net model"):
        load_network(path)


def test_loading_turns_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    load_network(ONNX_PATH)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
