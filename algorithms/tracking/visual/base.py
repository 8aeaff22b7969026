"""Base class of the visual trackers.

A tracker resamples its target to a patch of about `PATCH_SIDE` pixels square, so its CPU time does not depend
on the target's size. "Patch pixels" are pixels at that scale.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.geometry.affine import Box, Size, states_to_poses, warp_windows
from transom.algorithms.tracking.visual.options import VisualTrackerOptions
from transom.algorithms.types import FloatArray, Frame, Image

# Parts of an affine state; see `states_to_poses`.
CENTRE = slice(0, 2)
LOG_SIZE = slice(2, 4)
LOG_WIDTH = 2
LOG_HEIGHT = 3
SKEW = 5

MIN_BOX_SIDE_PIXELS = 4
MAX_PATCH_ASPECT_RATIO = 3.0
OCCLUSION_CONFIDENCE = 0.35
"""Below this confidence the target counts as occluded, and the appearance model is not updated."""


class VisualTracker(ABC):
    """Tracks one target. Call `initialize_target` on its first frame, then `update` on each later one.

    Attributes:
        options: A subclass narrows their type to its method's.
        state: (6,) affine state of the target, in image pixels.
        patch_size: Width and height of the target in patch pixels.
        neighbour_boxes: Boxes of the other targets that touch this one. The caller sets them.
    """

    PATCH_SIDE: ClassVar[int] = 32
    SCORE_AT_ZERO_CONFIDENCE: ClassVar[float]
    SCORE_AT_FULL_CONFIDENCE: ClassVar[float]
    state: FloatArray
    patch_size: Size

    def __init__(self, options: VisualTrackerOptions) -> None:
        self.neighbour_boxes: Sequence[Box] = ()
        self.options = options

    @property
    def box(self) -> Box:
        """The target's centre and size in image pixels, without its rotation."""
        x, y = self.state[CENTRE].tolist()
        return Box(x, y, math.exp(self.state[LOG_WIDTH]), math.exp(self.state[LOG_HEIGHT]))

    @property
    def pose(self) -> FloatArray:
        """The (3, 3) matrix of `state`."""
        pose: FloatArray = states_to_poses(self.state[None])[0]
        return pose

    def initialize_target(self, frame: Frame, box: Box) -> None:
        """Start tracking the target in `box`, and discard any previous target."""
        aspect_ratio = min(max(box.width / box.height, 1 / MAX_PATCH_ASPECT_RATIO), MAX_PATCH_ASPECT_RATIO)
        width_scale = math.sqrt(aspect_ratio)
        self.state = box.to_state()
        self.patch_size = (round(self.PATCH_SIDE * width_scale), round(self.PATCH_SIDE / width_scale))
        self._rng = np.random.default_rng(self.options.seed)
        self._initialize_model(frame)

    def update(self, frame: Frame, predicted_shift: ArrayLike = (0, 0), *, can_learn: bool = True) -> float:
        """Locate the target in `frame`, and return a confidence from 0 to 1.

        Args:
            frame: The next frame.
            predicted_shift: Expected displacement since the previous frame, in image pixels.
            can_learn: Whether the appearance model may be updated from this frame.
        """
        self.state[CENTRE] += np.asarray(predicted_shift)
        score = self._locate_target(frame)
        height, width = frame.image.shape[:2]
        max_side = 2 * max(width, height)
        self.state[CENTRE] = np.clip(self.state[CENTRE], 0, (width, height))
        self.state[LOG_SIZE] = np.clip(
            self.state[LOG_SIZE], math.log(MIN_BOX_SIDE_PIXELS), math.log(max_side)
        )
        score_range = self.SCORE_AT_FULL_CONFIDENCE - self.SCORE_AT_ZERO_CONFIDENCE
        confidence = min(max((score - self.SCORE_AT_ZERO_CONFIDENCE) / score_range, 0.0), 1.0)
        if can_learn and confidence >= OCCLUSION_CONFIDENCE:
            self._update_model(frame)
        return confidence

    def compute_contours(self) -> list[FloatArray]:
        """Return the (n, 2) outline of each of the target's regions, in image pixels, if it is estimated."""
        return []

    def get_padded_size(self, margin: int) -> Size:
        """Return `patch_size` with `margin` patch pixels added on every side."""
        width, height = self.patch_size
        return width + 2 * margin, height + 2 * margin

    def extract_patch(self, image: Image, margin: int = 0, state: FloatArray | None = None) -> NDArray[Any]:
        """Return the target's region of `image` as a float32 array of (channels, height, width).

        Args:
            image: A colour or grey image.
            margin: Border on every side, in patch pixels.
            state: The region to extract. The default is the current state.
        """
        if state is None:
            state = self.state
        padded_size = self.get_padded_size(margin)
        pose = states_to_poses(state[None])[0]
        pose[:2, :2] *= np.divide(padded_size, self.patch_size)
        patch: NDArray[Any] = warp_windows(image, pose, padded_size)[0]
        return patch

    def _translate_state(self, dx: float, dy: float) -> None:
        """Move the target by (dx, dy) patch pixels, along the axes of the patch."""
        width, height = self.patch_size
        self.state[CENTRE] += self.pose[:2, :2] @ (dx / width, dy / height)

    @abstractmethod
    def _initialize_model(self, frame: Frame) -> None:
        """Build the appearance model from the region at `state`."""

    @abstractmethod
    def _locate_target(self, frame: Frame) -> float:
        """Move `state` to the target, and return the match score there."""

    @abstractmethod
    def _update_model(self, frame: Frame) -> None:
        """Adapt the appearance model to the region at `state`."""
