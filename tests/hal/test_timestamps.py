import random

import numpy as np
import pytest

from transom.hal.camera.base import FrameRateLimiter
from transom.hal.camera.timestamps import TimestampMapper, TimestampSanitizer


def map_timestamps(timestamps, arrival_times):
    mapper = TimestampMapper()
    return np.array([mapper.map_timestamp(*pair) for pair in zip(timestamps, arrival_times, strict=True)])


def sanitize_timestamps(timestamps):
    sanitizer = TimestampSanitizer(frame_period_s=0.1)
    return [sanitizer.sanitize(timestamp) for timestamp in timestamps]


def test_mapper_keeps_timestamps_that_are_on_the_boot_clock():
    timestamps = 500 + np.arange(1000) / 15
    assert map_timestamps(timestamps, timestamps + 0.04).tolist() == timestamps.tolist()


@pytest.mark.parametrize("clock_rate", [0.9998, 1, 1.0002])
def test_mapper_preserves_spacing_despite_jitter_and_drift(clock_rate):
    true_times = 500 + np.arange(30_000) / 15
    latencies = np.random.default_rng(1).exponential(0.05, len(true_times))
    arrival_times = np.maximum.accumulate(true_times + latencies)
    errors = map_timestamps((true_times - 500) * clock_rate, arrival_times) - true_times
    assert abs(errors[100:]).max() < 0.02


def test_mapper_returns_increasing_recent_times_for_random_timestamps():
    rng = random.Random(2)
    increments = [rng.choice([0.04] * 6 + [0, -0.04, 0.5, -3600, 3600]) for _ in range(5000)]
    arrival_times = 500 + np.cumsum([rng.uniform(0.001, 0.1) for _ in increments])
    times = map_timestamps(np.cumsum(increments), arrival_times)
    assert np.diff(times).min() > 0
    latencies = arrival_times - times
    assert 0 <= latencies.min() <= latencies.max() <= 1


@pytest.mark.parametrize(
    "timestamps",
    [
        [0, 0.1, 0.1, 0.3, 0.4, 0.5],
        [0, 0.1, 0, 0.3, 0.4, 0.5],
        [0, 0.1, 0.2, 0.3, 0, 0],
        [0, 0, 0, 0, 0, 0],
    ],
)
def test_sanitizer_replaces_repeated_and_zero_timestamps(timestamps):
    assert sanitize_timestamps(timestamps) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])


@pytest.mark.parametrize("first_segment_length", [5, 50])
def test_sanitizer_continues_when_timestamps_restart(first_segment_length):
    timestamps = [index / 10 for index in [*range(first_segment_length), *range(200)]]
    times = sanitize_timestamps(timestamps)
    assert np.diff(times).min() > 0
    assert times[-1] == pytest.approx((len(timestamps) - 1) / 10, abs=0.51)


@pytest.mark.parametrize(
    ("source_fps", "expected_fps"), [(7, 7), (15, 15), (20, 15), (25, 15), (29.97, 15), (60, 15)]
)
def test_rate_limiter_meets_the_rate_despite_jitter(source_fps, expected_fps):
    times = (np.arange(int(100 * source_fps)) + np.random.default_rng(0).uniform(-0.1, 0.1)) / source_fps
    times += np.random.default_rng(1).uniform(-0.005, 0.005, len(times))
    assert sum(map(FrameRateLimiter(15).accept_frame, times)) == pytest.approx(100 * expected_fps, abs=2)
