"""Re-identification by recursive Bayesian inference over the appearance manifolds of lost people."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from transom.algorithms.features.manifold import AppearanceManifold
from transom.algorithms.interfaces import ReIdentifier, ValueT
from transom.algorithms.registry import Method, Options, Setup
from transom.algorithms.tracking.filters.sampling import compute_softmax
from transom.algorithms.tracking.fixed_lag import MAX_PENDING_FRAMES
from transom.algorithms.tracking.reid.descriptor import compute_descriptors
from transom.algorithms.types import Detections, FloatArray, Frame, TimedPoint, Track

MAX_SUBSPACES = 3
MAX_COMPONENTS = 4
ERROR_SCALE = 0.12
MODEL_UPDATE_INTERVAL_S = 0.1
MIN_SEPARATION_SHOULDERS = 0.8
"""A descriptor is used for a track only if exactly one detection is this close to the track."""
NEUTRAL_DISTANCE = 0.55
"""At this distance from a manifold, a descriptor is equally likely to be from an unknown person."""
LOG_ODDS_PER_DISTANCE = 10.0
MIN_APPEARANCE_COST = -4.0
MAX_APPEARANCE_COST = 0.5
DECISION_PROBABILITY = 0.9
"""A query ends early when one outcome is this probable, after MIN_DESCRIPTOR_COUNT descriptors."""
MIN_DESCRIPTOR_COUNT = 2
QUERY_TIMEOUT_S = 0.6
MATCH_PROBABILITY = 0.5
MAX_PRIOR_LOG_ODDS = 3.0
INITIAL_RADIUS_SHOULDERS = 1.5
"""Uncertainty of a lost person's position. It grows by RADIUS_GROWTH_SHOULDERS_PER_S."""
RADIUS_GROWTH_SHOULDERS_PER_S = 3.5
MAX_OVERLAP_S = 0.3
"""A new track can start this long before the last observation of the same person's previous track."""
IDENTITY_MEMORY_MB = 0.02


class ReidOptions(Options, frozen=True):
    memory_s: Annotated[
        float, Meta(ge=1, le=600, description="Time that a lost person stays in the gallery, in seconds.")
    ] = 30.0
    gallery: Annotated[
        int, Meta(ge=1, le=256, description="Maximum number of lost people in the gallery.")
    ] = 32


class _FrameDescriptors(NamedTuple):
    t: float
    points: FloatArray
    descriptors: FloatArray


@dataclass(slots=True, eq=False)
class _Identity:
    track: Track
    """The latest observation, with the ID that is reported."""
    manifold: AppearanceManifold | None = None
    updated_at: float = -math.inf

    def add_descriptor(self, descriptor: FloatArray, t: float) -> None:
        self.updated_at = t
        if self.manifold:
            self.manifold.add_sample(descriptor)
        else:
            self.manifold = AppearanceManifold(descriptor.copy(), MAX_SUBSPACES, MAX_COMPONENTS, ERROR_SCALE)

    def was_lost_before(self, track: Track) -> bool:
        """Return whether the times allow `track` to continue this identity."""
        return self.track.t < min(track.origin.t + MAX_OVERLAP_S, track.t)


@dataclass(slots=True)
class _Candidate:
    identity: _Identity
    manifold: AppearanceManifold
    subspace_probabilities: FloatArray
    log_odds: float
    """Against an unknown person."""


@dataclass(slots=True)
class _Query:
    """The undecided identification of one new track."""

    track: Track
    started_at: float
    candidates: list[_Candidate]
    descriptors: list[FloatArray] = field(default_factory=list)

    def add_descriptor(self, descriptor: FloatArray) -> None:
        self.descriptors.append(descriptor)
        # Consecutive descriptors are correlated, so each counts less than the previous one.
        discount = math.sqrt(len(self.descriptors))
        for candidate in self.candidates:
            distances, probabilities = candidate.manifold.compute_distances(
                descriptor[None], candidate.subspace_probabilities
            )
            candidate.subspace_probabilities = probabilities[0]
            candidate.log_odds += LOG_ODDS_PER_DISTANCE * (NEUTRAL_DISTANCE - distances[0]) / discount

    def decide_identity(self, t: float) -> _Identity | None:
        """Return a candidate's identity or a new one, or None if more evidence is needed."""
        log_odds = [
            candidate.log_odds if candidate.identity.was_lost_before(self.track) else -math.inf
            for candidate in self.candidates
        ]
        has_candidate = any(value > -math.inf for value in log_odds)
        # The last outcome is an unknown person.
        probabilities = compute_softmax(np.array([*log_odds, 0.0]))
        is_certain = (
            probabilities.max() > DECISION_PROBABILITY and len(self.descriptors) >= MIN_DESCRIPTOR_COUNT
        )
        if has_candidate and not is_certain and t - self.started_at < QUERY_TIMEOUT_S:
            return None
        if probabilities[:-1].max(initial=0) > MATCH_PROBABILITY:
            return self.candidates[probabilities.argmax()].identity
        return _Identity(self.track)


