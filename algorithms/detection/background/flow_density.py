"""Variable-bandwidth kernel density estimation over colour and optical flow.

A measurement has seven planes: three of colour, two of flow in shoulder widths per second, and the flow's
variance along x and y. The flow bandwidth of a comparison is the sum of the two measurements' variances.
"""

from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundModel,
    BackgroundOptions,
    DeviationThreshold,
    YuvFrame,
    compute_noise_variance,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.sample_store import SampleStore, convert_densities_to_scores
from transom.algorithms.features.colour import Planes, compute_squared_norms
from transom.algorithms.features.flow import DenseFlow, FlowField
from transom.algorithms.features.gradients import compute_gradients
from transom.algorithms.interfaces import Detector
from transom.algorithms.jit import kernel
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

FLOW_PLANE = 3
FLOW_VARIANCE_PLANE = 5
MIN_FLOW_VARIANCE = 0.02
FLOW_VARIANCE_PER_SQUARED_SPEED = 0.02
TEXTURELESS_FLOW_VARIANCE = 1.5


class FlowDensityOptions(BackgroundOptions, frozen=True):
    samples: Annotated[int, Meta(ge=4, le=32, description="Number of samples per pixel.")] = 10
    deviations: DeviationThreshold = 4.0


@kernel
def _sum_kernels(
    samples: NDArray[Any],
    measurement: Planes,
    colour_variances: Plane,
    squared_threshold: np.float32,
    kernel_sums: Plane,
) -> None:
    """Add the Epanechnikov kernel of each sample to `kernel_sums`."""
    for y in range(len(measurement)):
        for sample in samples[y]:
            for x in range(measurement.shape[2]):
                colour_error = np.float32(0)
                for plane in range(FLOW_PLANE):
                    colour_error += (measurement[y, plane, x] - sample[plane, x]) ** 2
                distance = colour_error / colour_variances[y, x]
                for axis in range(2):
                    flow_error = measurement[y, FLOW_PLANE + axis, x] - sample[FLOW_PLANE + axis, x]
                    variance_plane = FLOW_VARIANCE_PLANE + axis
                    flow_variance = measurement[y, variance_plane, x] + sample[variance_plane, x]
                    distance += flow_error * flow_error / flow_variance
                kernel_sums[y, x] += max(np.float32(1) - distance / squared_threshold, np.float32(0))


class FlowDensity(BackgroundModel):
    def __init__(self, options: FlowDensityOptions, first_frame: YuvFrame) -> None:
        self._squared_threshold = np.float32(options.deviations**2)
        self._sample_count = options.samples
        self._dense_flow = DenseFlow(first_frame.to_grey())
        self._previous_t = first_frame.t
        self._measurement = _create_measurement(
            first_frame, np.zeros((*first_frame.luma.shape, 2), np.float32)
        )
        self._store = SampleStore(self._measurement, options.samples)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        elapsed_s = frame.compute_elapsed_s(self._previous_t)
        self._previous_t = frame.t
        velocities = self._dense_flow.compute_backward_flow(frame.to_grey())
        velocities /= elapsed_s * SHOULDER_WIDTH_PIXELS
        self._measurement = _create_measurement(frame, velocities)
        colour_variances = compute_noise_variance(frame.luma[rows])
        kernel_sums = np.zeros(frame.luma[rows].shape, np.float32)
        _sum_kernels(
            self._store.samples[rows],
            self._measurement[rows],
            colour_variances,
            self._squared_threshold,
            kernel_sums,
        )
        return convert_densities_to_scores(kernel_sums / self._sample_count)

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        band = np.concatenate([frame.planes[rows], self._measurement[rows, FLOW_PLANE:]], axis=1)
        self._store.add_band(band, rates, rows)


def _create_measurement(frame: YuvFrame, velocities: FlowField) -> Planes:
    """An edge constrains only the flow across it (the aperture problem), so each axis has a variance."""
    gradients = compute_gradients(frame.luma)
    gradient_energies = np.stack([cv2.blur(gradient * gradient, (3, 3)) for gradient in gradients], axis=1)
    flow_planes = velocities.transpose(0, 2, 1)
    flow_variances = (
        MIN_FLOW_VARIANCE
        + FLOW_VARIANCE_PER_SQUARED_SPEED * compute_squared_norms(flow_planes)[:, None]
        + TEXTURELESS_FLOW_VARIANCE / (gradient_energies + 1)
    )
    return np.concatenate([frame.planes, flow_planes, flow_variances], axis=1)


METHOD: Method[FlowDensityOptions, Detector] = create_background_method(
    name="flow-density",
    summary="Kernel density over colour and flow. Detects a person who moves against an escalator.",
    source="Mittal and Paragios 2004; Porikli and Yilmaz, section 2.1.3",
    options_class=FlowDensityOptions,
    model_class=FlowDensity,
    bytes_per_pixel=lambda options: 28 * options.samples + 80,
)
