"""Track initiation, backfill, coasting and deletion."""

from typing import NamedTuple

import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import select_crossings
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.factory import create_tracker
from transom.algorithms.tracking.life_cycle import TrackerOptions
from transom.algorithms.tracking.track_score import Evidence
from transom.algorithms.types import Detections
from transom.appliance.pipeline.counting_stage import CountingStage
from transom.common.protocol.events import TrackPath

SHOULDER_WIDTH = 0.1
VIEW = View((320, 320), SHOULDER_WIDTH)
FRAME_INTERVAL_S = 0.1
DISPLACEMENT_PER_FRAME = 0.03


class Detection(NamedTuple):
    x: float
    y: float
    score: float
    velocity_y: float = 0.0


def run_tracker(frames, width=SHOULDER_WIDTH, **options):
    """Return the tracks after each frame, where a frame is a list of `Detection`."""
    setup = Setup(VIEW, max_tracks=8)
    motion = choose_method("motion", "kalman").build(setup)
    associator = choose_method("association", "optimal").build(setup)
    tracker = create_tracker(setup, motion, associator, options=TrackerOptions(**options))
    tracks_by_frame = []
    for frame_index, frame in enumerate(frames):
        points = np.array([(detection.x, detection.y) for detection in frame]).reshape(-1, 2)
        scores = np.array([detection.score for detection in frame])
        velocities = np.array([(0.0, detection.velocity_y) for detection in frame]).reshape(-1, 2)
        tracker.predict(frame_index * FRAME_INTERVAL_S)
        detections = Detections(
            points, np.hstack([points - width / 2, points + width / 2]), scores, velocities
        )
        tracks_by_frame.append(tracker.update(detections, VIEW.create_full_cell_mask()))
    return tracks_by_frame


def make_walk(scores, x=0.5, start_y=0.2):
    """Return one frame for each score, with a person who walks down the image."""
    velocity_y = DISPLACEMENT_PER_FRAME / FRAME_INTERVAL_S
    return [
        [Detection(x, start_y + DISPLACEMENT_PER_FRAME * index, score, velocity_y)]
        for index, score in enumerate(scores)
    ]


def merge_frames(first_frames, second_frames):
    return [first + second for first, second in zip(first_frames, second_frames, strict=True)]


def test_origin_is_backfilled_from_low_confidence_detections():
    (track,) = run_tracker(make_walk([0.3] * 5 + [0.8] * 5))[-1]
    assert track.origin == pytest.approx((0, 0.5, 0.2))


def test_backfill_ignores_detections_outside_the_gate():
    (track,) = run_tracker(make_walk([0.3] * 5, x=0.6) + make_walk([0.8] * 5, start_y=0.35))[-1]
    assert track.origin == pytest.approx((0.5, 0.5, 0.35))


def test_low_confidence_detections_are_never_reported():
    assert not any(run_tracker(make_walk([0.35] * 25)))


def test_single_strong_detection_is_never_reported():
    assert not any(run_tracker(make_walk([0.99]) + [[]] * 10))


@pytest.mark.parametrize(("confirmation_score", "expected_track_count"), [(0, 1), (9, 0)])
def test_confirmation_score_option_decides_which_tracks_are_reported(
    confirmation_score, expected_track_count
):
    tracks = run_tracker(make_walk([0.7] * 10), confirmation_score=confirmation_score)[-1]
    assert len(tracks) == expected_track_count


def test_track_that_turns_out_to_be_an_object_stops_moving_and_ends():
    tracks_by_frame = run_tracker(make_walk([0.7] * 8 + [0.1] * 15))
    last_y = max(track.y for tracks in tracks_by_frame for track in tracks)
    rejected_frame_count = (last_y - 0.2) / DISPLACEMENT_PER_FRAME - 7
    assert rejected_frame_count * FRAME_INTERVAL_S < 0.6
    assert tracks_by_frame[-1] == []