class ManifoldReIdentifier:
    """A `ReIdentifier`. Its dictionaries and sets are keyed by the tracker's IDs, not by the reported IDs."""

    def __init__(self, options: ReidOptions, setup: Setup) -> None:
        self._options = options
        self._recent_frames: deque[_FrameDescriptors] = deque(maxlen=MAX_PENDING_FRAMES + 2)
        """Kept because a fixed-lag tracker decides each frame late."""
        self._identities: dict[int, _Identity] = {}
        self._queries: dict[int, _Query] = {}
        self._superseded_ids: set[int] = set()
        """Coasting tracks whose identity has moved to another track."""
        self._gallery: list[_Identity] = []
        # Compile the kernel before the first frame.
        compute_descriptors(np.zeros((2, 2, 3), np.uint8), np.array([[0.0, 0.0, 1.0, 1.0]]))

    def observe_appearance(self, frame: Frame, detections: Detections) -> None:
        descriptors = compute_descriptors(frame.image, detections.boxes)
        self._recent_frames.append(_FrameDescriptors(frame.t, detections.points, descriptors))

    def compute_costs(self, t: float, track_ids: Sequence[int | None], points: FloatArray) -> FloatArray:
        costs = np.zeros((len(track_ids), len(points)))
        for frame in self._recent_frames:
            if frame.t != t:
                continue
            columns, indices = np.nonzero((points[:, None] == frame.points).all(axis=2))
            for row, track_id in enumerate(track_ids):
                identity = None if track_id is None else self._identities.get(track_id)
                if identity and identity.manifold:
                    costs[row, columns] = _compute_appearance_costs(
                        identity.manifold, frame.descriptors[indices]
                    )
        return costs

    def assign_ids(self, t: float, tracks: Sequence[Track], allocate_id: Callable[[], int]) -> list[Track]:
        live_ids = {track.id for track in tracks}
        self._update_gallery(t, live_ids)
        self._superseded_ids &= live_ids
        # A track that ends during its query is reported once, with the tracker's ID.
        ended_ids = [track_id for track_id in self._queries if track_id not in live_ids]
        undecided_tracks = [self._queries.pop(track_id).track for track_id in ended_ids]
        for track in tracks:
            if track.id in self._identities:
                self._update_identity(t, track)
        for track in tracks:
            if track.id in self._superseded_ids:
                if track.t == t:
                    self._restart_superseded_track(track, allocate_id())
            elif track.id not in self._identities:
                self._update_query(t, track)
        return [identity.track for identity in self._identities.values()] + undecided_tracks

    def remap_track_ids(self, values: dict[int, ValueT]) -> dict[int, ValueT]:
        return {
            self._identities[track_id].track.id: value
            for track_id, value in values.items()
            if track_id in self._identities
        }

    def _update_gallery(self, t: float, live_ids: set[int]) -> None:
        """Add the identities of ended tracks, and remove expired and surplus ones."""
        for track_id in list(self._identities):
            if track_id not in live_ids:
                self._gallery.append(self._identities.pop(track_id))
        unexpired = [identity for identity in self._gallery if t - identity.track.t < self._options.memory_s]
        self._gallery = unexpired[-self._options.gallery :]

    def _update_identity(self, t: float, track: Track) -> None:
        identity = self._identities[track.id]
        identity.track = replace(
            identity.track, t=track.t, x=track.x, y=track.y, shoulder_width=track.shoulder_width
        )
        if t - identity.updated_at >= MODEL_UPDATE_INTERVAL_S:
            descriptor = self._find_descriptor(t, track)
            if descriptor is not None:
                identity.add_descriptor(descriptor, t)

    def _restart_superseded_track(self, track: Track, new_id: int) -> None:
        """Give a new ID to a superseded track that has been associated again, with a different person."""
        self._superseded_ids.remove(track.id)
        origin = TimedPoint(track.t, track.x, track.y)
        self._identities[track.id] = _Identity(replace(track, id=new_id, origin=origin, tentative_history=()))

    def _find_descriptor(self, t: float, track: Track) -> FloatArray | None:
        """Return the track's descriptor at `t`, or None if it was not detected or is near another person."""
        for frame in self._recent_frames:
            if frame.t == t == track.t:
                distances = np.hypot(*(frame.points - (track.x, track.y)).T) / track.shoulder_width
                if np.count_nonzero(distances < MIN_SEPARATION_SHOULDERS) == 1:
                    descriptor: FloatArray = frame.descriptors[distances.argmin()]
                    return descriptor
        return None

    def _update_query(self, t: float, track: Track) -> None:
        if track.id not in self._queries:
            self._queries[track.id] = _Query(track, t, self._find_candidates(track))
        query = self._queries[track.id]
        query.track = track
        descriptor = self._find_descriptor(t, track)
        if descriptor is not None:
            query.add_descriptor(descriptor)
        identity = query.decide_identity(t)
        if identity is None:
            return
        for coasting_id, other in self._identities.items():
            if other is identity:
                # End the coasting track one frame earlier, or the jump to here could count as a crossing.
                self._gallery.append(self._identities.pop(coasting_id))
                self._superseded_ids.add(coasting_id)
                return
        self._complete_query(query, identity, t)

    def _find_candidates(self, track: Track) -> list[_Candidate]:
        candidates = []
        for identity in (*self._gallery, *self._identities.values()):
            manifold = identity.manifold
            if manifold and identity.was_lost_before(track):
                log_odds = _compute_prior_log_odds(identity.track, track)
                candidates.append(_Candidate(identity, manifold, manifold.subspace_probabilities, log_odds))
        return candidates

    def _complete_query(self, query: _Query, identity: _Identity, t: float) -> None:
        track = query.track
        del self._queries[track.id]
        if identity in self._gallery:
            self._gallery.remove(identity)
            track = _trim_history(track, after_t=identity.track.t)
        self._identities[track.id] = identity
        identity.track = replace(track, id=identity.track.id)
        for descriptor in query.descriptors:
            identity.add_descriptor(descriptor, t)


