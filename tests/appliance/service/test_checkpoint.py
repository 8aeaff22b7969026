"""Restoring checkpoint-1.db, which release 8e8cdbf wrote. Every release must pass with the files unchanged.

The file is a copy of the outbox 31 s into a run of the harness with `SECTIONS`, as a power failure would
leave it. At 15 s the occupancy was corrected to 7 and a reload was rejected. checkpoint-1.jsonl has its
messages.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest

from tests.appliance.service.harness import (
    DEFAULT_SECTIONS,
    FLOOR_IMAGES,
    NO_ARRIVALS_S,
    ServiceHarness,
    list_alerts,
)
from tests.support.outbox_helpers import select_type
from transom.appliance.service.checkpoint import decode_checkpoint, encode_checkpoint
from transom.appliance.service.reference_view import compute_settings_digest
from transom.appliance.settings.load import settings_from_dict
from transom.appliance.storage.sqlite_store import SqliteStore
from transom.common.errors import TransomError

FIXTURE_PATH = Path(__file__).with_name("checkpoint-1.db")
STORED_MESSAGES = [json.loads(line) for line in FIXTURE_PATH.with_suffix(".jsonl").read_text().splitlines()]
SECTIONS = {
    "zones": {"till": {"points": [[0, 0], [1, 0], [1, 0.4], [0, 0.4]], "capacity": 5, "loitering_s": 60}},
    "occupancy": {"shop": {"capacity": 1}},
    "home_assistant": True,
    "counts": {"interval_s": 20},
}
RTSP_CAMERA = {
    "source": "rtsp",
    "url": "rtsp://camera.example/main",
    "username": "u",
    "password_file": "/etc/transom/camera.secret",
    "rotate": 90,
    "fps": 10,
}


@pytest.fixture
def harness(tmp_path):
    harness = ServiceHarness(tmp_path, **SECTIONS)
    harness.state_dir.mkdir()
    shutil.copy(FIXTURE_PATH, harness.state_dir / "outbox.db")
    return harness


@pytest.fixture
def new_messages(harness):
    """The messages of a run that follows the stored one in the same boot."""
    return harness.run(33, 39)[len(STORED_MESSAGES) :]


def test_checkpoint_round_trip_keeps_every_stored_value(harness):
    with closing(SqliteStore(harness.state_dir / "outbox.db")) as store:
        records = store.records
    encoded = msgspec.json.encode(encode_checkpoint(decode_checkpoint(records)))
    assert records.keys() == {"stamp", "analytics", "alerts", "view"}
    assert json.loads(encoded) == records | {"version": 1, "system_boot_id": None}


def test_checkpoint_of_newer_release_is_rejected():
    with pytest.raises(TransomError, match="has version 2"):
        decode_checkpoint({"version": 2})


def test_stored_messages_are_unchanged_after_run(harness):
    assert harness.run(33, 34)[: len(STORED_MESSAGES)] == STORED_MESSAGES


def test_unsent_counts_are_sent_first(new_messages):
    summaries = [(message["type"], message["in"], message["out"]) for message in new_messages[:2]]
    assert summaries == [("counts", 1, 3), ("zone_counts", 3, 4)]


def test_interval_counts_include_every_stored_crossing(harness):
    messages = harness.run(33, 39)
    final_counts = {(counts["boot"], counts["t"]): counts for counts in select_type(messages, "counts")}
    assert sum(counts["in"] + counts["out"] for counts in final_counts.values()) == 12
    assert len(select_type(messages, "crossing")) == 12


def test_occupancy_is_restored(new_messages):
    occupancy = select_type(new_messages, "occupancy")[0]
    assert (occupancy["cause"], occupancy["count"], occupancy["in"], occupancy["out"]) == ("start", 6, 3, 7)


def test_restored_alerts_are_cleared_but_not_raised_again(new_messages):
    assert list_alerts(new_messages) == [("settings_refused", False)]


def test_track_ids_continue(new_messages):
    assert select_type(new_messages, "track_start")[0]["track"] == 11


@pytest.mark.slow
def test_restored_reference_view_detects_moved_camera(harness):
    rotated_images = [np.ascontiguousarray(np.rot90(image)) for image in FLOOR_IMAGES]
    messages = harness.run(100, 125, arrival_interval_s=NO_ARRIVALS_S, images=rotated_images)
    assert list_alerts(messages)[-1] == ("camera_knocked", True)


@pytest.mark.parametrize(("camera", "expected"), [({}, "709dd06790c6"), (RTSP_CAMERA, "0c22c6bda2cd")])
def test_settings_digest_equals_that_of_first_release(camera, expected):
    settings = settings_from_dict(DEFAULT_SECTIONS | SECTIONS | {"camera": camera})
    assert compute_settings_digest(settings) == expected
