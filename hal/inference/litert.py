"""The LiteRT inference back end. It needs less than half the memory of ONNX Runtime."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_STDERR_FD = 2


class LiteRtBackend:
    """Runs a fully convolutional `.tflite` model on one thread.

    Attributes:
        name: The runtime and its version.
        input_shape: (1, None, None, channels). The height and width may change between calls.

    Raises:
        OSError: `path` cannot be read.
        ValueError: `path` is not a LiteRT model.
    """

    input_layout: Literal["NHWC"] = "NHWC"

    def __init__(self, path: Path) -> None:
        with warnings.catch_warnings():
            # The import warns that Python 3.10 is old, but JetPack 6 has no other.
            warnings.simplefilter("ignore", FutureWarning)
            from ai_edge_litert import __version__
            from ai_edge_litert.interpreter import Interpreter

        self.name = f"LiteRT {__version__} (CPU)"
        self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
        with _suppress_stderr():
            self._interpreter.allocate_tensors()
        input_details = self._interpreter.get_input_details()[0]
        self.input_shape = (1, None, None, int(input_details["shape"][-1]))
        self.input_dtype: np.dtype[Any] = np.dtype(input_details["dtype"])
        self._input_index = input_details["index"]
        self._output_index = self._interpreter.get_output_details()[0]["index"]
        self._allocated_shape: tuple[int, ...] = ()

    def run(self, input_tensor: NDArray[Any]) -> NDArray[Any]:
        """Return the output for `input_tensor`. Both include the batch axis."""
        if input_tensor.shape != self._allocated_shape:
            self._allocated_shape = input_tensor.shape
            self._interpreter.resize_tensor_input(self._input_index, input_tensor.shape)
            self._interpreter.allocate_tensors()
        self._interpreter.set_tensor(self._input_index, input_tensor)
        self._interpreter.invoke()
        output_tensor: NDArray[Any] = self._interpreter.get_tensor(self._output_index)
        return output_tensor


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Hide the line that LiteRT's native code logs at start-up. Its Python API has no log level."""
    saved_fd = os.dup(_STDERR_FD)
    with Path(os.devnull).open("w") as null_device:
        os.dup2(null_device.fileno(), _STDERR_FD)
    try:
        yield
    finally:
        os.dup2(saved_fd, _STDERR_FD)
        os.close(saved_fd)
