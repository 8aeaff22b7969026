"""The data types that the pipeline stages exchange.

Positions are in image widths from the top left corner: x runs from 0 to 1, and y from 0 to height / width.
A distance is therefore the same in every direction and at every resolution. Times are in seconds.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.resize import resize_image

Image = NDArray[Any]
"""uint8, shape (height, width, 3), in BGR order."""
Plane = NDArray[Any]
"""float32, shape (height, width)."""
FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
CellMask = NDArray[np.bool_]
"""One flag for each cell of the view's grid, shape (rows, columns)."""
Point = tuple[float, float]
"""A position or a vector, as (x, y)."""

DEFAULT_BIRTH_SCORE = 0.5
"""Even odds that a detection is a person. A lower score starts a track only while the table is half empty."""


class TimedPoint(NamedTuple):
    """A position and the time at which it was observed."""

    t: float
    x: float
    y: float

    @property
    def point(self) -> Point:
        return self.x, self.y


class Observation(NamedTuple):
    """The position of one detection and, if the detector measures it, its velocity."""

    point: Point
    velocity: Point | None

    def extrapolate(self, duration_s: float) -> Point:
        """Return the position after `duration_s`. Without a velocity, it is unchanged."""
        x, y = self.point
        velocity_x, velocity_y = self.velocity or (0.0, 0.0)
        return x + velocity_x * duration_s, y + velocity_y * duration_s


@dataclass(slots=True)
class Frame:
    """A colour image and its capture time. The camera owns the pixels, which last until the next frame."""

    t: float
    image: Image
    _resized_images: dict[tuple[int, int], Image] = field(default_factory=dict)
    _grey: Image | None = None

    @property
    def grey(self) -> Image:
        """The image in greyscale, shape (height, width). It is converted on first use."""
        if self._grey is None:
            self._grey = cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)
        return self._grey

    def get_resized(self, size: tuple[int, int]) -> Image:
        """Return the image at `size` (width, height). Each size is computed once per frame."""
        if size not in self._resized_images:
            height, width = self.image.shape[:2]
            has_size = (width, height) == size
            self._resized_images[size] = self.image if has_size else resize_image(self.image, size)
        return self._resized_images[size]


@dataclass(frozen=True, slots=True)
class Detections:
    """The n people detected in one frame, as parallel arrays.

    Attributes:
        points: Chest positions, shape (n, 2).
        boxes: Left, top, right and bottom, shape (n, 4).
        scores: Confidence from 0 to 1, shape (n,). See `DEFAULT_BIRTH_SCORE`.
        velocities: Image widths per second, shape (n, 2), or None if the detector does not measure them.
        masks: For each person, a pixel mask that spans their box, or None.
        is_synthetic: True for a detection from a visual tracker, whose score is not a confidence that it is
            a person. Shape (n,), or None if there are none.
    """

    points: FloatArray
    boxes: FloatArray
    scores: FloatArray
    velocities: FloatArray | None = None
    masks: tuple[BoolArray, ...] | None = None
    is_synthetic: BoolArray | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def get_observations(self) -> list[Observation]:
        """Return the points and velocities as Python floats, which are faster than arrays for small n."""
        points = self.points.tolist()
        if self.velocities is None:
            return [Observation((x, y), None) for x, y in points]
        rows = zip(points, self.velocities.tolist(), strict=True)
        return [Observation((x, y), (velocity_x, velocity_y)) for (x, y), (velocity_x, velocity_y) in rows]

    def append_synthetic(self, synthetic: "Detections") -> "Detections":
        """Return these detections followed by those of a visual tracker, without masks.

        Raises:
            ValueError: If `synthetic` has no velocities.
        """
        if synthetic.velocities is None:
            raise ValueError("synthetic.velocities must be an array of shape (n, 2), got None")
        return Detections(
            points=np.vstack([self.points, synthetic.points]),
            boxes=np.vstack([self.boxes, synthetic.boxes]),
            scores=np.concatenate([self.scores, synthetic.scores]),
            velocities=None
            if self.velocities is None
            else np.vstack([self.velocities, synthetic.velocities]),
            is_synthetic=np.arange(len(self) + len(synthetic)) >= len(self),
        )

    def select(self, indices: IndexArray) -> "Detections":
        """Return the detections at `indices`, in that order."""
        return Detections(
            points=self.points[indices],
            boxes=self.boxes[indices],
            scores=self.scores[indices],
            velocities=None if self.velocities is None else self.velocities[indices],
            masks=None if self.masks is None else tuple(self.masks[index] for index in indices),
            is_synthetic=None if self.is_synthetic is None else self.is_synthetic[indices],
        )

    def select_highest_scoring(self, count: int) -> "Detections":
        """Return at most `count` detections, in descending order of score."""
        return self.select(np.argsort(-self.scores, kind="stable")[:count])


EMPTY_DETECTIONS = Detections(np.empty((0, 2)), np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True, slots=True)
class Track:
    """The last observation of a confirmed track. Counting and analytics read nothing else.

    Attributes:
        t: Time of the last observation. It does not advance while the track coasts.
        shoulder_width: One shoulder width at (x, y), in image widths.
        origin: The first observation, which precedes the confirmation of the track.
        tentative_history: The observations between `origin` and the confirmation.
    """

    id: int
    t: float
    x: float
    y: float
    shoulder_width: float
    origin: TimedPoint
    tentative_history: tuple[TimedPoint, ...] = ()

    @property
    def point(self) -> Point:
        return self.x, self.y
