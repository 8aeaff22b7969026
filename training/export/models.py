"""Writes a trained network in every format."""

from pathlib import Path

import torch

from transom.algorithms.detection.neural.preprocessing import ALIGNMENT
from transom.training.export.litert import convert_to_litert
from transom.training.export.onnx import write_onnx
from transom.training.loop import TrainingTask


def export_model(task: TrainingTask, model: torch.nn.Module, litert_path: Path) -> None:
    """Write the LiteRT file to `litert_path`, and the ONNX file beside it."""
    model = model.cpu().eval()
    inputs = task.create_calibration_inputs()
    input_shape = (ALIGNMENT, ALIGNMENT, inputs.shape[3]) if task.has_dynamic_size else inputs.shape[1:]
    write_onnx(model, litert_path.with_suffix(".onnx"), input_shape, has_dynamic_size=task.has_dynamic_size)
    litert_path.write_bytes(convert_to_litert(model, inputs, input_shape))
