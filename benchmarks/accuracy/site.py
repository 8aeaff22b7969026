"""Accuracy of `transom site` on simulated video and on WILDTRACK."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from transom.benchmarks.accuracy.site_scores import score_entrance, score_floor_tracks, score_hand_overs
from transom.benchmarks.datasets.site_scenes import create_corridor, create_wide_entrance
from transom.benchmarks.datasets.wildtrack import LABEL_INTERVAL_S, WildtrackDataset, load_wildtrack
from transom.benchmarks.tables import format_table
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.journeys import analyse_site, fuse_events

WILDTRACK_HEADINGS = ["Cameras", "Missed", "False", "Switches", "MOTA at 0.5 m", "MOTA at 1 m", "CPU s"]


def measure_entrances(site_count: int, duration_s: float, *, use_video: bool) -> str:
    scores = []
    for seed in range(site_count):
        site = create_wide_entrance(seed, duration_s)
        scores.append(
            score_entrance(site, analyse_site(site.plan, site.simulate_events(use_video=use_video)))
        )
    crossing_count, missed_count, false_count = np.sum(scores, axis=0)
    accuracy = 1 - (missed_count + false_count) / crossing_count
    return f"entrance: {crossing_count} crossings, {missed_count} missed, {false_count} false: {accuracy:.1%}"


def measure_hand_overs(
    site_count: int, duration_s: float, stop_probability: float, *, use_video: bool
) -> str:
    scores = []
    for seed in range(site_count):
        site = create_corridor(seed, duration_s, stop_probability)
        scores.append(
            score_hand_overs(site, analyse_site(site.plan, site.simulate_events(use_video=use_video)))
        )
    transition_count, correct_count, incorrect_count = np.sum(scores, axis=0)
    return (
        f"hand-over: {transition_count} transitions, {correct_count} correct links, "
        f"{incorrect_count} incorrect: {correct_count / transition_count:.1%}"
    )


def measure_wildtrack(directory: Path) -> str:
    dataset = load_wildtrack(directory)
    rows = [["all", *_score_wildtrack_events(dataset, dataset.all_events, clock_offset_s=0)]]
    for camera, events in dataset.events_by_camera.items():
        # A single camera cannot estimate its offset, so it is scored on its own clock.
        rows.append([camera, *_score_wildtrack_events(dataset, events, dataset.clock_offsets_s[camera])])
    return format_table(WILDTRACK_HEADINGS, rows)


def _score_wildtrack_events(
    dataset: WildtrackDataset, events: Sequence[StoredEvent], clock_offset_s: float
) -> list[object]:
    start_cpu_s = time.process_time()
    tracks = fuse_events(dataset.plan, events)
    cpu_s = time.process_time() - start_cpu_s
    strict = score_floor_tracks(dataset.ground_truth, LABEL_INTERVAL_S, tracks, 0.5, clock_offset_s)
    lenient = score_floor_tracks(dataset.ground_truth, LABEL_INTERVAL_S, tracks, 1.0, clock_offset_s)
    counts = [strict.missed_count, strict.false_count, strict.switch_count]
    return [*counts, f"{strict.mota:.3f}", f"{lenient.mota:.3f}", f"{cpu_s:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--wildtrack",
        type=Path,
        metavar="DIRECTORY",
        help="contains annotations_positions.zip and calibrations",
    )
    parser.add_argument("--sites", type=int, default=2, help="number of simulated sites of each type")
    parser.add_argument("--seconds", type=float, default=120, help="duration of arrivals at each site")
    parser.add_argument(
        "--stopping", type=float, default=0, help="fraction of people who stop between the cameras"
    )
    parser.add_argument("--no-video", action="store_true", help="give the trackers true positions with noise")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    use_video = not arguments.no_video
    if arguments.sites:
        print(measure_entrances(arguments.sites, arguments.seconds, use_video=use_video), flush=True)
        print(measure_hand_overs(arguments.sites, arguments.seconds, arguments.stopping, use_video=use_video))
    if arguments.wildtrack:
        print(measure_wildtrack(arguments.wildtrack))


if __name__ == "__main__":
    main()
