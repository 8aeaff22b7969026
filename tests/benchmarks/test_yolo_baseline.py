import math
from importlib.util import find_spec

import pytest

from tests.support.commands import require_or_skip

PUBLISHED_PARAMETER_COUNT = 2_616_248
BOX_DECODER_PARAMETER_COUNT = 16


@pytest.mark.slow
def test_baseline_has_the_published_parameter_count_of_yolo11n():
    require_or_skip(find_spec("onnx"), "ONNX, from the train extra")
    from transom.benchmarks.baselines.yolo import build_yolo11n

    graph = build_yolo11n().graph
    conv_inputs = {name for node in graph.node if node.op_type == "Conv" for name in node.input}
    parameter_count = sum(
        math.prod(tensor.dims) for tensor in graph.initializer if tensor.name in conv_inputs
    )
    assert parameter_count == PUBLISHED_PARAMETER_COUNT - BOX_DECODER_PARAMETER_COUNT
