import numpy as np
import pytest

from tests.support.commands import SHARED, require_or_skip
from transom.algorithms.multicamera.overlap_fusion import FloorTrack
from transom.benchmarks.accuracy.site_scores import (
    MotScore,
    score_entrance,
    score_floor_tracks,
    score_hand_overs,
)
from transom.benchmarks.datasets.site_scenes import create_corridor, create_wide_entrance
from transom.benchmarks.datasets.wildtrack import load_wildtrack
from transom.server.multicamera.journeys import analyse_site, fuse_events


def create_stationary_track(start_time, end_time, x):
    return FloorTrack(np.array([start_time, end_time]), np.array([[x, 0], [x, 0]]), np.ones(2, bool), (0,))


@pytest.mark.slow
def test_wide_entrance_is_counted_exactly_by_two_cameras():
    site = create_wide_entrance(0, 40)
    score = score_entrance(site, analyse_site(site.plan, site.simulate_events(use_video=False)))
    assert score.crossing_count >= 30
    assert score.missed_count == 0
    assert score.false_count == 0


@pytest.mark.slow
def test_hand_over_links_85_percent_with_ten_people_in_transit():
    site = create_corridor(0, 120)
    score = score_hand_overs(site, analyse_site(site.plan, site.simulate_events(use_video=False)))
    assert score.correct_count >= 0.85 * score.transition_count
    assert score.incorrect_count <= 0.15 * score.transition_count


@pytest.mark.parametrize(
    ("max_distance_m", "expected"),
    [
        (0.5, MotScore(label_count=8, missed_count=4, false_count=3, switch_count=1)),
        (1, MotScore(label_count=8, missed_count=1, false_count=0, switch_count=1)),
    ],
)
def test_mot_score_counts_each_error_type(max_distance_m, expected):
    ground_truth = [{1: np.array([0.0, 0.0]), 2: np.array([5.0, 0.0])} for _ in range(4)]
    tracks = [
        create_stationary_track(0, 0.5, 0.1),
        create_stationary_track(1, 1.5, 0.2),
        create_stationary_track(0, 1, 5.7),
    ]
    assert score_floor_tracks(ground_truth, 0.5, tracks, max_distance_m) == expected


@pytest.mark.slow
@pytest.mark.footage
def test_fusion_has_higher_mota_than_each_wildtrack_camera():
    directory = SHARED / "benchmarks" / "multicam" / "WILDTRACK"
    require_or_skip(directory.exists(), "WILDTRACK in ../shared")
    dataset = load_wildtrack(directory, label_frame_count=40)
    fused_tracks = fuse_events(dataset.plan, dataset.all_events)
    fused_mota = score_floor_tracks(dataset.ground_truth, 0.5, fused_tracks, 1).mota
    assert fused_mota >= 0.9
    for camera, events in dataset.events_by_camera.items():
        tracks = fuse_events(dataset.plan, events)
        score = score_floor_tracks(dataset.ground_truth, 0.5, tracks, 1, dataset.clock_offsets_s[camera])
        assert fused_mota > score.mota
