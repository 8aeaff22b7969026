"""Epochs and totals of the whole service across restarts, reboots and restores."""

import shutil

import pytest

from tests.appliance.service.harness import ServiceHarness, sum_interval_crossings, sum_observed_s
from tests.support.outbox_helpers import select_type

pytestmark = pytest.mark.slow


def sum_totals(harness, key):
    return sum(harness.service.dispatcher.get_state()[key]["door"].values())


def test_restart_continues_running_totals(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 12)
    harness.run(18, 30)
    assert sum_totals(harness, "lines") == 8


def test_reboot_restarts_epoch_totals_but_not_lifetime_totals(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.run(0, 12)
    harness.reboot("boot-2")
    harness.run(0, 6)
    assert (sum_totals(harness, "lines"), sum_totals(harness, "lifetime_lines")) == (2, 6)


@pytest.mark.parametrize("is_synced", [True, False])
def test_restore_within_one_interval_loses_no_crossing_or_observed_time(tmp_path, is_synced):
    harness = ServiceHarness(tmp_path)
    harness.wall_clock.is_synced = is_synced
    harness.run(0, 6)
    database_path = harness.state_dir / "outbox.db"
    shutil.copy(database_path, tmp_path / "backup.db")
    published = harness.run(9, 21)
    shutil.copy(tmp_path / "backup.db", database_path)
    published += harness.run(24, 42)
    messages = list({(message["epoch"], message["seq"]): message for message in published}.values())
    assert len(select_type(messages, "crossing")) == sum_interval_crossings(messages) == 12
    assert sum_observed_s(messages) == 36