def test_track_score_is_independent_of_frame_rate():
    model = TrackerOptions().model
    scores = []
    for fps in (10, 30):
        score = 0.0
        for _ in range(fps):
            score = model.update_score(score, Evidence(1 / fps, is_detected=True, detection_log_odds=1))
        scores.append(score)
    assert scores[0] == pytest.approx(scores[1], rel=0.03)


def test_coasting_track_does_not_take_a_detection_two_shoulder_widths_away():
    frames = [[Detection(0.3, 0.5, 0.8)]] * 10 + [[]] * 8 + [[Detection(0.5, 0.5, 0.8)]] * 10
    assert [(track.id, round(track.x, 2)) for track in run_tracker(frames)[-1]] == [(2, 0.5)]


@pytest.mark.parametrize("score", [0.6, 0.75, 0.9])
def test_track_survives_an_occlusion_of_most_of_a_second(score):
    frames = make_walk([score] * 25)
    frames[10:18] = [[]] * 8
    assert [(track.id, round(track.y, 2)) for track in run_tracker(frames)[-1]] == [(1, 0.92)]


@pytest.mark.parametrize(("separation", "expected_track_count"), [(0.05, 1), (0.07, 2)])
def test_parallel_detections_are_two_tracks_only_if_far_enough_apart(separation, expected_track_count):
    frames = merge_frames(make_walk([0.8] * 20), make_walk([0.7] * 20, x=0.5 + separation))
    assert len(run_tracker(frames)[-1]) == expected_track_count


@pytest.mark.parametrize("initial_scores", [[0.8] * 6, [0.3] * 5 + [0.8]])
def test_second_track_is_not_backfilled_from_the_first_tracks_detections(initial_scores):
    frames = make_walk(initial_scores + [0.8] * 14)
    for index, frame in enumerate(frames[6:]):
        frame.append(frame[0]._replace(x=0.53 + 0.02 * index))
    assert [track.origin.t for track in run_tracker(frames)[-1]] == pytest.approx([0, 0.6])


@pytest.fixture(scope="module")
def backfilled_pause_events():
    """A person stands before the line until t = 0.6 and then crosses it, all before their track starts."""
    frames = [[Detection(0.5, 0.44, 0.3)]] * 6 + make_walk([0.3] * 4 + [0.8] * 8, start_y=0.44)
    stage = CountingStage(build_settings(), VIEW)
    events = []
    for frame_index, tracks in enumerate(run_tracker(frames)):
        events += stage.update(frame_index * FRAME_INTERVAL_S, tracks)
    return events + stage.finish()


def test_path_includes_a_backfilled_pause(backfilled_pause_events):
    path = next(event.path for event in backfilled_pause_events if isinstance(event, TrackPath))
    times, _, ys = np.transpose(path)
    assert np.interp(0.6, times, ys) == pytest.approx(0.44, abs=SHOULDER_WIDTH / 4)


def test_crossing_time_accounts_for_a_backfilled_pause(backfilled_pause_events):
    crossing_times = [crossing.t for crossing in select_crossings(backfilled_pause_events)]
    assert crossing_times == pytest.approx([0.8], abs=0.02)


def test_weak_detections_do_not_fill_the_table():
    clutter = [Detection(0.05 + 0.11 * index, 0.95, 0.3) for index in range(9)]
    frames = [clutter] * 3 + merge_frames(make_walk([0.8] * 10), [clutter] * 10)
    assert len(run_tracker(frames)[-1]) == 1


@pytest.mark.parametrize(("width", "expected_track_count"), [(SHOULDER_WIDTH, 1), (SHOULDER_WIDTH / 2, 2)])
def test_people_who_appear_narrow_may_be_closer_together(width, expected_track_count):
    earlier_frames = [[Detection(0.1, 0.1, 0.8)]] * 200 + [[]] * 20
    frames = merge_frames(make_walk([0.8] * 20), make_walk([0.7] * 20, x=0.55))
    assert len(run_tracker(earlier_frames + frames, width)[-1]) == expected_track_count
