import random

import pytest
from msgspec.structs import replace

from tests.support.outbox_helpers import (
    CLOCK_STATE,
    IDENTITY,
    count_accounted_entries,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    select_type,
)
from transom.appliance.storage import outbox as outbox_module
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.common.protocol.messages import TRACK_DETAIL_TYPES

pytestmark = pytest.mark.slow


def evict_to_capacity(outbox):
    while outbox.run_maintenance(0, CLOCK_STATE):
        pass


@pytest.fixture(scope="module")
def messages_after_detail_eviction(tmp_path_factory):
    path = tmp_path_factory.mktemp("state") / OUTBOX_FILE_NAME
    with open_outbox(path, capacity_bytes=1_300_000) as outbox:
        outbox.append(make_visitor_events(4000))
        evict_to_capacity(outbox)
        return read_all_messages(outbox)


def test_full_outbox_evicts_track_detail_before_crossings(messages_after_detail_eviction):
    assert len(select_type(messages_after_detail_eviction, "crossing")) == 4000
    assert len(select_type(messages_after_detail_eviction, "track_start")) < 4000


def test_each_sequence_number_is_either_stored_or_declared(messages_after_detail_eviction):
    declarations = select_type(messages_after_detail_eviction, "dropped")
    seqs = [message["seq"] for message in messages_after_detail_eviction]
    for declaration in declarations:
        for first_seq, last_seq in declaration["ranges"]:
            seqs += range(first_seq, last_seq + 1)
    assert sorted(seqs) == list(range(1, 8000 + len(declarations) + 1))


@pytest.mark.parametrize("seed", range(3))
def test_eviction_preserves_totals_across_epochs(path, seed):
    rng = random.Random(seed)
    expected_count = 0
    for machine in ("board-1", "board-2", "board-3"):
        with open_outbox(path, replace(IDENTITY, machine=machine), capacity_bytes=400_000) as outbox:
            for _ in range(3):
                visitor_count = rng.randint(1, 1500)
                expected_count += visitor_count
                outbox.append(make_visitor_events(visitor_count))
                evict_to_capacity(outbox)
                assert outbox.used_bytes <= 400_000
                assert count_accounted_entries(read_all_messages(outbox)) == expected_count
            oldest = read_all_messages(outbox)[0]
    assert oldest["seq"] > 1 or oldest["epoch"] != outbox.epochs[0].epoch
    assert oldest["type"] not in TRACK_DETAIL_TYPES or oldest["epoch"] == outbox.current_epoch.epoch
    assert path.stat().st_size < 1_200_000


def test_one_maintenance_step_per_commit_keeps_outbox_near_capacity(path):
    with open_outbox(path, capacity_bytes=400_000) as outbox:
        for _ in range(200):
            outbox.append(make_visitor_events(30))
            outbox.run_maintenance(0, CLOCK_STATE)
            assert outbox.used_bytes < 450_000


def test_outbox_in_memory_stays_within_capacity(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "MEMORY_CAPACITY_BYTES", 400_000)
    with open_outbox(tmp_path / "absent" / OUTBOX_FILE_NAME) as outbox:
        outbox.append(make_visitor_events(4000))
        evict_to_capacity(outbox)
        assert outbox.used_bytes <= 400_000
        assert count_accounted_entries(read_all_messages(outbox)) == 4000


def test_evicted_epoch_of_another_name_is_never_declared_as_own(path):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(1500))
        original_epoch = outbox.current_epoch.epoch
    with open_outbox(path, replace(IDENTITY, device="back"), capacity_bytes=400_000) as outbox:
        for _ in range(8):
            outbox.append(make_visitor_events(600))
            evict_to_capacity(outbox)
            messages = read_all_messages(outbox)
            assert original_epoch not in {message["of_epoch"] for message in select_type(messages, "dropped")}
    declaration = select_type(messages, "dropped_other")[-1]
    assert (declaration["site"], declaration["device"], declaration["of_epoch"]) == (
        "shop",
        "front",
        original_epoch,
    )
    assert (declaration["first_seq"], declaration["lines"]) == (3001, {"door": {"in": 1500, "out": 0}})
