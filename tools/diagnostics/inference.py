"""Names the inference back end that the configured detector uses on this board."""

from pathlib import Path

from transom.algorithms.interfaces import InferenceBackend
from transom.algorithms.registry import InvalidOptionError, Setup
from transom.appliance.settings.schema import Settings
from transom.hal.inference.loader import load_backend
from transom.tools.diagnostics.result import CheckResult


def check_inference(settings: Settings) -> CheckResult:
    """Build the detector, because only a loaded model shows which provider the runtime has accepted."""
    descriptions = []

    def load_and_record(path: Path) -> InferenceBackend:
        backend = load_backend(path)
        _, height, width, _ = backend.input_shape
        shape_text = f", with a fixed input of {width}x{height}" if height and width else ""
        descriptions.append(f"{backend.name} runs {path.name}{shape_text}")
        return backend

    view = settings.scene.create_view(settings.camera.size)
    try:
        settings.detector.build(Setup(view, settings.budget.max_tracks, load_model=load_and_record))
    except InvalidOptionError as error:
        message, option_name = error.args
        return CheckResult("FAIL", "back end", f"detector.{option_name}: {message}")
    summary = (
        "; ".join(descriptions) or f"none, because {settings.detector.method.name} has no neural network"
    )
    return CheckResult("ok", "back end", summary)
