"""Allocation of track IDs."""


class TrackIdAllocator:
    """Issues consecutive IDs. A tracker and its re-identification share one, so that no ID is used twice."""

    def __init__(self, first_id: int = 1) -> None:
        self.next_id = first_id

    def allocate_id(self) -> int:
        track_id = self.next_id
        self.next_id += 1
        return track_id
