"""Exports a network to LiteRT with int8 post-training quantization. This is what the device runs."""

import operator
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from transom.training.export.litert_builder import LiteRtBuilder, ValueRange
from transom.training.layers import ConvolutionLayer

_CLIPPED_FRACTION = 1e-5
"""This fraction of a layer's largest activations saturates, which leaves finer steps for the others."""


class _LayerTracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, ConvolutionLayer | nn.Conv2d)


def convert_to_litert(
    model: nn.Module, calibration_inputs: NDArray[np.int8], input_shape: tuple[int, ...]
) -> bytes:
    """Return the `.tflite` file of `model`. A batch of `calibration_inputs` sets the activation ranges."""
    graph = _LayerTracer().trace(model.eval())
    interpreter = fx.Interpreter(model, garbage_collect_values=False, graph=graph)
    with torch.no_grad():
        output_channels = interpreter.run(torch.from_numpy(calibration_inputs).float()).shape[1]
    stem = next(module for module in model.modules() if isinstance(module, nn.Conv2d))
    # A convolution whose windows do not overlap is faster with each window's row as one pixel.
    folded_pixel_count = stem.stride[0] if stem.stride == stem.kernel_size else 1
    rows, columns, channels = input_shape
    builder = LiteRtBuilder((rows, columns // folded_pixel_count, folded_pixel_count * channels))
    tensors: dict[fx.Node, int] = {}
    for node in graph.nodes:
        sources = [tensors.get(source, 0) for source in node.all_input_nodes]
        module = model.get_submodule(node.target) if node.op == "call_module" else None
        activations: Any = interpreter.env.get(node)
        if isinstance(module, ConvolutionLayer):
            convolution, normalization, *_ = cast(Any, module)
            fused = fuse_conv_bn_eval(convolution, normalization)
            weights, bias = _get_parameters(fused)
            value_range = _measure_range(activations)
            add = builder.add_convolution if fused.groups == 1 else builder.add_depthwise_convolution
            tensors[node] = add(sources[0], weights, bias, fused.stride[0], value_range)
        elif node.target is operator.add:
            tensors[node] = builder.add_sum(sources[0], sources[1], _measure_range(activations))
        elif node.target is functional.interpolate:
            tensors[node] = builder.add_upsampling(sources[0])
        elif isinstance(module, nn.Conv2d):
            weights, bias = _get_parameters(module)
            return builder.finish(sources[0], weights[:output_channels], bias[:output_channels])
    raise ValueError("model must end in an nn.Conv2d without normalization")


def _get_parameters(convolution: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    return convolution.weight.detach().permute(0, 2, 3, 1).numpy(), convolution.bias.detach().numpy()


def _measure_range(activations: torch.Tensor) -> ValueRange:
    """After a ReLU the range starts at zero, so that saturation applies the ReLU."""
    low, high = np.quantile(activations.numpy(), [_CLIPPED_FRACTION, 1 - _CLIPPED_FRACTION]).tolist()
    return ValueRange(min(low, 0.0), max(high, 1e-6))
