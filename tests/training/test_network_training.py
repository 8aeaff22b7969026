from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.commands import run_transom
from transom.algorithms.detection.neural.network import run_model
from transom.common.errors import TransomError
from transom.hal.inference.litert import LiteRtBackend

torch = pytest.importorskip("torch", reason="needs the train extra")
from transom.training.centre_net.task import TASK as CENTRE_NET_TASK  # noqa: E402
from transom.training.data.hard_examples import HardExampleBuffer  # noqa: E402
from transom.training.loop import TrainingPlan, train_model  # noqa: E402
from transom.training.verifier.task import TASK as VERIFIER_TASK  # noqa: E402

pytestmark = pytest.mark.slow
ARGUMENTS = ("--seed", 5, "--steps", 2, "--batch-size", 2, "--shards", 1, "--rate", 0.001)
MAX_INT8_ERRORS = {"centre_net": 0.2, "verifier": 0.5}
"""Fractions of the signal. The verifier's head is still random after two steps, so its signal is small."""
PLAN = TrainingPlan(seed=5, steps=2, batch_size=2, pool_size=1000, learning_rate=0.001)


@pytest.fixture(scope="module", params=[CENTRE_NET_TASK, VERIFIER_TASK], ids=lambda task: task.name)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def resumed_run(task, tmp_path_factory):
    """The checkpoint of a run that was stopped after one step, and the command that finished it."""
    directory = tmp_path_factory.mktemp("run")
    assert train_model(task, PLAN, directory, max_duration_s=0) is None
    return directory / f"{task.name}.pt", run_transom(
        "train", task.name.replace("_", "-"), directory, *ARGUMENTS
    )


def test_command_resumes_after_last_checkpoint(resumed_run):
    checkpoint_path, result = resumed_run
    assert "step 2 of 2" in result.stderr
    adam_state = torch.load(checkpoint_path)["optimizers"][1]["state"]
    assert {int(state["step"]) for state in adam_state.values()} == {2}


def test_command_prints_model_file(resumed_run):
    checkpoint_path, result = resumed_run
    assert result.stdout == f"{checkpoint_path.with_suffix('.tflite')}\n"


def test_checkpoint_is_under_16_mb(resumed_run):
    assert resumed_run[0].stat().st_size < 16e6


def test_resuming_with_another_plan_is_rejected(task, resumed_run):
    with pytest.raises(TransomError, match="repeat those values"):
        train_model(task, replace(PLAN, seed=6), resumed_run[0].parent, max_duration_s=0)


def test_exported_models_match_checkpoint(task, resumed_run):
    checkpoint_path, _ = resumed_run
    model = task.create_model().eval()
    model.load_state_dict(torch.load(checkpoint_path)["model"])
    onnx_model = cv2.dnn.readNetFromONNX(str(checkpoint_path.with_suffix(".onnx")))
    backend = LiteRtBackend(checkpoint_path.with_suffix(".tflite"))
    inputs = task.create_calibration_inputs()[:8]
    expected = model(torch.from_numpy(inputs).float()).detach().numpy()
    signal = np.abs(expected - expected.mean(axis=(0, 2, 3), keepdims=True)).mean()
    onnx_outputs = []
    for input_tensor in inputs:
        onnx_model.setInput(input_tensor[None].astype(np.float32))
        onnx_outputs.append(onnx_model.forward()[0])
    litert_outputs = [run_model(backend, input_tensor).transpose(2, 0, 1) for input_tensor in inputs]
    assert np.abs(onnx_outputs - expected).mean() < 0.001 * signal
    assert np.abs(litert_outputs - expected).mean() < MAX_INT8_ERRORS[task.name] * signal


def test_hard_example_returns_after_delay():
    buffer = HardExampleBuffer(examples_per_step=1, delay_steps=2)
    batch_sizes = []
    for step in range(3):
        examples = torch.arange(3) + 10 * step
        inputs, _ = buffer.extend_batch(examples, examples)
        buffer.add(examples, examples, losses=torch.tensor([0.1, 0.9, 0.2]))
        batch_sizes.append(len(inputs))
    assert batch_sizes == [3, 3, 4]
    assert inputs[-1] == 1


def test_zero_steps_are_rejected(tmp_path):
    result = run_transom("train", "centre-net", tmp_path, "--steps", 0)
    assert result.returncode == 2
    assert "--steps" in result.stderr
