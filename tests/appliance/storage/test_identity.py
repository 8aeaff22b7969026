"""An epoch and sequence number name one message, and a crossing has one such name, whatever happens."""

import random
import shutil
from contextlib import ExitStack

import pytest

from tests.support.outbox_helpers import (
    CLOCK_STATE,
    get_lease_path,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    select_type,
)
from transom.appliance.storage.epoch_lease import create_epoch_lease
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.common.protocol.events import Crossing


def restore_directory(backup, destination):
    """Replace the files, but keep the directory and therefore its inode."""
    for path in destination.iterdir():
        path.unlink()
    shutil.copytree(backup, destination, dirs_exist_ok=True)


def test_reboot_starts_new_epoch(path, first_epoch):
    get_lease_path(path).unlink()
    with open_outbox(path) as outbox:
        assert outbox.current_epoch.epoch != first_epoch


def test_restored_backup_starts_new_epoch(path, first_epoch):
    backup = path.read_bytes()
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(1))
    path.write_bytes(backup)
    with open_outbox(path) as outbox:
        assert outbox.current_epoch.epoch != first_epoch


def test_failed_commit_that_reached_disk_is_not_counted_twice(tmp_path):
    state_dir = tmp_path / "state"
    state_after_kill = tmp_path / "after-kill"
    state_dir.mkdir()
    with FaultyDisk(state_dir) as disk, open_outbox(state_dir / OUTBOX_FILE_NAME) as outbox:
        outbox.append(make_visitor_events(1))
        disk.is_sync_failing = True
        outbox.append(make_visitor_events(1))
        published = read_all_messages(outbox)
        shutil.copytree(state_dir, state_after_kill)
    with open_outbox(state_after_kill / OUTBOX_FILE_NAME) as outbox:
        assert read_all_messages(outbox) == published
    assert len(select_type(published, "crossing")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_identities_stay_unique_through_random_faults(tmp_path, seed):
    rng = random.Random(seed)
    state_dir = tmp_path / "state"
    state_dir.mkdir()
    path = state_dir / OUTBOX_FILE_NAME
    backups = []
    track_ids = iter(range(1000))
    published = set()
    for _ in range(8):
        with ExitStack() as stack:
            disk = stack.enter_context(FaultyDisk(state_dir))
            outbox = stack.enter_context(open_outbox(path))
            for _ in range(rng.randint(1, 5)):
                disk.is_sync_failing = rng.random() < 0.3
                outbox.retry_disk(0, CLOCK_STATE)
                outbox.append([(Crossing(0, "door", "in", next(track_ids), 0, 0), CLOCK_STATE)])
                published |= {
                    (each["epoch"], each["seq"], each["track"]) for each in read_all_messages(outbox)
                }
                backups.append(shutil.copytree(state_dir, tmp_path / f"backup-{len(backups)}"))
        # The newest backup is what a kill would leave.
        restore_directory(rng.choice([backups[-1], rng.choice(backups)]), state_dir)
        if rng.random() < 0.2:
            get_lease_path(path).unlink()
    assert len({(epoch, seq) for epoch, seq, _ in published}) == len(published)
    assert sorted(track_id for _, _, track_id in published) == list(range(next(track_ids)))


def test_lease_is_not_shared_with_copy_of_state_directory(tmp_path, path, first_epoch):
    with open_outbox(path) as outbox:
        state = outbox.current_epoch
    clone_dir = tmp_path / "clone"
    clone_dir.mkdir()
    create_epoch_lease(tmp_path, tmp_path / "run").renew(state)
    assert state.epoch == first_epoch
    assert not create_epoch_lease(clone_dir, tmp_path / "run").acquire(state)
    assert create_epoch_lease(tmp_path, tmp_path / "run").acquire(state)


def test_no_lease_is_created_in_directory_that_others_can_write(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run").chmod(0o777)
    assert create_epoch_lease(tmp_path, tmp_path / "run") is None


def test_no_lease_is_created_behind_symbolic_link(tmp_path):
    (tmp_path / "run").symlink_to(tmp_path)
    assert create_epoch_lease(tmp_path, tmp_path / "run") is None
