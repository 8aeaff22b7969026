"""Selects the inference back end for a model file."""

from pathlib import Path

from transom.hal.inference.litert import LiteRtBackend
from transom.hal.inference.onnxruntime import OnnxRuntimeBackend


def load_backend(path: Path) -> LiteRtBackend | OnnxRuntimeBackend:
    """Load an `.onnx` file into ONNX Runtime, and any other into LiteRT."""
    return OnnxRuntimeBackend(path) if path.suffix == ".onnx" else LiteRtBackend(path)
