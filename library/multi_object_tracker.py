"""The appliance's multi-object tracker, on boxes from the caller's detector."""

import math
import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import Associator
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.factory import create_tracker
from transom.algorithms.tracking.tracker import MAX_DETECTIONS_PER_TRACK_SLOT
from transom.algorithms.types import EMPTY_DETECTIONS, Detections, FloatArray
from transom.library.arrays import convert_numbers
from transom.library.options import FrameRate, choose_validated_method, convert_argument

VIEW_SIDE_BOX_WIDTHS = 1000
"""The image size is unknown, so the tracker gets a square view of this side, centred on the first boxes."""
MAX_COORDINATE = 1e6
MIN_BOX_SIDE = 1e-6
NEUTRAL_SCORE = 0.5
MIN_SCORE = 1e-3
NO_TRACK_WARNING_S = 1.0
MIN_WARNING_FRAME_COUNT = 15

ScoreThreshold = Annotated[float, Meta(ge=0.01, le=0.99)]
TrackCount = Annotated[int, Meta(ge=1, le=1024)]


@dataclass(frozen=True, eq=False)
class Tracks:
    """The n confirmed tracks that were detected in one frame, as parallel arrays.

    Attributes:
        frame_index: The number of `update` calls before the one for this frame. With `mht` and `pmht` it is
            an earlier frame than the last, and -1 until the first frame is decided.
        ids: Shape (n,), from 1. An ID is never reused.
        boxes: Left, top, right and bottom, shape (n, 4): the detection's box at the filtered position.
        detection_indices: Each track's row in that frame's `boxes`, shape (n,).
    """

    frame_index: int
    ids: NDArray[np.intp]
    boxes: NDArray[np.float64]
    detection_indices: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.ids)


