"""Exports a network to ONNX, with float32 weights."""

import warnings
from pathlib import Path

import torch

_DYNAMIC_AXES = {"input": {1: "height", 2: "width"}, "output": {2: "rows", 3: "columns"}}


def write_onnx(
    model: torch.nn.Module, path: Path, input_shape: tuple[int, ...], *, has_dynamic_size: bool
) -> None:
    """Write `model`, with an NHWC input and an NCHW output. `input_shape` omits the batch axis."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # The newer exporter needs more packages.
        torch.onnx.export(
            model,
            (torch.zeros(1, *input_shape),),
            path,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes=_DYNAMIC_AXES if has_dynamic_size else None,
            opset_version=13,
            dynamo=False,
        )
