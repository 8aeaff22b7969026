"""The scheduler, under a virtual clock that only the simulated stage costs advance."""

from dataclasses import dataclass

import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import (
    BLANK_IMAGE,
    IMAGE_SIZE,
    RouteDetector,
    generate_traffic,
    select_crossings,
)
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.pipeline.scheduler import Scheduler, StageName
from transom.hal.camera.base import Capture
from transom.hal.clock import SlowedClock

BUDGET_S = 0.05
FPS = 15
DURATION_S = 60
ROUTES, TRUE_DIRECTIONS = generate_traffic(seed=3, person_count=70)


class TimedDetector(RouteDetector):
    """Simulates 14 ms per frame, multiplied by `get_slowdown(t)`.

    Motion takes 0.5 ms, detection 9, counting 0.5 and the background update 4.
    It is also a track observer, to add the cost of counting.
    """

    def __init__(self, view, clock, get_slowdown):
        super().__init__(ROUTES, view, noise=0.05)
        self.clock = clock
        self.get_slowdown = get_slowdown
        self.last_detection_times = np.zeros(view.grid_shape)
        self.max_unobserved_s = 0.0
        self.background_update_times = [0.0]

    def simulate_work(self, duration_ms):
        self.clock.sleep(duration_ms / 1000 * self.get_slowdown(self.clock.now()))

    def detect_motion(self, frame):
        self.simulate_work(0.5)
        return super().detect_motion(frame)

    def detect(self, frame, cells):
        self.simulate_work(0.5 + 8.5 * cells.mean())
        self.max_unobserved_s = max(self.max_unobserved_s, frame.t - self.last_detection_times.min())
        self.last_detection_times[cells] = frame.t
        return super().detect(frame, cells)

    def update_background(self, frame, occupied):
        for _ in range(4):
            self.simulate_work(1)
            yield
        self.background_update_times.append(frame.t)

    def update(self, t, tracks):
        self.simulate_work(0.5)

    def finish(self):
        pass


@dataclass
class LoadResult:
    directions: list[str]
    detector: TimedDetector
    counters: dict[str, int]
    frame_times: np.ndarray
    latencies_s: np.ndarray
    is_shed: np.ndarray


def run_under_load(get_slowdown):
    """Process one minute of traffic, always taking the newest frame, as the service does."""
    settings = build_settings()
    clock = SlowedClock(1)
    detector = TimedDetector(settings.scene.create_view(IMAGE_SIZE), clock, get_slowdown)
    scheduler = Scheduler(clock, BUDGET_S)
    pipeline = create_pipeline(settings, IMAGE_SIZE, scheduler=scheduler, detector=detector)
    pipeline.track_observers.append(detector)
    events = []
    frame_records = []
    frame_index = 0
    while frame_index < DURATION_S * FPS:
        t = frame_index / FPS
        previous_shed_count = scheduler.get_counters()["shed_frames"]
        clock.sleep(max(t - clock.now(), 0))
        events += pipeline.process_frame(Capture(t, BLANK_IMAGE, t))
        is_shed = scheduler.get_counters()["shed_frames"] > previous_shed_count
        frame_records.append((t, scheduler.latency_s, is_shed))
        frame_index = max(frame_index + 1, int(clock.now() * FPS))
    directions = [crossing.dir for crossing in select_crossings(events + pipeline.finish())]
    return LoadResult(directions, detector, scheduler.get_counters(), *np.transpose(frame_records))


@pytest.fixture(scope="module")
def temporary_overload():
    """All stages are ten times slower from t = 10 to 50."""
    return run_under_load(lambda t: 10 if 10 <= t < 50 else 1)


@pytest.fixture(scope="module")
def permanent_overload():
    return run_under_load(lambda t: 10)


@pytest.mark.slow
def test_nothing_is_shed_when_all_work_fits():
    result = run_under_load(lambda t: 1)
    assert (len(result.directions), len(result.frame_times)) == (70, DURATION_S * FPS)
    assert (
        result.counters["shed_frames"] == result.counters["late_frames"] == result.counters["cells_shed"] == 0
    )


@pytest.mark.slow
def test_frames_meet_the_budget_under_tenfold_load(temporary_overload):
    t = temporary_overload.frame_times
    # The scheduler cannot predict the frame in which the cost rises, and that frame delays the next one.
    assert temporary_overload.latencies_s[(t < 10) | (t > 10.15)].max() <= BUDGET_S


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["in", "out"])
def test_counts_stay_within_five_percent_under_tenfold_load(temporary_overload, direction):
    expected = pytest.approx(TRUE_DIRECTIONS.count(direction), rel=0.05)
    assert temporary_overload.directions.count(direction) == expected


@pytest.mark.slow
def test_shedding_lasts_exactly_as_long_as_the_overload(temporary_overload):
    t = temporary_overload.frame_times
    assert temporary_overload.is_shed[(t > 11) & (t < 50)].all()
    assert not temporary_overload.is_shed[t > 51].any()


@pytest.mark.slow
def test_counters_report_the_shed_work(temporary_overload):
    counters = temporary_overload.counters
    assert 0 < counters["cells_shed"] < counters["cells_wanted"]
    assert counters["upkeep_deferred"] > 0


@pytest.mark.slow
def test_no_cell_starves_under_permanent_load(permanent_overload):
    assert permanent_overload.detector.max_unobserved_s < 3


@pytest.mark.slow
def test_background_update_does_not_starve_under_permanent_load(permanent_overload):
    assert np.diff([*permanent_overload.detector.background_update_times, DURATION_S]).max() < 7


@pytest.mark.slow
def test_most_people_are_counted_when_no_work_fits():
    result = run_under_load(lambda t: 45)
    assert result.counters["late_frames"] > 0
    assert len(result.directions) >= 60


def test_shed_report_has_the_released_keys():
    scheduler = Scheduler(SlowedClock(1))
    for name in StageName:
        with scheduler.measure_stage(name):
            pass
    counter_keys = {"frames", "late_frames", "shed_frames", "cells_wanted", "cells_shed"}
    counter_keys |= {"people_shed", "upkeep_deferred"}
    cost_keys = {"notice_ms", "predict_ms", "detect_ms", "follow_ms", "recognise_ms", "count_ms", "upkeep_ms"}
    assert set(scheduler.get_counters()) == counter_keys
    assert set(scheduler.get_shed_report()) == counter_keys | cost_keys | {"refine_ms"}


@pytest.mark.parametrize(("min_interval_s", "expected_times"), [(0.25, [0, 0.3, 0.6]), (0.55, [0, 0.6])])
def test_frames_within_the_detectors_minimum_interval_are_skipped(min_interval_s, expected_times):
    settings = build_settings()
    detector = RouteDetector([], settings.scene.create_view(IMAGE_SIZE))
    detector.min_interval_s = min_interval_s
    pipeline = create_pipeline(settings, IMAGE_SIZE, detector=detector)
    processed_times = []
    for t in [index / 10 for index in range(8)]:
        pipeline.process_frame(Capture(t, BLANK_IMAGE, 0.0))
        if not pipeline.is_frame_skipped:
            processed_times.append(t)
    assert processed_times == expected_times
