"""The tracker's record of one track."""

from transom.algorithms.types import TimedPoint, Track

MAX_HISTORY_LENGTH = 48
"""At this length, every second observation is dropped from the history."""
REJECTED_HISTORY_S = 1.0


class TrackState:
    """One track, apart from its motion state. It is tentative until `confirm` is called.

    Attributes:
        history: The observations up to the confirmation, oldest first.
        output: The track as reported. None while the track is tentative.
        score: See `track_score`.
        missed_duration_s: For how long the track's cell was observed without a detection, since the last one.
    """

    __slots__ = ("history", "last_observed_t", "missed_duration_s", "output", "score")

    def __init__(self, position: TimedPoint, score: float) -> None:
        self.history = [position]
        self.output: Track | None = None
        self.last_observed_t = position.t
        self.score = score
        self.missed_duration_s = 0.0

    def record_position(self, position: TimedPoint) -> None:
        self.last_observed_t = position.t
        self.missed_duration_s = 0.0
        if self.output is None:
            if len(self.history) >= MAX_HISTORY_LENGTH:
                self.history = self.history[::2]
            self.history.append(position)

    def trim_history(self) -> None:
        """Drop the older observations of a track that is probably not on a person."""
        min_t = self.last_observed_t - REJECTED_HISTORY_S
        self.history = [point for point in self.history if point.t >= min_t]

    def confirm(self, track_id: int, shoulder_width: float) -> None:
        """Start reporting the track, at its last observation."""
        t, x, y = self.history[-1]
        self.output = Track(track_id, t, x, y, shoulder_width, self.history[0], tuple(self.history[1:-1]))

    def update_output(self, position: TimedPoint, shoulder_width: float) -> None:
        """Move the reported track to `position`. Does nothing while the track is tentative."""
        if (previous := self.output) is not None:
            t, x, y = position
            self.output = Track(
                previous.id, t, x, y, shoulder_width, previous.origin, previous.tentative_history
            )
