"""Applies re-identification to the output of a tracker."""

from collections.abc import Sequence

from transom.algorithms.interfaces import MultiObjectTracker, ReIdentifier
from transom.algorithms.tracking.track_ids import TrackIdAllocator
from transom.algorithms.types import CellMask, Detections, FloatArray, Track


class ReidentifyingTracker:
    """A `MultiObjectTracker` that reports the tracks of `tracker` under the IDs from `reidentifier`."""

    def __init__(
        self, tracker: MultiObjectTracker, reidentifier: ReIdentifier, id_allocator: TrackIdAllocator
    ) -> None:
        self._tracker = tracker
        self._reidentifier = reidentifier
        self._id_allocator = id_allocator
        self._is_flushed = False

    @property
    def t(self) -> float:
        return self._tracker.t

    @property
    def next_id(self) -> int:
        return self._id_allocator.next_id

    @property
    def overflow_count(self) -> int:
        return self._tracker.overflow_count

    def predict(self, t: float) -> FloatArray:
        return self._tracker.predict(t)

    def update(self, detections: Detections, observed_cells: CellMask) -> list[Track]:
        self._is_flushed = False
        return self._assign_ids(self._tracker.update(detections, observed_cells))

    def flush_oldest_frame(self) -> list[Track] | None:
        """After the tracker's deferred frames, return the tracks whose identity was still undecided."""
        tracks = self._tracker.flush_oldest_frame()
        if tracks is not None:
            return self._assign_ids(tracks)
        if self._is_flushed:
            return None
        self._is_flushed = True
        return self._assign_ids(())

    def get_confirmed_positions(self) -> FloatArray:
        return self._tracker.get_confirmed_positions()

    def get_boxes(self) -> dict[int, FloatArray]:
        return self._reidentifier.remap_track_ids(self._tracker.get_boxes())

    def get_detection_indices(self) -> dict[int, int]:
        return self._reidentifier.remap_track_ids(self._tracker.get_detection_indices())

    def _assign_ids(self, tracks: Sequence[Track]) -> list[Track]:
        return self._reidentifier.assign_ids(self.t, tracks, self._id_allocator.allocate_id)
