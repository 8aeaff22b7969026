"""Detects a stalled, frozen, dark, covered or moved camera from its frames."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import Image
from transom.appliance.analytics.intervals import Visibility
from transom.common.protocol.messages import CameraState

SAMPLE_INTERVAL_S = 0.5
SAMPLE_SIZE = (128, 96)
THUMBNAIL_SIZE = (32, 24)
STALL_TIMEOUT_S = 3.0
MIN_DURATION_S: dict[CameraState, float] = {"frozen": 4.0, "dark": 4.0, "covered": 4.0, "knocked": 20.0}
"""How long a condition must last to be reported. A compressed stream of a still scene repeats frames."""
RTSP_MIN_DURATION_S: dict[CameraState, float] = MIN_DURATION_S | {"frozen": 30.0}
"""A network camera may repeat a still scene until its next key frame."""
DESCRIPTIONS: dict[CameraState, str] = {
    "frozen": "the camera repeats one image; it is being reopened",
    "dark": "the image is too dark to detect people; if the lights are on, uncover the lens",
    "covered": "the image has no detail; uncover or clean the lens",
    "knocked": "the camera has moved, so the lines may be misplaced; "
    "move it back, or check the lines and run `transom accept-view`",
}
MOVED_ALERT_NAME = "camera_knocked"

MIN_BRIGHTNESS = 16
"""Of 255, for the brightest pixel of the thumbnail."""
MIN_EDGE_CONTRAST = 0.02
"""The difference from the local mean, as a fraction of that mean. Sensor noise is below it."""
EDGE_THRESHOLD = 0.5
"""The magnitude of `MIN_EDGE_CONTRAST` in an edge image."""
MIN_EDGE_FRACTION = 0.01
"""A thumbnail with a smaller fraction of edge pixels is covered."""
MIN_RELATIVE_EDGE_FRACTION = 0.15
"""So is one with less than this fraction of the reference's edge pixels."""
MIN_REFERENCE_EDGE_FRACTION = 0.1
"""With fewer edge pixels in the reference, movement cannot be detected."""
MIN_CORRELATION = 0.35
MIN_SHIFTED_CORRELATION = 0.6
SEARCH_MARGIN_PX = 6
MIN_REFERENCE_SAMPLES = 20
MAX_REFERENCE_SAMPLES = 1200
"""The time constant of the reference's running mean."""
EXPORT_INTERVAL_S = 900.0
INT8_SCALE = 127

EdgeImage = NDArray[np.float32]
"""Shape (height, width) of `THUMBNAIL_SIZE`, with values from -1 to 1."""


