"""The interfaces of the interchangeable pipeline stages. `types` defines the units and coordinates."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import CellMask, Detections, FloatArray, Frame, IndexArray, Track

ValueT = TypeVar("ValueT")


class InferenceBackend(Protocol):
    """A loaded neural network with one input tensor and one output tensor."""

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        """The size of each input axis, in `input_layout` order. None marks an axis of dynamic size."""

    @property
    def input_layout(self) -> Literal["NHWC", "NCHW"]:
        """The axis order of the input and of the output."""

    @property
    def input_dtype(self) -> np.dtype[Any]:
        """The element type of the input."""

    def run(self, input_tensor: NDArray[Any]) -> NDArray[Any]:
        """Return the output for `input_tensor`. Both include the batch axis."""


class Detector(Protocol):
    """Detects people. The scheduler may reduce or defer all of its work except `detect_motion`."""

    def detect_motion(self, frame: Frame) -> CellMask | None:
        """Return the cells that may contain a person, or None to skip the frame. This must be cheap."""

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        """Return the people in `cells`. At least one cell is set, and the cost should follow their number."""

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        """Update the background model except at the `occupied` points, shape (n, 2).

        Yields after each small unit of work. The scheduler may resume the iterator during a later frame, so
        it must copy the pixels that it needs from `frame`.
        """


@runtime_checkable
class RateLimitedDetector(Detector, Protocol):
    """A detector that does not need every frame."""

    @property
    def min_interval_s(self) -> float:
        """The scheduler skips the frames within this time of the last frame given to `detect_motion`."""


@runtime_checkable
class CascadeDetector(Detector, Protocol):
    """A detector with an optional, more expensive second stage for uncertain detections."""

    def request_refinement(self, line_distances: FloatArray) -> int:
        """Return how many detections of the last `detect` call need the second stage.

        Args:
            line_distances: From each cell to the nearest line, in shoulder widths, shape (rows, columns).
        """

    def refine(self, frame: Frame, candidate_count: int) -> Detections:
        """Run the second stage on the most important of them, and return all of the frame's detections."""


class VisualTrackingStage(Protocol):
    """Tracks people by their appearance, and supplies synthetic detections where the detector misses them."""

    def count_requested_updates(self, detections: Detections) -> int:
        """Return the number of visual tracker updates that this frame needs."""

    def add_synthetic_detections(
        self, frame: Frame, detections: Detections, max_updates: int, /
    ) -> Detections:
        """Run at most `max_updates` updates, and return `detections` with the synthetic ones appended."""


class AppearanceModel(Protocol):
    """Contributes an appearance term to the association costs."""

    def compute_costs(self, t: float, track_ids: Sequence[int | None], points: FloatArray, /) -> FloatArray:
        """Return the cost to add to each pair, shape (tracks, detections). A tentative track's ID is None."""


class ReIdentifier(AppearanceModel, Protocol):
    """Gives a new track the ID of an earlier track with the same appearance."""

    def observe_appearance(self, frame: Frame, detections: Detections) -> None:
        """Store a descriptor for each detection. The scheduler may omit some of a frame's detections."""

    def assign_ids(self, t: float, tracks: Sequence[Track], allocate_id: Callable[[], int], /) -> list[Track]:
        """Return `tracks` with their final IDs. A new track may be delayed briefly, but is never dropped."""

    def remap_track_ids(self, values: dict[int, ValueT]) -> dict[int, ValueT]:
        """Return `values` keyed by the IDs from `assign_ids` instead of the tracker's IDs."""


class MotionFilter(Protocol):
    """The motion state of all tracks, in the filter's own coordinates. `slots` index a fixed-size table."""

    def initiate_tracks(self, slots: IndexArray, detections: Detections) -> None:
        """Initialize each slot from the detection at the same index."""

    def predict(self, slots: IndexArray, elapsed_s: float) -> None:
        """Advance the state by `elapsed_s`."""

    def compute_costs(self, slots: IndexArray, detections: Detections) -> FloatArray:
        """Return the negative log likelihood per square shoulder width, shape (tracks, detections).

        A detection outside the gate of a track costs infinity.
        """

    def correct(self, slots: IndexArray, detections: Detections, weights: FloatArray) -> None:
        """Apply the measurements. `weights` has shape (tracks, detections); each row sums to at most 1."""

    def get_positions(self, slots: IndexArray) -> FloatArray:
        """Return the estimated positions in image widths, shape (tracks, 2)."""

    def copy_slots(self, slots: IndexArray) -> "MotionFilter":
        """Return an independent filter whose slots 0, 1, 2... are copies of `slots`."""


class LaterFrame(NamedTuple):
    """The detections of a frame after the one being associated."""

    elapsed_s: float
    """Time since the frame before it."""
    detections: Detections


class AssociationContext(NamedTuple):
    """The inputs of a cost matrix, for an associator that evaluates hypotheses over several frames."""

    motion: MotionFilter
    slots: IndexArray
    detections: Detections
    later_frames: Sequence[LaterFrame]


class Associator(Protocol):
    """Assigns detections to tracks."""

    lag_s: float
    """How long each decision is deferred to collect later frames. Zero means that it is not deferred."""

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext, /) -> FloatArray:
        """Return the probability of each pair, shape (tracks, detections).

        Args:
            costs: The cost of each pair, with the same shape.
            miss_cost: The cost of leaving a track without a detection.
            context: The filter and the frames behind `costs`.
        """


class MultiObjectTracker(Protocol):
    """Turns each frame's detections into tracks. Call `predict` and then `update` for every frame."""

    @property
    def t(self) -> float:
        """The time of the frame that the last returned tracks belong to. It may lag the newest frame."""

    @property
    def next_id(self) -> int:
        """The ID that the next confirmed track will get."""

    @property
    def overflow_count(self) -> int:
        """The number of detections that were dropped, lowest score first, because the table was full."""

    def predict(self, t: float) -> FloatArray:
        """Advance to time `t`, and return the positions at which to expect people, shape (n, 2)."""

    def update(self, detections: Detections, observed_cells: CellMask) -> list[Track]:
        """Apply the detections from `observed_cells`, and return the confirmed tracks."""

    def flush_oldest_frame(self) -> list[Track] | None:
        """At the end of the input, return the tracks of the oldest deferred frame, or else None."""

    def get_confirmed_positions(self) -> FloatArray:
        """Return the last observed positions of the confirmed tracks, shape (n, 2)."""

    def get_boxes(self) -> dict[int, FloatArray]:
        """Return the box of each confirmed track that was observed at time `t`, keyed by track ID."""

    def get_detection_indices(self) -> dict[int, int]:
        """Return the index of the detection behind each of `get_boxes`, among those that were not dropped."""
