"""Loads an exported ONNX file back into a trainable network."""

from pathlib import Path
from typing import Any

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from transom.common.errors import TransomError
from transom.training.layers import ConvolutionLayer


@torch.no_grad()
def load_onnx_weights(model: nn.Module, path: Path, calibration_inputs: Tensor) -> None:
    """Make `model` compute the same function as the ONNX file at `path`, also in training mode.

    Export folds each batch normalization into its convolution. They are separated again with the statistics
    of `calibration_inputs`.

    Raises:
        TransomError: The file has other layers than `model`.
    """
    graph = onnx.load(path).graph
    tensors = {tensor.name: torch.tensor(to_array(tensor)) for tensor in graph.initializer}
    nodes = [node for node in graph.node if node.op_type == "Conv"]
    convolutions = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    shapes = [tuple(tensors[node.input[1]].shape) for node in nodes]
    expected_shapes = [tuple(convolution.weight.shape) for convolution in convolutions]
    if shapes != expected_shapes:
        raise TransomError(f"{path} has convolutions of shapes {shapes}, expected {expected_shapes}")

    layers: dict[nn.Module, Any] = {
        layer[0]: layer for layer in model.modules() if isinstance(layer, ConvolutionLayer)
    }
    hooks = []
    for node, convolution in zip(nodes, convolutions, strict=True):
        weight = tensors[node.input[1]]
        bias = tensors[node.input[2]]
        if convolution in layers:
            norms = weight.flatten(1).norm(dim=1).clamp(min=1e-9)
            convolution.weight.copy_(weight / norms[:, None, None, None])
            hooks.append(
                layers[convolution][1].register_forward_pre_hook(_create_calibration_hook(norms, bias))
            )
        else:
            convolution.load_state_dict({"weight": weight, "bias": bias})
    model.eval()(calibration_inputs)
    model.train()
    for hook in hooks:
        hook.remove()


def _create_calibration_hook(gain: Tensor, bias: Tensor) -> Any:
    """Return a hook that sets a batch normalization to compute `gain * input + bias` for its next input."""

    def calibrate(normalization: Any, arguments: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(arguments[0], dim=(0, 2, 3))
        normalization.running_mean.copy_(mean)
        normalization.running_var.copy_(variance)
        normalization.weight.copy_(gain * (variance + normalization.eps).sqrt())
        normalization.bias.copy_(gain * mean + bias)

    return calibrate