class CameraMonitor:
    """Classifies two frames a second, and learns the reference view from the usable ones.

    Attributes:
        state: The current camera state.
        detail: The description of `state` and its fix, if it is a problem.
        reference_edges: The reference to persist, or None until it is learnt. It changes at most once in
            `EXPORT_INTERVAL_S`, to limit disk writes.
    """

    def __init__(self, t: float, reference_edges: bytes | None = None, *, has_moved: bool = False) -> None:
        """Start at time `t`. Without `reference_edges`, the reference is learnt from the next frames."""
        self.state: CameraState = "starting"
        self.detail = ""
        self.reference_edges = reference_edges
        width, height = THUMBNAIL_SIZE
        self._reference = np.zeros((height, width), np.float32)
        self._reference_sample_count = 0
        if reference_edges:
            self._reference += np.frombuffer(reference_edges, np.int8).reshape(height, width) / INT8_SCALE
            self._reference_sample_count = MAX_REFERENCE_SAMPLES
        # Unlike `state`, this outlasts a stall or darkness, until the view matches the reference again.
        self._has_moved = has_moved
        self._previous_sample: Image | None = None
        self._last_frame_t = t
        self._last_export_t = t
        self._last_ok_t = t
        self._next_sample_t = -math.inf
        self._sample_state: CameraState = "ok"
        self._sample_state_start_t = t

    @property
    def problems(self) -> dict[str, str]:
        """The descriptions of the current problems, by alert name."""
        problems = {MOVED_ALERT_NAME: DESCRIPTIONS["knocked"]} if self._has_moved else {}
        if self.state not in ("starting", "ok"):
            problems[f"camera_{self.state}"] = self.detail
        return problems

    def process_missing_frame(self, t: float, error_message: str | None) -> None:
        """Record that a read timed out, or failed with `error_message`."""
        has_timed_out = self.state not in ("starting", "stalled") and t - self._last_frame_t > STALL_TIMEOUT_S
        if error_message or has_timed_out:
            self.state = "stalled"
            self.detail = error_message or f"the camera has delivered no frame for {STALL_TIMEOUT_S:g} s"

    def process_frame(self, t: float, image: Image, *, has_people: bool, is_rtsp: bool = False) -> Visibility:
        """Update `state` from a BGR or grey `image`, and return whether its time counts as observed."""
        self._last_frame_t = t
        if self.state in ("starting", "stalled"):
            self.state = "ok"
            self._sample_state = "ok"
            self._last_ok_t = t
            self._next_sample_t = t
        if t >= self._next_sample_t:
            self._next_sample_t = t + SAMPLE_INTERVAL_S
            min_durations_s = RTSP_MIN_DURATION_S if is_rtsp else MIN_DURATION_S
            self._update_state(t, self._process_sample(t, image, has_people), min_durations_s)
        if self.state != "ok":
            return "blind"
        return "clear" if self._sample_state == "ok" else "doubtful"

    def _update_state(
        self, t: float, sample_state: CameraState, min_durations_s: dict[CameraState, float]
    ) -> None:
        if sample_state != self._sample_state:
            self._sample_state = sample_state
            self._sample_state_start_t = t
        if sample_state == "ok":
            self.state = "ok"
            self._has_moved = False
            self._last_ok_t = t
            return
        start_t = self._last_ok_t if self.state == "ok" else self._sample_state_start_t
        is_known_movement = sample_state == "knocked" and self._has_moved
        if is_known_movement or t - start_t >= min_durations_s[sample_state]:
            self._has_moved |= sample_state == "knocked"
            self.state = sample_state
            self.detail = DESCRIPTIONS[sample_state]

    def _process_sample(self, t: float, image: Image, has_people: bool) -> CameraState:
        sample = cv2.resize(image, SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
        is_repeated = self._previous_sample is not None and np.array_equal(sample, self._previous_sample)
        self._previous_sample = sample
        grey = sample if sample.ndim == 2 else cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY)
        thumbnail = cv2.resize(grey.astype(np.float32), THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        if thumbnail.max() < MIN_BRIGHTNESS:
            return "dark"
        edges = _compute_edges(thumbnail)
        has_reference = self._reference_sample_count >= MIN_REFERENCE_SAMPLES
        reference_edge_fraction = _compute_edge_fraction(self._reference) if has_reference else 0
        min_edge_fraction = max(MIN_EDGE_FRACTION, MIN_RELATIVE_EDGE_FRACTION * reference_edge_fraction)
        if not has_people and _compute_edge_fraction(edges) < min_edge_fraction:
            return "covered"
        if is_repeated:
            return "frozen"
        if reference_edge_fraction >= MIN_REFERENCE_EDGE_FRACTION and self._detect_movement(
            edges, has_people
        ):
            return "knocked"
        self._update_reference(t, edges)
        return "ok"

    def _detect_movement(self, edges: EdgeImage, has_people: bool) -> bool:
        if cv2.matchTemplate(edges, self._reference, cv2.TM_CCOEFF_NORMED)[0, 0] >= MIN_CORRELATION:
            return False
        if not has_people or self._has_moved:
            return True
        # A crowd also lowers the correlation, so the reference must match at another position.
        margin = SEARCH_MARGIN_PX
        reference_centre = self._reference[margin:-margin, margin:-margin]
        correlations = cv2.matchTemplate(edges, reference_centre, cv2.TM_CCOEFF_NORMED)
        unshifted_correlation = correlations[margin, margin]
        return bool(correlations.max() >= max(MIN_SHIFTED_CORRELATION, 2 * unshifted_correlation))

    def _update_reference(self, t: float, edges: EdgeImage) -> None:
        self._reference_sample_count = min(self._reference_sample_count + 1, MAX_REFERENCE_SAMPLES)
        self._reference += (edges - self._reference) / self._reference_sample_count
        is_newly_learnt = self._reference_sample_count == MIN_REFERENCE_SAMPLES
        if is_newly_learnt or t - self._last_export_t > EXPORT_INTERVAL_S:
            self._last_export_t = t
            self.reference_edges = (INT8_SCALE * self._reference).astype(np.int8).tobytes()


def _compute_edges(thumbnail: Image) -> EdgeImage:
    """Return the local contrast, clipped so that a patch of sunlight weighs no more than floor texture."""
    local_mean = cv2.blur(thumbnail, (3, 3))
    saturating_difference = MIN_EDGE_CONTRAST / EDGE_THRESHOLD * (local_mean + MIN_BRIGHTNESS)
    edges: EdgeImage = np.clip((thumbnail - local_mean) / saturating_difference, -1, 1)
    return edges


def _compute_edge_fraction(edges: EdgeImage) -> float:
    return float(np.count_nonzero(np.abs(edges) > EDGE_THRESHOLD) / edges.size)
