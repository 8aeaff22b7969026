"""Dwell, waiting time, groups and speed on simulated video, against the ground truth."""

import argparse
import math
import statistics
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import cv2
import numpy as np

from transom.algorithms.types import Point
from transom.benchmarks.accuracy.dwell_score import DwellScore
from transom.benchmarks.datasets.retail_scenes import (
    GroupScene,
    ZoneScene,
    create_browsing_scene,
    create_group_scene,
    create_queue_scene,
)
from transom.benchmarks.frame_step import MID_DOOR, collect_events
from transom.common.protocol.events import Event, Group, Speed, TrackPath, ZoneExit
from transom.tools.evaluation.labelled_clips import EVALUATION_FPS
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.world import Actor

DWELL_SAMPLE_INTERVAL_S = 0.05
VISIBILITY_SAMPLE_INTERVAL_S = 0.25
MAX_MATCH_DISTANCE_SHOULDERS = 1.0
FLOOR_MARK_FRACTIONS = np.array([(0.25, 0.25), (0.75, 0.25), (0.75, 0.75), (0.25, 0.75)])


class GroupScore(NamedTuple):
    visible_count: int
    correct_count: int
    """People whose reported group has exactly the visible members of their true group."""
    speed_errors: list[float]
    """Relative error of each reported speed."""


def process_scene(scene: Scene, sections: dict[str, Any]) -> list[Event]:
    config = {"scene": {"shoulder_width": scene.shoulder_width}} | sections
    return collect_events(config, scene.size, scene.read_captures(EVALUATION_FPS))


def match_tracks_to_people(scene: Scene, events: list[Event]) -> dict[int, int]:
    """Return for each track ID the index of the person who is most often nearest to its path."""
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    aspect = scene.size[1] / scene.size[0]
    for event in events:
        if not isinstance(event, TrackPath):
            continue
        for t, x, y in event.path:
            people = scene.locate_people(t)
            candidates = [(math.hypot(person.x - x, (person.y - y) * aspect), person.id) for person in people]
            distance, person_index = min(candidates, default=(math.inf, -1))
            if distance <= MAX_MATCH_DISTANCE_SHOULDERS * scene.shoulder_width:
                votes[event.track][person_index] += 1
    return {track_id: counts.most_common(1)[0][0] for track_id, counts in votes.items()}


def compute_true_dwell_s(scene: Scene, actor: Actor, polygon: list[Point]) -> float:
    contour = np.array(polygon, np.float32)
    times = np.arange(actor.times[0], min(actor.times[-1], scene.duration_s), DWELL_SAMPLE_INTERVAL_S)
    points = (scene.camera.project(actor.get_chest_positions(times)) / scene.size).tolist()
    return DWELL_SAMPLE_INTERVAL_S * sum(cv2.pointPolygonTest(contour, point, False) >= 0 for point in points)


def add_zone_visits(score: DwellScore, zone_scene: ZoneScene) -> None:
    """Add the visits of `zone_scene` to `score`. Each visitor makes one; anyone else's visit is extra."""
    scene = zone_scene.scene
    events = process_scene(
        scene, {"zones": {"zone": {"points": zone_scene.polygon, "kind": zone_scene.zone_type}}}
    )
    person_indices = match_tracks_to_people(scene, events)
    measured_s = defaultdict(list)
    for event in events:
        if isinstance(event, ZoneExit):
            measured_s[person_indices.get(event.track)].append(event.dwell_s)
    for person_index, actor in enumerate(scene.world.people[: zone_scene.visitor_count]):
        score.add_visits(
            [compute_true_dwell_s(scene, actor, zone_scene.polygon)], measured_s.pop(person_index, [])
        )
    for dwell_times_s in measured_s.values():
        score.add_visits([], dwell_times_s)


def build_floor_calibration(scene: Scene) -> dict[str, Any]:
    floor_points_m = scene.camera.unproject(FLOOR_MARK_FRACTIONS * scene.size, 0)[:, :2]
    pairs = zip(FLOOR_MARK_FRACTIONS.tolist(), floor_points_m.tolist(), strict=True)
    marks = [{"picture": image_point, "metres": floor_point} for image_point, floor_point in pairs]
    return {"floor": marks, "height_m": scene.camera.position[2]}


def score_groups(group_scene: GroupScene, *, is_calibrated: bool) -> GroupScore:
    """Score group detection, and also speed if `is_calibrated`."""
    scene = group_scene.scene
    sections: dict[str, Any] = {"lines": MID_DOOR, "analytics": {"groups": True, "speed": is_calibrated}}
    if is_calibrated:
        sections["scene"] = build_floor_calibration(scene)
    events = process_scene(scene, sections)
    person_indices = match_tracks_to_people(scene, events)
    reported_groups: dict[int | None, set[int | None]] = {index: {index} for index in person_indices.values()}
    speed_errors = []
    for event in events:
        if isinstance(event, Group):
            members = {person_indices.get(track_id) for track_id in event.tracks}
            reported_groups |= dict.fromkeys(members, members if len(members) == event.size else set())
        elif isinstance(event, Speed) and event.track in person_indices:
            actor = scene.world.people[person_indices[event.track]]
            true_speed_m_s = np.hypot(np.diff(actor.xs), np.diff(actor.ys)).sum() / np.ptp(actor.times)
            speed_errors.append(abs(event.speed_m_s / float(true_speed_m_s) - 1))
    times = np.arange(0, scene.duration_s, VISIBILITY_SAMPLE_INTERVAL_S).tolist()
    visible_people = {person.id for t in times for person in scene.locate_people(t)}
    visible_groups = [group & visible_people for group in group_scene.groups]
    correct_count = sum(reported_groups.get(index) == group for group in visible_groups for index in group)
    return GroupScore(len(visible_people), correct_count, speed_errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=8, help="number of scenes of each of the three types")
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    dwell_score = DwellScore()
    waiting_score = DwellScore()
    group_scores = []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.sites):
        add_zone_visits(dwell_score, create_browsing_scene(seed))
        add_zone_visits(waiting_score, create_queue_scene(seed))
        group_scores.append(score_groups(create_group_scene(seed), is_calibrated=seed % 2 == 1))
    visible_count = sum(score.visible_count for score in group_scores)
    correct_count = sum(score.correct_count for score in group_scores)
    speed_errors = [error for score in group_scores for error in score.speed_errors]
    print(f"dwell: {dwell_score}")
    print(f"waiting: {waiting_score}")
    print(f"groups: {correct_count} of {visible_count} people correct ({correct_count / visible_count:.1%})")
    if speed_errors:
        print(f"speed: median error {statistics.median(speed_errors):.1%} over {len(speed_errors)} tracks")


if __name__ == "__main__":
    main()
