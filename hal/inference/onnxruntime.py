"""The ONNX Runtime inference back end. It uses TensorRT or CUDA if the installed build provides them."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

CPU_PROVIDER = "CPUExecutionProvider"
TENSORRT_PROVIDER = "TensorrtExecutionProvider"
GPU_PROVIDERS = (TENSORRT_PROVIDER, "CUDAExecutionProvider")
"""In order of preference."""
GPU_INPUT_SIZE = {"height": 256, "width": 320}
"""The GPU providers compile for each input shape, so the model's named axes are fixed to these sizes."""
LOG_SEVERITY_ERROR = 3


def import_onnxruntime() -> Any:
    """Return the module, with its telemetry off. By default it sends usage events to its vendor."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


class OnnxRuntimeBackend:
    """Runs an `.onnx` model with a float32 NHWC input and an NCHW output. `run` returns NHWC.

    Attributes:
        name: The runtime, its version, and the provider that the session uses.
        input_shape: (1, height, width, channels). The height and width are None unless the file or a GPU
            provider fixes them.

    Raises:
        ImportError: ONNX Runtime is not installed.
        OSError: `path` cannot be read.
        ValueError: `path` is not an ONNX model.
    """

    input_layout: Literal["NHWC"] = "NHWC"
    input_dtype: np.dtype[Any] = np.dtype(np.float32)

    def __init__(self, path: Path) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = LOG_SEVERITY_ERROR
        # A pattern would be planned and stored for each input shape.
        options.enable_mem_pattern = False
        available_providers = onnxruntime.get_available_providers()
        gpu_providers = [name for name in GPU_PROVIDERS if name in available_providers]
        if gpu_providers:
            for axis_name, size in GPU_INPUT_SIZE.items():
                options.add_free_dimension_override_by_name(axis_name, size)
        providers = [(name, _build_provider_options(name)) for name in (*gpu_providers, CPU_PROVIDER)]
        model = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers)
        except Exception as error:  # Its exceptions share no narrower base class.
            raise ValueError(str(error)) from error
        model_input = self._session.get_inputs()[0]
        self._input_name = model_input.name
        self.input_shape = tuple(size if isinstance(size, int) else None for size in model_input.shape)
        provider_name = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self.name = f"ONNX Runtime {onnxruntime.__version__} ({provider_name})"

    def run(self, input_tensor: NDArray[Any]) -> NDArray[Any]:
        """Return the output for `input_tensor`, or raise `ValueError`. Both include the batch axis."""
        try:
            outputs = self._session.run(None, {self._input_name: input_tensor})
        except Exception as error:
            raise ValueError(str(error)) from error
        return np.ascontiguousarray(outputs[0].transpose(0, 2, 3, 1))


def _build_provider_options(provider_name: str) -> dict[str, str]:
    """Under systemd, TensorRT keeps its engine in the unit's cache directory, so that it is built once."""
    cache_directory = os.environ.get("CACHE_DIRECTORY")
    if provider_name != TENSORRT_PROVIDER or not cache_directory:
        return {}
    return {"trt_engine_cache_enable": "True", "trt_engine_cache_path": cache_directory}
