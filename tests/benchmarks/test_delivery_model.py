import pytest

from transom.appliance.mqtt import payloads
from transom.appliance.mqtt.send_queue import SendQueue
from transom.appliance.service.counting_session import CountingSession
from transom.appliance.storage.epoch_lease import EpochLease
from transom.appliance.storage.outbox import Outbox
from transom.benchmarks.reliability.model.state_machine import DeliveryMachine, Pause, run_sequences
from transom.benchmarks.reliability.model.traffic import Person, match_person
from transom.server.ingest.sequence_tracker import SequenceTracker

pytestmark = pytest.mark.slow

QUICK_SEQUENCE_COUNT = 50
MAX_DETECTION_SEQUENCE_COUNT = 1000
"""The search for a planted fault ends at the first failing sequence."""


def resume_any_stored_epoch(monkeypatch):
    monkeypatch.setattr(EpochLease, "acquire", lambda lease, state: True)


def store_failed_commit_again_in_new_epoch(monkeypatch):
    append = Outbox.append

    def append_again_after_failure(outbox, events, *arguments):
        had_disk_error = outbox.disk_error is not None
        append(outbox, events, *arguments)
        if outbox.disk_error and not had_disk_error:
            append(outbox, events, *arguments)

    monkeypatch.setattr(Outbox, "append", append_again_after_failure)


def ignore_resend_requests(monkeypatch):
    monkeypatch.setattr(SendQueue, "request_resend", lambda queue, command: None)


def omit_epochs_of_former_names(monkeypatch):
    monkeypatch.setattr(payloads, "list_other_epochs", lambda *arguments: [])


def end_tracks_on_reload(monkeypatch):
    reload = CountingSession.reload

    def finish_and_reload(session, t, *arguments):
        return session.finish(t) + reload(session, t, *arguments)

    monkeypatch.setattr(CountingSession, "reload", finish_and_reload)


def ignore_announced_sequence_numbers(monkeypatch):
    monkeypatch.setattr(SequenceTracker, "record_announced", lambda *arguments, **keywords: None)


def test_views_are_correct_after_random_fault_sequences():
    statistics = run_sequences(QUICK_SEQUENCE_COUNT, seed=1)
    assert statistics["sequences"] >= QUICK_SEQUENCE_COUNT
    assert statistics["crossings"] >= 2 * QUICK_SEQUENCE_COUNT


def test_crossing_with_inexact_x_is_attributed_to_its_person():
    """Persons 6 and 11 walk in one lane, and the tracker's x for the first is that of the second."""
    people = [Person(index=6, start_time_s=11.0), Person(index=11, start_time_s=17.75)]
    assert match_person(people, people[1].x, people[0].crossing_time_s) is people[0]


def test_crossings_evicted_by_original_are_requested_from_clone():
    """The broker discards the clone's backlog, and the original declares the same messages as dropped."""
    machine = DeliveryMachine()
    machine.lose_broker_state(stays_down=True, pause=Pause(2, 31))
    machine.count(board=0, person_count=2, pause=Pause(2, 1))
    machine.rename_device(board=0, name="front", pause=Pause(None, 31))
    machine.count(board=0, person_count=2, pause=Pause(2, 1))
    machine.clone_device(board=0, name="back", pause=Pause(2, 36))
    machine.count(board=1, person_count=1, pause=Pause(None, 9))
    machine.overflow_outbox(board=0, pause=Pause(None, 35))
    machine.step_clock(board=0, error_s=3.3, claims_synchronized=True, pause=Pause(None, 35))
    machine.lose_broker_state(stays_down=False, pause=Pause(0, 3))
    machine.teardown()


def restore_collector_after_rename():
    machine = DeliveryMachine()
    machine.count(board=0, person_count=1, pause=Pause(None, 100))
    machine.rename_device(board=0, name="side", pause=Pause(None, 100))
    machine.lose_broker_state(stays_down=False, pause=Pause(None, 0))
    machine.restore_collector(pause=Pause(None, 0))
    machine.teardown()


def reload_at_each_point_of_a_walk():
    for step_count in range(0, 60, 4):
        machine = DeliveryMachine()
        machine.count(board=0, person_count=1, pause=Pause(None, step_count))
        machine.reload_device(board=0, pause=Pause(None, 0))
        machine.teardown()


@pytest.mark.parametrize(
    ("run_operations", "plant_fault", "expected_violation"),
    [
        (restore_collector_after_rename, omit_epochs_of_former_names, "lost"),
        (reload_at_each_point_of_a_walk, end_tracks_on_reload, "miscounted"),
    ],
)
def test_directed_sequence_fails_only_with_planted_fault(
    monkeypatch, run_operations, plant_fault, expected_violation
):
    """The random search needs too many sequences for a quick test of these faults."""
    run_operations()
    plant_fault(monkeypatch)
    with pytest.raises(AssertionError, match=f"(?m)^{expected_violation}:"):
        run_operations()


@pytest.mark.parametrize(
    ("plant_fault", "expected_violation"),
    [
        (resume_any_stored_epoch, "conflict|lost"),
        (store_failed_commit_again_in_new_epoch, "duplicated"),
        (ignore_resend_requests, "lost"),
        (ignore_announced_sequence_numbers, "undeclared|lost"),
    ],
)
def test_random_search_detects_planted_fault(monkeypatch, plant_fault, expected_violation):
    plant_fault(monkeypatch)
    with pytest.raises(AssertionError, match=f"(?m)^({expected_violation}):"):
        run_sequences(MAX_DETECTION_SEQUENCE_COUNT, seed=1)
