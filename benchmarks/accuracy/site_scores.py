"""Scores the entrance counts, hand-overs and fused tracks of a site against the ground truth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.multicamera.observations import TICK_S
from transom.algorithms.multicamera.overlap_fusion import FloorTrack
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray
from transom.benchmarks.datasets.site_scenes import CLOCK_OFFSETS_S, SimulatedSite
from transom.server.multicamera.journeys import SiteAnalysis
from transom.tools.simulator.world import Actor

CROSSING_TOLERANCE_S = 1.5
CROSSING_TOLERANCE_M = 0.7


class EntranceScore(NamedTuple):
    crossing_count: int
    missed_count: int
    false_count: int


class HandOverScore(NamedTuple):
    transition_count: int
    correct_count: int
    incorrect_count: int


class MotScore(NamedTuple):
    label_count: int
    missed_count: int
    false_count: int
    switch_count: int

    @property
    def mota(self) -> float:
        return 1 - (self.missed_count + self.false_count + self.switch_count) / self.label_count


def score_entrance(site: SimulatedSite, analysis: SiteAnalysis) -> EntranceScore:
    """Match crossings by direction, time and position, so that a miss and a false count cannot cancel."""
    # The second waypoint of each person is on the line.
    people = [actor for actor in site.people if actor.times[1] < site.duration_s]
    costs = np.full((len(people), len(analysis.crossings)), math.inf)
    for row, actor in enumerate(people):
        direction = "in" if actor.ys[-1] > 0 else "out"
        for column, crossing in enumerate(analysis.crossings):
            if (
                crossing.direction == direction
                and abs(crossing.point[0] - actor.xs[1]) < CROSSING_TOLERANCE_M
            ):
                costs[row, column] = abs(crossing.t - actor.times[1])
    match_count = len(solve_assignment(costs, CROSSING_TOLERANCE_S))
    return EntranceScore(len(people), len(people) - match_count, len(analysis.crossings) - match_count)


def score_hand_overs(site: SimulatedSite, analysis: SiteAnalysis) -> HandOverScore:
    """Every person makes one transition, so a person whom either camera misses lowers the score."""
    tracks = analysis.tracks
    person_indices = [_find_nearest_person(site.people, track) for track in tracks]
    linked_people = set()
    incorrect_count = 0
    for link in analysis.links:
        if person_indices[link.previous_index] != person_indices[link.next_index]:
            incorrect_count += 1
        elif tracks[link.previous_index].camera_indices != tracks[link.next_index].camera_indices:
            linked_people.add(person_indices[link.previous_index])
    return HandOverScore(len(site.people), len(linked_people), incorrect_count)


def score_floor_tracks(
    ground_truth: Sequence[dict[int, FloatArray]],
    label_interval_s: float,
    tracks: Sequence[FloorTrack],
    max_distance_m: float,
    clock_offset_s: float = 0,
) -> MotScore:
    """Return the CLEAR MOT counts: a match persists within `max_distance_m`, and the rest are reassigned.

    Args:
        ground_truth: For each labelled frame, the floor position by person ID.
        clock_offset_s: The time of the first labelled frame on the clock of `tracks`.
    """
    missed_count = 0
    false_count = 0
    switch_count = 0
    last_matches: dict[int, int] = {}
    for frame_index, true_positions in enumerate(ground_truth):
        positions = _interpolate_positions(tracks, frame_index * label_interval_s + clock_offset_s)
        unmatched_people = []
        for person_id, true_position in true_positions.items():
            track_index = last_matches.get(person_id)
            if track_index in positions and math.dist(positions[track_index], true_position) < max_distance_m:
                del positions[track_index]
            else:
                unmatched_people.append(person_id)
        unmatched_tracks = list(positions)
        distances_m = [
            math.dist(positions[track_index], true_positions[person_id])
            for person_id in unmatched_people
            for track_index in unmatched_tracks
        ]
        costs = np.reshape(distances_m, (len(unmatched_people), len(unmatched_tracks)))
        matches = solve_assignment(costs, max_distance_m)
        for row, column in matches.items():
            person_id = unmatched_people[row]
            if person_id in last_matches and last_matches[person_id] != unmatched_tracks[column]:
                switch_count += 1
            last_matches[person_id] = unmatched_tracks[column]
        missed_count += len(unmatched_people) - len(matches)
        false_count += len(unmatched_tracks) - len(matches)
    return MotScore(sum(map(len, ground_truth)), missed_count, false_count, switch_count)


def _interpolate_positions(tracks: Sequence[FloorTrack], t: float) -> dict[int, FloatArray]:
    """Return the position of each track that exists at `t`, by track index."""
    return {
        index: np.array([np.interp(t, track.times, axis) for axis in track.positions.T])
        for index, track in enumerate(tracks)
        if track.times[0] - TICK_S <= t <= track.times[-1] + TICK_S
    }


def _find_nearest_person(people: list[Actor], track: FloorTrack) -> int:
    # Cameras without an overlap cannot estimate their offsets, so the track is on its camera's clock.
    true_times = track.times - CLOCK_OFFSETS_S[track.camera_indices[0]]
    mean_distances_m = [
        np.linalg.norm(actor.get_chest_positions(true_times)[:, :2] - track.positions, axis=1).mean()
        for actor in people
    ]
    return int(np.argmin(mean_distances_m))
