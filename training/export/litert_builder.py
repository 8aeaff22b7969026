"""Builds an int8 LiteRT flatbuffer with dynamic input size, one operator at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

_TYPES = {
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
    "float32": schema.TensorType.FLOAT32,
}
_OPERATOR = schema.BuiltinOperator


class ValueRange(NamedTuple):
    """The real values that the lowest and the highest int8 code represent."""

    low: float
    high: float


class LiteRtBuilder:
    """Each method takes tensor indices and returns that of its result. Tensors are NHWC."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        """Create tensor 0, the int8 input of `shape` (rows, columns, channels), which may be resized."""
        self._graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self._model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()]
        )
        self._add_activation(shape, ValueRange(-128, 127))

    def add_convolution(
        self, source: int, weights: NDArray[Any], bias: NDArray[Any], stride: int, value_range: ValueRange
    ) -> int:
        """Add a convolution with `weights` (outputs, rows, columns, inputs), saturated to `value_range`."""
        rows, columns, channels = self._get_shape(source)
        # A source with more channels than the weights has several pixels folded into one.
        column_stride = stride * weights.shape[3] // channels
        weights = weights.reshape(*weights.shape[:2], -1, channels)
        inputs = self._add_convolution_inputs(source, weights, bias, stride, output_axis=0)
        options = schema.Conv2DOptionsT(padding=_get_padding(stride), strideW=column_stride, strideH=stride)
        result = self._add_activation((rows // stride, columns // column_stride, len(weights)), value_range)
        return self._add_operator(_OPERATOR.CONV_2D, inputs, result, options)

    def add_depthwise_convolution(
        self, source: int, weights: NDArray[Any], bias: NDArray[Any], stride: int, value_range: ValueRange
    ) -> int:
        """Like `add_convolution`, with `weights` (channels, rows, columns, 1)."""
        rows, columns, channels = self._get_shape(source)
        inputs = self._add_convolution_inputs(source, weights, bias, stride, output_axis=3)
        options = schema.DepthwiseConv2DOptionsT(
            padding=_get_padding(stride), strideW=stride, strideH=stride, depthMultiplier=1
        )
        result = self._add_activation((rows // stride, columns // stride, channels), value_range)
        return self._add_operator(_OPERATOR.DEPTHWISE_CONV_2D, inputs, result, options)

    def add_sum(self, first: int, second: int, value_range: ValueRange) -> int:
        total = self._add_activation(self._get_shape(first), value_range)
        return self._add_operator(_OPERATOR.ADD, [first, second], total, schema.AddOptionsT())

    def add_upsampling(self, source: int) -> int:
        """Add 2x nearest-neighbour upsampling. LiteRT's operator has a fixed size and no fast kernel."""
        rows, columns, channels = self._get_shape(source)
        copies = self._add_activation_like(source, (rows, columns, 4 * channels))
        self._add_operator(
            _OPERATOR.CONCATENATION, [source] * 4, copies, schema.ConcatenationOptionsT(axis=3)
        )
        upsampled = self._add_activation_like(source, (2 * rows, 2 * columns, channels))
        return self._add_operator(
            _OPERATOR.DEPTH_TO_SPACE, [copies], upsampled, schema.DepthToSpaceOptionsT(blockSize=2)
        )

    def finish(self, source: int, weights: NDArray[Any], bias: NDArray[Any]) -> bytes:
        """Add the last convolution in float32, since its channels differ in range, and serialize."""
        rows, columns, channels = self._get_shape(source)
        dequantized = self._add_operator(
            _OPERATOR.DEQUANTIZE, [source], self._add_tensor([1, rows, columns, channels], "float32")
        )
        inputs = [dequantized, self._add_constant(weights), self._add_constant(bias)]
        output = self._add_tensor([1, rows, columns, len(weights)], "float32")
        self._add_operator(_OPERATOR.CONV_2D, inputs, output, schema.Conv2DOptionsT(strideW=1, strideH=1))
        self._graph.outputs = [output]
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _add_convolution_inputs(
        self, source: int, weights: NDArray[Any], bias: NDArray[Any], stride: int, output_axis: int
    ) -> list[int]:
        """Return the padded source, the weights with their first axis at `output_axis`, and the bias."""
        rows, columns, channels = self._get_shape(source)
        margin = weights.shape[1] - stride
        if stride > 1 and margin:
            # LiteRT puts an odd pixel of padding at the bottom and right, and PyTorch at the top and left.
            sides = [margin - margin // 2, margin // 2]
            padding = self._add_constant(np.array([[0, 0], sides, sides, [0, 0]], np.int32))
            padded = self._add_activation_like(source, (rows + margin, columns + margin, channels))
            source = self._add_operator(_OPERATOR.PAD, [source, padding], padded)
        scales = np.maximum(np.abs(weights).max(axis=(1, 2, 3)), 1e-6) / 127
        # A channel with tiny weights gets a coarser scale, or its bias would not fit in 32 bits.
        source_scale = self._graph.tensors[source].quantization.scale[0]
        scales = np.maximum(scales, np.abs(bias) / source_scale / 2**30)
        quantized = np.round(weights / scales[:, None, None, None]).astype(np.int8)
        weights_tensor = self._add_constant(quantized.swapaxes(0, output_axis), scales)
        self._graph.tensors[weights_tensor].quantization.quantizedDimension = output_axis
        bias_scales = scales * source_scale
        bias_tensor = self._add_constant(np.round(bias / bias_scales).astype(np.int32), bias_scales)
        return [source, weights_tensor, bias_tensor]

    def _get_shape(self, tensor: int) -> Sequence[int]:
        return tuple(self._graph.tensors[tensor].shape[1:])

    def _add_activation(self, shape: Sequence[int], value_range: ValueRange) -> int:
        scale = (value_range.high - value_range.low) / 255
        return self._add_tensor([1, *shape], "int8", [scale], round(-128 - value_range.low / scale))

    def _add_activation_like(self, source: int, shape: Sequence[int]) -> int:
        quantization = self._graph.tensors[source].quantization
        return self._add_tensor([1, *shape], "int8", quantization.scale, quantization.zeroPoint[0])

    def _add_constant(self, array: NDArray[Any], scales: ArrayLike = ()) -> int:
        index = self._add_tensor(array.shape, array.dtype.name, scales)
        self._graph.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return index

    def _add_tensor(
        self, shape: Sequence[int], dtype_name: str, scales: ArrayLike = (), zero_point: int = 0
    ) -> int:
        tensor = schema.TensorT(shape=list(shape), type=_TYPES[dtype_name], name="")
        scale_list = np.asarray(scales).tolist()
        if scale_list:
            tensor.quantization = schema.QuantizationParametersT(
                scale=scale_list, zeroPoint=[zero_point] * len(scale_list)
            )
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def _add_operator(self, code: int, inputs: list[int], output: int, options: Any = None) -> int:
        operator = schema.OperatorT(len(self._model.operatorCodes), inputs, [output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            operator.builtinOptions = options
        self._model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        self._graph.operators.append(operator)
        return output


def _get_padding(stride: int) -> Any:
    return schema.Padding.VALID if stride > 1 else schema.Padding.SAME
