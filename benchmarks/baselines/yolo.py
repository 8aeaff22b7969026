"""The YOLO11n network with random weights, for timing. Omitting box decoding favours the baseline."""

import os
import time
import timeit
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from transom.hal.inference.onnxruntime import import_onnxruntime

INPUT_NAME = "image"
INPUT_SIDE_PX = 320
CLASS_COUNT = 80
BOX_CHANNEL_COUNT = 64
RUNS_PER_TIMING = 10


class Tensor(NamedTuple):
    name: str
    channel_count: int


class _GraphBuilder:
    """Each `add_` method appends ONNX nodes and returns their output. Block names are those of YOLO11."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._rng = np.random.default_rng(0)

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output_name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output_name], **attributes))
        return output_name

    def add_constant(self, values: Any, dtype: type = np.float32) -> str:
        name = f"c{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def add_linear_conv(
        self, x: Tensor, channel_count: int, kernel_side: int = 1, stride: int = 1, group_count: int = 1
    ) -> Tensor:
        weights = self._rng.normal(
            size=(channel_count, x.channel_count // group_count, kernel_side, kernel_side)
        )
        output_name = self.add_node(
            "Conv",
            x.name,
            self.add_constant(weights / weights[0].size ** 0.5),
            self.add_constant(np.full(channel_count, 0.1)),
            strides=[stride] * 2,
            pads=[kernel_side // 2] * 4,
            group=group_count,
        )
        return Tensor(output_name, channel_count)

    def add_conv(
        self, x: Tensor, channel_count: int, kernel_side: int = 1, stride: int = 1, group_count: int = 1
    ) -> Tensor:
        """Add a convolution with a SiLU activation."""
        name = self.add_linear_conv(x, channel_count, kernel_side, stride, group_count).name
        return Tensor(self.add_node("Mul", name, self.add_node("Sigmoid", name)), channel_count)

    def add_downsample(self, x: Tensor, channel_count: int) -> Tensor:
        return self.add_conv(x, channel_count, kernel_side=3, stride=2)

    def add_upsample(self, x: Tensor) -> Tensor:
        scales = self.add_constant([1, 1, 2, 2])
        name = self.add_node(
            "Resize", x.name, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )
        return Tensor(name, x.channel_count)

    def add_sum(self, first: Tensor, second: Tensor) -> Tensor:
        return Tensor(self.add_node("Add", first.name, second.name), first.channel_count)

    def add_concat(self, *parts: Tensor) -> Tensor:
        name = self.add_node("Concat", *(part.name for part in parts), axis=1)
        return Tensor(name, sum(part.channel_count for part in parts))

    def add_split(self, input_name: str, axis: int, *sizes: int) -> list[Tensor]:
        names = [f"n{len(self.nodes)}.{index}" for index in range(len(sizes))]
        self.nodes.append(
            helper.make_node("Split", [input_name, self.add_constant(sizes, np.int64)], names, axis=axis)
        )
        return [Tensor(name, size) for name, size in zip(names, sizes, strict=True)]

    def add_reshape(self, input_name: str, *shape: int) -> str:
        return self.add_node("Reshape", input_name, self.add_constant(shape, np.int64))

    def add_bottleneck(self, x: Tensor, hidden_count: int) -> Tensor:
        hidden = self.add_conv(x, hidden_count, 3)
        return self.add_sum(x, self.add_conv(hidden, x.channel_count, 3))

    def add_c3k2(self, x: Tensor, channel_count: int, hidden_count: int, *, has_c3k: bool = False) -> Tensor:
        shortcut, main = self.add_split(
            self.add_conv(x, 2 * hidden_count).name, 1, hidden_count, hidden_count
        )
        half_count = hidden_count // 2
        if has_c3k:
            branch = self.add_conv(main, half_count)
            branch = self.add_bottleneck(branch, half_count)
            branch = self.add_bottleneck(branch, half_count)
            output = self.add_conv(self.add_concat(branch, self.add_conv(main, half_count)), hidden_count)
        else:
            output = self.add_bottleneck(main, half_count)
        return self.add_conv(self.add_concat(shortcut, main, output), channel_count)

    def add_sppf(self, x: Tensor) -> Tensor:
        levels = [self.add_conv(x, 128)]
        for _ in range(3):
            levels.append(
                Tensor(self.add_node("MaxPool", levels[-1].name, kernel_shape=[5, 5], pads=[2] * 4), 128)
            )
        return self.add_conv(self.add_concat(*levels), 256)

    def add_c2psa(self, x: Tensor) -> Tensor:
        shortcut, main = self.add_split(self.add_conv(x, 256).name, 1, 128, 128)
        main = self.add_sum(main, self.add_attention(main))
        main = self.add_sum(main, self.add_linear_conv(self.add_conv(main, 256), 128))
        return self.add_conv(self.add_concat(shortcut, main), 256)

    def add_attention(self, x: Tensor) -> Tensor:
        spatial_shape = (1, 128, INPUT_SIDE_PX // 32, -1)
        heads = self.add_reshape(self.add_linear_conv(x, 256).name, 1, 2, 128, -1)
        queries, keys, values = self.add_split(heads, 2, 32, 32, 64)
        scores = self.add_node(
            "MatMul", self.add_node("Transpose", keys.name, perm=[0, 1, 3, 2]), queries.name
        )
        context = self.add_node("MatMul", values.name, self.add_node("Softmax", scores, axis=2))
        context_map = Tensor(self.add_reshape(context, *spatial_shape), 128)
        value_map = Tensor(self.add_reshape(values.name, *spatial_shape), 128)
        position_encoding = self.add_linear_conv(value_map, 128, 3, group_count=128)
        return self.add_linear_conv(self.add_sum(context_map, position_encoding), 128)

    def add_detection_head(self, x: Tensor) -> Tensor:
        boxes = x
        classes = x
        for _ in range(2):
            boxes = self.add_conv(boxes, BOX_CHANNEL_COUNT, 3)
            classes = self.add_conv(classes, classes.channel_count, 3, group_count=classes.channel_count)
            classes = self.add_conv(classes, CLASS_COUNT)
        return self.add_concat(
            self.add_linear_conv(boxes, BOX_CHANNEL_COUNT), self.add_linear_conv(classes, CLASS_COUNT)
        )


def build_yolo11n() -> Any:
    """Return the network as an ONNX model. Feature map pN has a stride of 2**N."""
    builder = _GraphBuilder()
    p1 = builder.add_downsample(Tensor(INPUT_NAME, 3), 16)
    p2 = builder.add_c3k2(builder.add_downsample(p1, 32), 64, 16)
    p3 = builder.add_c3k2(builder.add_downsample(p2, 64), 128, 32)
    p4 = builder.add_c3k2(builder.add_downsample(p3, 128), 128, 64, has_c3k=True)
    p5 = builder.add_c3k2(builder.add_downsample(p4, 256), 256, 128, has_c3k=True)
    p5 = builder.add_c2psa(builder.add_sppf(p5))
    p4 = builder.add_c3k2(builder.add_concat(builder.add_upsample(p5), p4), 128, 64)
    p3 = builder.add_c3k2(builder.add_concat(builder.add_upsample(p4), p3), 64, 32)
    p4 = builder.add_c3k2(builder.add_concat(builder.add_downsample(p3, 64), p4), 128, 64)
    p5 = builder.add_c3k2(builder.add_concat(builder.add_downsample(p4, 128), p5), 256, 128, has_c3k=True)
    outputs = [
        helper.make_empty_tensor_value_info(builder.add_detection_head(level).name) for level in (p3, p4, p5)
    ]
    image = helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, (1, 3, INPUT_SIDE_PX, INPUT_SIDE_PX))
    graph = helper.make_graph(builder.nodes, "yolo11n", [image], outputs, builder.initializers)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def measure_inference_ms() -> float:
    """Return the minimum CPU time for one image, in ONNX Runtime on one thread."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Must precede the import, which otherwise starts telemetry.
    onnxruntime = import_onnxruntime()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        build_yolo11n().SerializeToString(), options, ["CPUExecutionProvider"]
    )
    inputs = {INPUT_NAME: np.random.default_rng(0).random((1, 3, INPUT_SIDE_PX, INPUT_SIDE_PX), np.float32)}
    timings_s = timeit.repeat(
        lambda: session.run(None, inputs), timer=time.thread_time, number=RUNS_PER_TIMING
    )
    return 1000 * min(timings_s) / RUNS_PER_TIMING
