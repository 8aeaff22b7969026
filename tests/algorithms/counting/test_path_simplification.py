"""The accuracy, size and timing of the reported paths."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.scripted_detector import interpolate_position
from transom.algorithms.geometry.view import View
from transom.algorithms.types import TimedPoint, Track
from transom.appliance.pipeline.counting_stage import PathEventStage
from transom.common.protocol.events import Event, TrackEnd, TrackPath, TrackStart


class Report(NamedTuple):
    t: float
    event: Event


def report_track(samples, shoulder_width):
    """Return the events of one track, each with the time at which it was reported."""
    stage = PathEventStage(View((400, 400), shoulder_width))
    reports = []
    for t, x, y in samples[1:]:
        track = Track(7, t, x, y, shoulder_width, samples[0])
        reports += [Report(t, event) for event in stage.update(t, [track])]
    return reports + [Report(samples[-1].t, event) for event in stage.finish()]


def select_paths(reports):
    return [report.event.path for report in reports if isinstance(report.event, TrackPath)]


class RandomWalk(NamedTuple):
    shoulder_width: float
    samples: list[TimedPoint]
    reports: list[Report]

    @property
    def vertices(self):
        return [vertex for path in select_paths(self.reports) for vertex in path]


@pytest.fixture(
    scope="module", params=[(seed, width) for seed in range(10) for width in (0.01, 0.12)], ids=str
)
def random_walk(request):
    """A walk with stops and irregular frame intervals."""
    seed, shoulder_width = request.param
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.choice([1 / 15, 1 / 15, 0.4], 600))
    is_moving = np.repeat(rng.random(20) < 0.6, 30)[:, None]
    displacements = rng.normal(0, 0.4 * shoulder_width, (600, 2)) * is_moving
    positions = 0.5 + 0.4 * np.sin(np.cumsum(displacements, axis=0))
    samples = [TimedPoint(*row) for row in np.column_stack([times, positions]).tolist()]
    return RandomWalk(shoulder_width, samples, report_track(samples, shoulder_width))


def test_path_is_within_a_quarter_shoulder_width_of_every_sample(random_walk):
    vertices = random_walk.vertices
    errors = [math.dist(interpolate_position(vertices, t), (x, y)) for t, x, y in random_walk.samples[1:-1]]
    assert max(errors) <= random_walk.shoulder_width / 4


def test_path_events_are_between_track_start_and_track_end(random_walk):
    assert isinstance(random_walk.reports[0].event, TrackStart)
    assert isinstance(random_walk.reports[-1].event, TrackEnd)


def test_path_event_has_at_most_32_vertices(random_walk):
    assert max(len(path) for path in select_paths(random_walk.reports)) <= 32


def test_vertex_times_strictly_increase(random_walk):
    times = [t for t, _, _ in random_walk.vertices]
    assert all(earlier < later for earlier, later in pairwise(times))


def test_constant_velocity_path_has_two_vertices():
    samples = [TimedPoint(index / 15, 0.1 + index / 100, 0.3) for index in range(60)]
    assert [len(path) for path in select_paths(report_track(samples, 0.12))] == [2]


@pytest.fixture(scope="module")
def path_report_times():
    """The report times for a person who walks for 40 s and then stands until t = 300."""
    samples = [TimedPoint(index / 15, 0.1 + min(index / 15, 40) / 50, 0.3) for index in range(15 * 300)]
    return [report.t for report in report_track(samples, 0.12) if isinstance(report.event, TrackPath)]


def test_path_is_reported_every_ten_seconds_while_the_person_walks(path_report_times):
    assert max(later - earlier for earlier, later in pairwise([0, *path_report_times]) if earlier < 39) <= 10


def test_path_is_not_reported_while_the_person_stands(path_report_times):
    assert [t for t in path_report_times if 60 < t < 299] == []