def _compute_appearance_costs(manifold: AppearanceManifold, descriptors: FloatArray) -> FloatArray:
    distances, _ = manifold.compute_distances(descriptors, manifold.subspace_probabilities)
    costs = LOG_ODDS_PER_DISTANCE * (distances - NEUTRAL_DISTANCE)
    return np.clip(costs, MIN_APPEARANCE_COST, MAX_APPEARANCE_COST)


def _compute_prior_log_odds(lost_track: Track, new_track: Track) -> float:
    """Return the log odds that `new_track` continues `lost_track`, from their distance and time gap."""
    origin = new_track.origin
    radius = INITIAL_RADIUS_SHOULDERS + RADIUS_GROWTH_SHOULDERS_PER_S * max(origin.t - lost_track.t, 0)
    distance = math.hypot(lost_track.x - origin.x, lost_track.y - origin.y) / new_track.shoulder_width
    return MAX_PRIOR_LOG_ODDS - (distance / radius) ** 2 - 2 * math.log(radius / INITIAL_RADIUS_SHOULDERS)


def _trim_history(track: Track, after_t: float) -> Track:
    """Remove the observations up to `after_t`, so that two tracks with one ID do not overlap in time."""
    observations = (track.origin, *track.tentative_history, TimedPoint(track.t, track.x, track.y))
    remaining = [observation for observation in observations if observation.t > after_t]
    return replace(track, origin=remaining[0], tentative_history=tuple(remaining[1:-1]))


METHOD: Method[ReidOptions, ReIdentifier | None] = Method(
    name="manifold-recognition",
    role="recognition",
    summary="Restores a person's track ID after an occlusion or a short absence, by clothing colour.",
    source="Lee, Ho, Yang and Kriegman 2005; Yang and Ho, section 2.1",
    options=ReidOptions,
    build=ManifoldReIdentifier,
    estimate_memory_mb=lambda options, setup: (options.gallery + 2 * setup.max_tracks) * IDENTITY_MEMORY_MB,
    uses_numba=True,
)
