"""The background is the reconstruction of the frame from the principal components of earlier frames."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    ColourThreshold,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.frame_history import FrameHistory
from transom.algorithms.features.colour import compute_squared_norms
from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

MAX_FRAME_COUNT = 32
NOISE_VARIANCE_PER_DIMENSION = 1.0
"""Components with less variance are discarded."""


class EigenbackgroundOptions(BackgroundOptions, frozen=True):
    frames: Annotated[
        int, Meta(ge=2, le=MAX_FRAME_COUNT, description="Number of frames in the background matrix.")
    ] = 10
    components: Annotated[
        int, Meta(ge=1, le=MAX_FRAME_COUNT - 1, description="Maximum number of principal components.")
    ] = 4
    levels: ColourThreshold = 16.0


class Eigenbackground(BackgroundModel):
    def __init__(self, options: EigenbackgroundOptions, first_frame: YuvFrame) -> None:
        self._options = options
        self._history = FrameHistory(first_frame.planes, options.frames)
        # Allocated at full capacity, so that memory does not grow as components are found.
        self._basis_buffer = np.zeros((options.components, first_frame.planes.size), np.float32)
        self._eigenspace = self._fit_eigenspace()
        self._is_stale = False

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        vector = frame.planes.ravel()
        reconstruction = self._eigenspace.reconstruct(vector)
        # People bias the fit, so it is repeated with the outliers replaced by their reconstruction.
        is_outlier = np.abs(vector - reconstruction) > 2 * self._options.levels
        inpainted = np.where(is_outlier, reconstruction, vector)
        errors = (vector - self._eigenspace.reconstruct(inpainted)).reshape(frame.planes.shape)
        scores: Plane = np.sqrt(compute_squared_norms(errors[rows])) / self._options.levels
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        # The fit is deferred to the next update, so that one step does not both take a snapshot and fit.
        if self._is_stale and not rows.start:
            self._eigenspace = self._fit_eigenspace()
            self._is_stale = False
        is_snapshot_complete = self._history.add_band(frame.planes, rates, rows)
        if is_snapshot_complete or rates.max() >= 1:
            self._is_stale = True

    def _fit_eigenspace(self) -> Eigenspace:
        vectors = self._history.snapshots.reshape(self._options.frames, -1)
        min_variance = NOISE_VARIANCE_PER_DIMENSION * vectors.shape[1]
        eigenspace = Eigenspace.from_samples(vectors, self._options.components, min_variance)
        basis = self._basis_buffer[: len(eigenspace.basis)]
        basis[:] = eigenspace.basis
        return eigenspace._replace(basis=basis)


METHOD: Method[EigenbackgroundOptions, Detector] = create_background_method(
    name="eigenbackground",
    summary="Principal components of whole frames, so lamps that it has seen may switch on and off.",
    source="Oliver, Rosario and Pentland 2000; Porikli and Yilmaz, section 2.1.4",
    options_class=EigenbackgroundOptions,
    model_class=Eigenbackground,
    bytes_per_pixel=lambda options: 24 * options.frames + 12 * options.components,
)
