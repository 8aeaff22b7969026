"""No interval is lost or counted twice when the system clock changes."""

import random
import shutil
from functools import partial

import pytest

from tests.appliance.service.harness import (
    NOON_S,
    ServiceHarness,
    select_final_counts,
    sum_interval_crossings,
    sum_observed_s,
)
from tests.support.outbox_helpers import select_type

pytestmark = pytest.mark.slow

END_OF_SUMMER_TIME_S = 1_792_890_000
"""25 October 2026, 01:00 UTC."""
CORRECT_OFFSET_S = NOON_S + 7.5


@pytest.fixture
def messages_with_late_sync(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.wall_clock.step_to(0, is_synced=False)
    return harness.run(0, 40, {20: lambda: harness.wall_clock.step_to(CORRECT_OFFSET_S, is_synced=True)})


def test_messages_are_synced_only_from_synced_clock_event(messages_with_late_sync):
    first_reading, second_reading = select_type(messages_with_late_sync, "clock")
    assert (first_reading["synced"], second_reading["synced"]) == (False, True)
    assert second_reading["offset_s"] == CORRECT_OFFSET_S
    for message in messages_with_late_sync:
        is_synced = message["seq"] >= second_reading["seq"]
        offset_s = CORRECT_OFFSET_S if is_synced else 0
        assert (message["synced"], message["ts"]) == (is_synced, round(message["t"] + offset_s, 3))


def test_clock_step_starts_new_interval_without_losing_crossings(messages_with_late_sync):
    assert [counts["start"] for counts in select_final_counts(messages_with_late_sync)] == [0, NOON_S]
    assert sum_interval_crossings(messages_with_late_sync) == 13
    assert len(select_type(messages_with_late_sync, "crossing")) == 13


def test_intervals_are_consecutive_across_end_of_summer_time(tmp_path):
    device = {"site": "shop", "id": "front", "timezone": "Europe/Berlin"}
    harness = ServiceHarness(tmp_path, device=device, counts={"interval_s": 10})
    harness.wall_clock.offset_s = END_OF_SUMMER_TIME_S - 20
    starts = [counts["start"] for counts in select_type(harness.run(0, 39), "counts")]
    assert starts == [END_OF_SUMMER_TIME_S + offset_s for offset_s in (-20, -10, 0, 10)]


def test_restart_continues_open_interval(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 12)
    [counts] = select_final_counts(harness.run(18, 30))
    assert (counts["in"] + counts["out"], counts["observed_s"], counts["revision"]) == (8, 24, 1)


def test_restart_does_not_reuse_track_ids(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 12)
    track_ids = [message["track"] for message in select_type(harness.run(18, 30), "track_start")]
    assert len(set(track_ids)) == len(track_ids) >= 8


@pytest.mark.parametrize("seed", range(4))
def test_each_crossing_and_second_is_in_one_interval_across_steps_and_reboots(tmp_path, seed):
    rng = random.Random(seed)
    harness = ServiceHarness(tmp_path, counts={"interval_s": 10})
    offsets_s = [NOON_S, NOON_S + 0.3, NOON_S - 20, NOON_S + 3600, 5.5]
    for run_index in range(4):
        if run_index == 3:
            harness.reboot("boot-2")
        start_s = 26 * run_index
        steps = {
            start_s + delay_s: partial(harness.wall_clock.step_to, rng.choice(offsets_s), rng.random() < 0.5)
            for delay_s in rng.sample(range(25), 5)
        }
        messages = harness.run(start_s, start_s + 25, steps)
    final_counts = select_final_counts(messages)
    assert sum_interval_crossings(messages) == len(select_type(messages, "crossing")) > 25
    assert sum_observed_s(messages) == pytest.approx(100, abs=0.05 * len(final_counts))
    assert all(counts["start"] % 10 == 0 and counts["observed_s"] <= 10 for counts in final_counts)


def list_uncorrected_boot_ids(messages):
    corrected = {reading["boot"] for reading in select_type(messages, "clock") if reading["synced"]}
    return sorted({message["boot"] for message in messages} - corrected)


def test_synced_reading_covers_run_whose_state_was_deleted(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.wall_clock.step_to(0, is_synced=False)
    messages = harness.run(0, 6)
    shutil.rmtree(harness.state_dir)
    messages += harness.run(9, 15, {12: lambda: harness.wall_clock.step_to(NOON_S, is_synced=True)})
    assert len({message["boot"] for message in messages}) == 2
    assert list_uncorrected_boot_ids(messages) == []


def test_synced_reading_covers_previous_run_without_runtime_directory(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.wall_clock.step_to(0, is_synced=False)
    harness.run(0, 6)
    shutil.rmtree(harness.runtime_directory)
    harness.wall_clock.step_to(NOON_S, is_synced=True)
    assert list_uncorrected_boot_ids(harness.run(9, 12)) == []


def test_synced_reading_does_not_cover_previous_boot(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.wall_clock.step_to(0, is_synced=False)
    previous_boot_id = harness.run(0, 6)[0]["boot"]
    harness.reboot("boot-2")
    harness.wall_clock.step_to(NOON_S, is_synced=True)
    assert list_uncorrected_boot_ids(harness.run(0, 3)) == [previous_boot_id]
