"""Composes a multi-object tracker from its components."""

from transom.algorithms.interfaces import Associator, MotionFilter, MultiObjectTracker, ReIdentifier
from transom.algorithms.registry import Setup
from transom.algorithms.tracking.fixed_lag import FixedLagTracker
from transom.algorithms.tracking.life_cycle import TrackerOptions
from transom.algorithms.tracking.reidentifying_tracker import ReidentifyingTracker
from transom.algorithms.tracking.track_ids import TrackIdAllocator
from transom.algorithms.tracking.tracker import Tracker

DEFAULT_TRACKER_OPTIONS = TrackerOptions()


def create_tracker(
    setup: Setup,
    motion: MotionFilter,
    associator: Associator,
    *,
    first_track_id: int = 1,
    reidentifier: ReIdentifier | None = None,
    options: TrackerOptions = DEFAULT_TRACKER_OPTIONS,
) -> MultiObjectTracker:
    """Return a tracker, with a fixed lag if `associator` needs one, and with re-identification if given."""
    id_allocator = TrackIdAllocator(first_track_id)
    base_tracker = Tracker(setup, options, motion, associator, id_allocator, reidentifier)
    tracker: MultiObjectTracker = base_tracker
    if associator.lag_s > 0:
        tracker = FixedLagTracker(base_tracker, associator.lag_s)
    if reidentifier is not None:
        tracker = ReidentifyingTracker(tracker, reidentifier, id_allocator)
    return tracker
