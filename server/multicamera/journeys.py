"""Combines a site's track events into entrance crossings, each counted once, and one journey per person."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from transom.algorithms.counting.line_crossing import LineCrossing
from transom.algorithms.multicamera.hand_over import HandOver, TrackLink
from transom.algorithms.multicamera.overlap_fusion import FloorTrack, OverlapFusion
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.entrances import find_entrance_crossings
from transom.server.multicamera.plan import SitePlan
from transom.server.multicamera.track_assembly import assemble_tracks


@dataclass(frozen=True)
class Journey:
    start_time: float
    duration_s: float
    camera_names: tuple[str, ...]
    crossings: tuple[LineCrossing, ...]
    confidence: float
    """The product of the probabilities of the journey's links."""

    @property
    def visit_duration_s(self) -> float | None:
        """Time from the first crossing to the last, or None unless they are `in` and `out`."""
        if self.crossings and self.crossings[0].direction == "in" and self.crossings[-1].direction == "out":
            return self.crossings[-1].t - self.crossings[0].t
        return None


@dataclass(frozen=True)
class SiteAnalysis:
    tracks: list[FloorTrack]
    links: list[TrackLink]
    crossings: list[LineCrossing]
    journeys: list[Journey]


def fuse_events(plan: SitePlan, events: Iterable[StoredEvent]) -> list[FloorTrack]:
    """Return the fused tracks. Their camera indices refer to `plan.camera_names`."""
    cameras = plan.create_calibrated_cameras()
    return OverlapFusion(plan.overlap_fusion).fuse_tracks(cameras, assemble_tracks(events, plan.camera_names))


def analyse_site(plan: SitePlan, events: Iterable[StoredEvent]) -> SiteAnalysis:
    """Fuse the track events, count the entrance crossings, and link the tracks into journeys."""
    tracks = fuse_events(plan, events)
    crossings = find_entrance_crossings(plan.lines, tracks)
    crossings_by_track: list[list[LineCrossing]] = [[] for _ in tracks]
    for crossing in crossings:
        crossings_by_track[crossing.track_id].append(crossing)
    has_left_site = [bool(items) and items[-1].direction == "out" for items in crossings_by_track]
    has_entered_site = [bool(items) and items[0].direction == "in" for items in crossings_by_track]
    links = HandOver(plan.hand_over).link_tracks(tracks, has_left_site, has_entered_site)
    camera_names = plan.camera_names
    journeys = []
    for chain, confidence in _iterate_chains(len(tracks), links):
        start_time = tracks[chain[0]].times[0]
        route = (camera_names[camera] for index in chain for camera in tracks[index].camera_indices)
        journey = Journey(
            start_time=float(start_time),
            duration_s=float(tracks[chain[-1]].times[-1] - start_time),
            camera_names=tuple(name for name, _ in groupby(route)),
            crossings=tuple(crossing for index in chain for crossing in crossings_by_track[index]),
            confidence=confidence,
        )
        journeys.append(journey)
    return SiteAnalysis(tracks, links, crossings, journeys)


def _iterate_chains(track_count: int, links: list[TrackLink]) -> Iterator[tuple[list[int], float]]:
    """Yield the track indices of each maximal chain of links, and the product of its probabilities."""
    outgoing_links = {link.previous_index: link for link in links}
    for first_index in sorted(set(range(track_count)) - {link.next_index for link in links}):
        chain = [first_index]
        while chain[-1] in outgoing_links:
            chain.append(outgoing_links[chain[-1]].next_index)
        yield chain, math.prod(outgoing_links[index].probability for index in chain[:-1])
