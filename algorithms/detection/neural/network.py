"""Loads a `centre-net` model into an inference back end, and adapts its tensor layout."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import (
    ALIGNMENT,
    INPUT_CHANNEL_COUNT,
    OUTPUT_CHANNEL_COUNT,
    STRIDE,
)
from transom.algorithms.detection.neural.tiling import run_tiled
from transom.algorithms.interfaces import InferenceBackend
from transom.algorithms.registry import InvalidOptionError, Setup

BackendName = Literal["litert", "onnxruntime"]

_LITERT_IDENTIFIER = b"TFL3"
_ONNX_SUFFIX = ".onnx"
_LITERT_MEMORY_MB = 24
_ONNX_RUNTIME_MEMORY_MB = 50
"""With the CPU provider."""


def load_model(
    setup: Setup,
    path: Path,
    option: str,
    input_shape: tuple[int, int, int],
    output_shape: tuple[int, int, int],
) -> InferenceBackend:
    """Load the file that the option named `option` selected, and check that it maps one shape to the other.

    Raises:
        InvalidOptionError: The file cannot be loaded, or it has other tensors.
    """
    try:
        backend = setup.load_model(path)
        actual_shape = run_model(backend, np.zeros(input_shape, np.int8)).shape
    except ImportError as error:
        raise InvalidOptionError(f"cannot load {path} ({error}); see docs/accelerators.md", option) from error
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidOptionError(f"{path} is not a usable centre-net model: {error}", option) from error
    if actual_shape != output_shape:
        raise InvalidOptionError(f"{path} has output shape {actual_shape}, expected {output_shape}", option)
    return backend


class Network:
    """The first stage, from the model file that the option named `option` selected."""

    def __init__(self, setup: Setup, path: Path, option: str) -> None:
        input_shape = (ALIGNMENT, ALIGNMENT, INPUT_CHANNEL_COUNT)
        output_shape = (ALIGNMENT // STRIDE, ALIGNMENT // STRIDE, OUTPUT_CHANNEL_COUNT)
        self._backend = load_model(setup, path, option, input_shape, output_shape)

    def run(self, input_tensor: NDArray[np.int8]) -> NDArray[Any]:
        """Map (height, width, INPUT_CHANNEL_COUNT) to (rows, columns, OUTPUT_CHANNEL_COUNT)."""
        return run_model(self._backend, input_tensor)


def run_model(backend: InferenceBackend, input_tensor: NDArray[np.int8]) -> NDArray[Any]:
    """Return the output for one (height, width, channels) tensor, in tiles if the model needs that."""
    _, height, width, _ = backend.input_shape
    if height and width and (height, width) != input_tensor.shape[:2]:
        return run_tiled(partial(_run_backend, backend), input_tensor, (height, width))
    return _run_backend(backend, input_tensor)


def _run_backend(backend: InferenceBackend, input_tensor: NDArray[np.int8]) -> NDArray[Any]:
    # A model may take several adjacent pixels as one with more channels, which is faster.
    channel_count = backend.input_shape[-1] or input_tensor.shape[-1]
    batch = input_tensor.reshape(1, len(input_tensor), -1, channel_count)
    output_tensor: NDArray[Any] = backend.run(batch.astype(backend.input_dtype, copy=False))[0]
    return output_tensor


def select_model_file(path: Path, backend: BackendName) -> Path:
    """Return `path` or, for ONNX Runtime, the `.onnx` file beside it. The suffix selects the back end."""
    return path.with_suffix(_ONNX_SUFFIX) if backend == "onnxruntime" else path


def estimate_runtime_mb(paths: list[Path]) -> float:
    """Return the memory of the runtimes that the model files at `paths` need, in MiB."""
    return sum(
        {_ONNX_RUNTIME_MEMORY_MB if path.suffix == _ONNX_SUFFIX else _LITERT_MEMORY_MB for path in paths}
    )


def measure_model_mb(path: Path, option: str) -> float:
    """Return the size of a model file in MiB.

    Raises:
        InvalidOptionError: The file cannot be read, or is neither an `.onnx` file nor a LiteRT model.
    """
    try:
        with path.open("rb") as file:
            header = file.read(8)
    except OSError as error:
        raise InvalidOptionError(f"cannot read {path}: {error.strerror}", option) from error
    if path.suffix != _ONNX_SUFFIX and not header.endswith(_LITERT_IDENTIFIER):
        raise InvalidOptionError(f"{path} is not a .tflite model from `transom train`", option)
    return path.stat().st_size / 2**20
