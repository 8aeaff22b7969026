"""The default detector: a small network, trained on rendered scenes, that finds people and their motion."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.calibration import load_calibration
from transom.algorithms.detection.motion_gate import MotionGate, compute_median
from transom.algorithms.detection.neural.mosaic import Mosaic
from transom.algorithms.detection.neural.network import (
    BackendName,
    Network,
    estimate_runtime_mb,
    measure_model_mb,
    select_model_file,
)
from transom.algorithms.detection.neural.postprocessing import Peak, decode_peaks, suppress_peaks
from transom.algorithms.detection.neural.preprocessing import (
    PADDING_LEVEL,
    STRIDE,
    encode_input,
    encode_scale,
)
from transom.algorithms.detection.neural.second_stage import SecondStage
from transom.algorithms.detection.neural.verifier import Verifier
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import RateLimitedDetector
from transom.algorithms.registry import Method, Options, Setup
from transom.algorithms.types import EMPTY_DETECTIONS, CellMask, Detections, FloatArray, Frame, Point

DEFAULT_MODEL_PATH = Path(__file__).with_name("models") / "centre_net.tflite"
DEFAULT_VERIFIER_PATH = DEFAULT_MODEL_PATH.with_name("verifier.tflite")
_MIN_SHOULDERS_PX = 9.5
_MAX_SHOULDERS_PX = 26.0
_PIXELS_PER_SHOULDER_WIDTH = 210_000
"""Times the shoulder width, the pixels of the working image. A close view is cheap, and often crowded."""
_MAX_PIXELS = 640 * 480
_CONTEXT_SHOULDERS = 0.5
_LOW_CONFIDENCE_FRACTION = 0.5
"""A peak above this fraction of the threshold can still start or extend a track."""
_MAX_VELOCITY_INTERVAL_S = 0.3
_MAX_INTERVAL_S = 0.17
"""A walker moves about half a shoulder width in this time."""
_DOUBT_INTERVAL_S = 0.1
"""While a detection near a line is in doubt."""
_RUNNING_SHOULDERS_PER_S = 7.0
_MAX_INTERVAL_FRACTION = 0.15
"""In a close view, the interval is at most this fraction of the time that a runner is in the image."""
_MAX_DISPLACEMENT_SHOULDERS = 1.2
_NEW_PERSON_DISTANCE_SHOULDERS = 2.0
"""Someone this far from all previous detections may be running, so the next frame is not skipped."""


class CentreNetOptions(Options, frozen=True):
    threshold: Annotated[
        float,
        Meta(ge=0.1, le=0.9, description="The confidence at which a detection is as likely a person as not."),
    ] = 0.45
    model: Annotated[
        Path | None,
        Meta(description="A `centre_net.tflite` from `transom train`. Default: the shipped model."),
    ] = None
    verifier_model: Annotated[
        Path | None,
        Meta(description="A `verifier.tflite` from `transom train`. Default: the shipped model."),
    ] = None
    backend: Annotated[
        BackendName,
        Meta(description="`onnxruntime` loads the `.onnx` file beside each model, and can use a GPU."),
    ] = "litert"


def _select_model_files(options: CentreNetOptions) -> dict[str, Path]:
    """Return the file of each model in use, by the name of its option."""
    paths = {
        "model": options.model or DEFAULT_MODEL_PATH,
        "verifier_model": options.verifier_model or DEFAULT_VERIFIER_PATH,
    }
    return {option: select_model_file(path, options.backend) for option, path in paths.items()}


def compute_working_size(view: View) -> tuple[int, int]:
    """Return the width and height to which frames are resized for the network."""
    shoulder_width = compute_median(view.compute_shoulder_widths(view.compute_cell_centres()))
    width = math.sqrt(_PIXELS_PER_SHOULDER_WIDTH * shoulder_width / view.aspect)
    width = min(max(width, _MIN_SHOULDERS_PX / shoulder_width), _MAX_SHOULDERS_PX / shoulder_width)
    width = min(width, math.sqrt(_MAX_PIXELS / view.aspect))
    return max(round(width / STRIDE), 1) * STRIDE, max(round(width * view.aspect / STRIDE), 1) * STRIDE


class CentreNet:
    """Runs the network on a mosaic of the requested cells, at a rate that follows the people's speed."""

    def __init__(self, options: CentreNetOptions, setup: Setup) -> None:
        view = setup.view
        self._threshold = options.threshold
        self._size = compute_working_size(view)
        width, height = self._size
        self._pixel_size = (1 / width, view.aspect / height)
        shoulders_px = (
            view.compute_shoulder_widths(view.compute_cell_centres()).reshape(view.grid_shape) * width
        )
        pixel_shoulders_px = np.asarray(cv2.resize(shoulders_px, self._size), np.float64)
        self._scale = encode_scale(pixel_shoulders_px)[None]
        self._margin_px = round(_CONTEXT_SHOULDERS * compute_median(shoulders_px))
        self._motion_gate = MotionGate(view, self._size)
        running_speed = _RUNNING_SHOULDERS_PER_S * view.centre_shoulder_width
        self._max_interval_s = min(
            _MAX_INTERVAL_S, _MAX_INTERVAL_FRACTION * min(1, view.aspect) / running_speed
        )
        self.min_interval_s = self._max_interval_s
        self._previous_chests: list[Point] = []
        paths = _select_model_files(options)
        self._network = Network(setup, paths["model"], "model")
        self._min_confidence = _LOW_CONFIDENCE_FRACTION * self._threshold
        verifier = Verifier(setup, paths["verifier_model"], "verifier_model")
        self.second_stage = SecondStage(verifier, view, load_calibration().verifier)

    def detect_motion(self, frame: Frame) -> CellMask:
        return self._motion_gate.detect_motion(frame.t, frame.image)

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        mosaic = Mosaic(cells, self._size, self._margin_px)
        layers = mosaic.gather(self._motion_gate.layers, PADDING_LEVEL)
        input_tensor = encode_input(layers, mosaic.gather(self._scale, 0)[0])
        raw_peaks = decode_peaks(self._network.run(input_tensor), mosaic, self._min_confidence)
        peaks = suppress_peaks(raw_peaks, self._min_confidence)
        self.min_interval_s = self._choose_interval_s(peaks)
        self._previous_chests = [peak.chest for peak in peaks]
        self.second_stage.set_detections(frame.t, self._to_detections(peaks) if peaks else EMPTY_DETECTIONS)
        return self.second_stage.get_corrected_detections()

    def request_refinement(self, line_distances: FloatArray) -> int:
        candidate_count = self.second_stage.select_candidates(line_distances)
        if candidate_count:
            self.min_interval_s = min(self.min_interval_s, _DOUBT_INTERVAL_S)
        return candidate_count

    def refine(self, frame: Frame, candidate_count: int) -> Detections:
        self.second_stage.examine_candidates(frame, candidate_count)
        return self.second_stage.get_corrected_detections()

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return self._motion_gate.update_background(occupied)

    def _choose_interval_s(self, peaks: list[Peak]) -> float:
        interval_s = self._max_interval_s
        for peak in peaks:
            if peak.confidence <= (1 + 2 * self._threshold) / 3:
                continue
            max_distance = _NEW_PERSON_DISTANCE_SHOULDERS * peak.width
            if not any(math.dist(peak.chest, chest) <= max_distance for chest in self._previous_chests):
                return 0.0
            displacement_shoulders = max(math.hypot(*peak.displacement) / peak.width, 1e-3)
            limit_s = _MAX_DISPLACEMENT_SHOULDERS * self._motion_gate.elapsed_s / displacement_shoulders
            interval_s = min(interval_s, 0.8 * limit_s)
        return interval_s

    def _to_detections(self, peaks: list[Peak]) -> Detections:
        pixel_width, pixel_height = self._pixel_size
        elapsed_s = self._motion_gate.elapsed_s
        points = []
        boxes = []
        velocities = []
        for peak in peaks:
            x = peak.chest[0] * pixel_width
            y = peak.chest[1] * pixel_height
            half_width = peak.width * pixel_width / 2
            points.append((x, y))
            boxes.append((x - half_width, y - half_width, x + half_width, y + half_width))
            displacement_x, displacement_y = peak.displacement
            velocities.append(
                (displacement_x * pixel_width / elapsed_s, displacement_y * pixel_height / elapsed_s)
            )
        return Detections(
            points=np.array(points),
            boxes=np.array(boxes),
            scores=np.array([self._to_score(peak.confidence) for peak in peaks]),
            velocities=np.array(velocities) if elapsed_s < _MAX_VELOCITY_INTERVAL_S else None,
        )

    def _to_score(self, confidence: float) -> float:
        """Map the confidence piecewise linearly, so that the threshold becomes a score of 0.5."""
        span = 1 - self._threshold if confidence > self._threshold else self._threshold
        return 0.5 + (confidence - self._threshold) / span / 2


def _estimate_memory_mb(options: CentreNetOptions, setup: Setup) -> float:
    paths = _select_model_files(options)
    model_mb = sum(measure_model_mb(path, option) for option, path in paths.items())
    runtime_mb = estimate_runtime_mb(list(paths.values()))
    return runtime_mb + 2 * model_mb + math.prod(compute_working_size(setup.view)) * 150 / 2**20


METHOD: Method[CentreNetOptions, RateLimitedDetector] = Method(
    name="centre-net",
    role="detector",
    summary="A small network that detects people from above, and runs only where the image changes.",
    source="After Zhou, Koltun and Krähenbühl 2020, Tracking Objects as Points",
    options=CentreNetOptions,
    build=CentreNet,
    estimate_memory_mb=_estimate_memory_mb,
)