class MultiObjectTracker:
    """Links the detections of one video into tracks, with the motion filter `box-kalman`.

    Args:
        fps: The rate of the `update` calls.
        association: A method of the role `association`.
        score_threshold: The detector's score at which a detection is as likely false as true.
        max_tracks: The capacity of the track table. A frame may have twice as many boxes.
        **options: The association method's options in docs/reference.md.

    Raises:
        TypeError: The association method has no such option.
        ValueError: `association` is unknown, or a value is outside its limits.
    """

    def __init__(
        self,
        fps: float = 30.0,
        *,
        association: str = "optimal",
        score_threshold: float = 0.5,
        max_tracks: int = 256,
        **options: object,
    ) -> None:
        self._fps: float = convert_argument("fps", fps, FrameRate)
        self._score_threshold: float = convert_argument("score_threshold", score_threshold, ScoreThreshold)
        view = View((VIEW_SIDE_BOX_WIDTHS, VIEW_SIDE_BOX_WIDTHS), 1 / VIEW_SIDE_BOX_WIDTHS)
        setup = Setup(view, convert_argument("max_tracks", max_tracks, TrackCount))
        choice = choose_validated_method(
            "association", association, list(METHOD_MODULES["association"]), options
        )
        motion = choose_method("motion", "box-kalman").build(setup)
        associator: Associator = choice.build(setup)
        if associator.lag_s > 0:
            # At a whole number of frames, rounding would let some calls decide two frames or none.
            associator.lag_s = (math.ceil(associator.lag_s * self._fps) - 0.5) / self._fps
        self._tracker = create_tracker(setup, motion, associator)
        self._cells = view.create_full_cell_mask()
        self._max_box_count = MAX_DETECTIONS_PER_TRACK_SLOT * setup.max_tracks
        self._view_origin = np.zeros(4)
        self._view_side = 1.0
        self._frame_count = 0
        self._nonempty_frame_count = 0

    def update(self, boxes: ArrayLike, scores: ArrayLike) -> Tracks:
        """Add the detections of the next frame, and return the tracks. Call it for empty frames too.

        Issues one `RuntimeWarning` if the first second of detections confirms no track.

        Args:
            boxes: Left, top, right and bottom in pixels, shape (n, 4).
            scores: Confidence from 0 to 1, shape (n,).

        Raises:
            TypeError: An argument does not contain numbers.
            ValueError: A shape or a value is invalid, or there are more than `2 * max_tracks` boxes.
        """
        box_array = _convert_boxes(boxes, self._max_box_count)
        score_array = _convert_scores(scores, len(box_array))
        detections = self._create_detections(box_array, score_array) if len(box_array) else EMPTY_DETECTIONS
        # The tracker starts at time 0, which therefore stands for "no frame decided".
        self._frame_count += 1
        self._tracker.predict(self._frame_count / self._fps)
        self._tracker.update(detections, self._cells)
        if len(detections):
            self._nonempty_frame_count += 1
            self._warn_if_nothing_confirmed(score_array)
        return self._get_tracks()

    def finish(self) -> list[Tracks]:
        """Return the tracks of the frames that `mht` or `pmht` has not yet decided, oldest first."""
        results = []
        while self._tracker.flush_oldest_frame() is not None:
            results.append(self._get_tracks())
        return results

    def _create_detections(self, boxes: FloatArray, scores: FloatArray) -> Detections:
        if self._nonempty_frame_count == 0:
            self._view_side = VIEW_SIDE_BOX_WIDTHS * float(np.median(boxes[:, 2] - boxes[:, 0]))
            self._view_origin = np.tile(np.median(boxes[:, :2], axis=0) - self._view_side / 2, 2)
        view_boxes = (boxes - self._view_origin) / self._view_side
        exponent = math.log(NEUTRAL_SCORE, self._score_threshold)
        centres = (view_boxes[:, :2] + view_boxes[:, 2:]) / 2
        return Detections(centres, view_boxes, np.maximum(scores**exponent, MIN_SCORE))

    def _get_tracks(self) -> Tracks:
        boxes_by_id = self._tracker.get_boxes()
        indices_by_id = self._tracker.get_detection_indices()
        view_boxes = np.array(list(boxes_by_id.values())).reshape(-1, 4)
        return Tracks(
            frame_index=round(self._tracker.t * self._fps) - 1,
            ids=np.array(list(boxes_by_id), np.intp),
            boxes=view_boxes * self._view_side + self._view_origin,
            detection_indices=np.array([indices_by_id[track_id] for track_id in boxes_by_id], np.intp),
        )

    def _warn_if_nothing_confirmed(self, scores: FloatArray) -> None:
        is_due = self._nonempty_frame_count == max(
            round(NO_TRACK_WARNING_S * self._fps), MIN_WARNING_FRAME_COUNT
        )
        if is_due and self._tracker.next_id == 1:
            message = (
                f"no track after {self._nonempty_frame_count} frames with detections; this frame's highest "
                f"score is {scores.max():g} and score_threshold is {self._score_threshold:g}"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _convert_boxes(boxes: ArrayLike, max_count: int) -> FloatArray:
    array = convert_numbers("boxes", boxes)
    if array.shape == (0,):
        return EMPTY_DETECTIONS.boxes
    if array.shape[1:] != (4,):
        raise ValueError(f"boxes must have shape (n, 4), got {array.shape}")
    if len(array) > max_count:
        raise ValueError(f"boxes must have at most {max_count} rows, got {len(array)}; increase max_tracks")
    if np.abs(array).max(initial=0) > MAX_COORDINATE:
        raise ValueError(f"boxes must be within {MAX_COORDINATE:g} pixels of 0, got {np.abs(array).max():g}")
    is_empty = (array[:, 2:] - array[:, :2] < MIN_BOX_SIDE).any(axis=1)
    if is_empty.any():
        raise ValueError(
            "boxes must be (left, top, right, bottom) with right > left and bottom > top, "
            f"got {array[is_empty][0].tolist()} in row {is_empty.argmax()}"
        )
    return array


def _convert_scores(scores: ArrayLike, box_count: int) -> FloatArray:
    array = convert_numbers("scores", scores)
    if array.shape != (box_count,):
        raise ValueError(f"scores must have shape ({box_count},), one for each box, got {array.shape}")
    is_invalid = (array < 0) | (array > 1)
    if is_invalid.any():
        raise ValueError(f"scores must be between 0 and 1, got {array[is_invalid][0]:g}")
    return array
