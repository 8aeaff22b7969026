"""A particle filter whose likelihood is the similarity of colour histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.histogram import (
    compute_bhattacharyya_coefficient,
    compute_colour_bins,
    compute_histograms,
)
from transom.algorithms.features.patch import create_epanechnikov_kernel
from transom.algorithms.geometry.affine import warp_windows
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    LearningRate,
    ParticleCount,
    PositionNoise,
)
from transom.algorithms.tracking.visual.particle_base import MotionNoise, ParticleOptions, ParticleTracker
from transom.algorithms.types import FloatArray, Frame

KERNEL_RADIUS = 0.55
KERNEL_CENTRES = ((0, -0.2), (0, 0.2))
"""One histogram for the upper half of the box and one for the lower, in fractions of the box size."""


class ColourParticleOptions(ParticleOptions, frozen=True):
    particles: ParticleCount = 120
    position_noise: PositionNoise = 0.15
    learning_rate: LearningRate = 0.015


class ColourParticleTracker(ParticleTracker):
    """The score is the Bhattacharyya coefficient with the model's histograms."""

    options: ColourParticleOptions
    PATCH_SIDE = 12
    SCORE_AT_ZERO_CONFIDENCE = 0.45
    SCORE_AT_FULL_CONFIDENCE = 0.8
    MOTION_NOISE = MotionNoise(log_scale=0.008)
    LOG_LIKELIHOOD_PER_SCORE = 60.0

    def _initialize_model(self, frame: Frame) -> None:
        kernels = [
            create_epanechnikov_kernel(self.patch_size, KERNEL_RADIUS, centre) for centre in KERNEL_CENTRES
        ]
        self._kernels = np.reshape(kernels, (len(kernels), -1))
        self._model_histograms = self._compute_histograms(frame, self.pose)[0]

    def _score_poses(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        return compute_bhattacharyya_coefficient(
            self._compute_histograms(frame, poses), self._model_histograms
        )

    def _update_model(self, frame: Frame) -> None:
        histograms = self._compute_histograms(frame, self.pose)[0]
        self._model_histograms += self.options.learning_rate * (histograms - self._model_histograms)

    def _compute_histograms(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        bins = compute_colour_bins(warp_windows(frame.image, poses, self.patch_size))
        return compute_histograms(bins, self._kernels)


METHOD = define_visual_method(
    name="colour-particles",
    summary="Particle filter on colour histograms. Recovers the target after a large displacement.",
    source="Perez, Hue, Vermaak and Gangnet 2002; Porikli and Yilmaz, section 4.6",
    options_class=ColourParticleOptions,
    tracker_class=ColourParticleTracker,
    memory_per_target_kib=14,
    working_memory_mb=1,
)
