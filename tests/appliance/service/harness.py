"""Runs the real service in this process, on a fake camera and detector and a virtual clock."""

import json
import shutil
from contextlib import closing
from dataclasses import dataclass

from tests.support.outbox_helpers import IDENTITY, select_type
from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.service.main_loop import Service
from transom.appliance.service.platform import Platform
from transom.appliance.settings.load import settings_from_dict
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.appliance.storage.recovery import iterate_messages
from transom.appliance.storage.sqlite_store import SqliteStore
from transom.benchmarks.reliability.fake_camera import (
    DOORWAY_SECTIONS,
    IMAGE_SIZE,
    FakeCamera,
    FakeDetector,
    create_floor_images,
)
from transom.hal.clock import SlowedClock

FPS = 5
NOON_S = 1_800_014_400
NO_ARRIVALS_S = 1e6
FLOOR_IMAGES = create_floor_images()
DEFAULT_SECTIONS = DOORWAY_SECTIONS | {
    "device": {"site": IDENTITY.site, "id": IDENTITY.device},
    # The test process also holds whatever other tests have loaded.
    "budget": {"memory_mb": 16_384},
}


@dataclass
class FakeWallClock:
    offset_s: float = NOON_S + 0.25
    is_synced: bool = True

    def read_offset_s(self):
        return self.offset_s

    def is_synchronized(self):
        return self.is_synced

    def step_to(self, offset_s, is_synced):
        self.offset_s = offset_s
        self.is_synced = is_synced


class ServiceHarness:
    """A device whose settings and state are in `directory`. Each `run` is one process lifetime."""

    def __init__(self, directory, **sections):
        self.state_dir = directory / "state"
        self.runtime_directory = directory / "run"
        self.wall_clock = FakeWallClock()
        self.boot_id = "boot-1"
        self.service = None
        self.config_path = directory / "site.yaml"
        self._sections = DEFAULT_SECTIONS | sections
        self.config_path.write_text(json.dumps(self._sections))

    def run(self, *arguments, **options):
        """Call `run_service`, and return all stored messages."""
        self.run_service(*arguments, **options)
        return self.read_messages()

    def run_service(self, start_s, end_s, actions=None, arrival_interval_s=3, images=FLOOR_IMAGES):
        """Process the frames from `start_s` to `end_s`.

        `actions` maps the time of a frame to a function that is called after that frame.
        """
        actions = actions or {}

        def run_action(capture):
            if capture.t in actions:
                actions[capture.t]()

        frame_times = (index / FPS for index in range(round(start_s * FPS), round(end_s * FPS) + 1))
        clock = SlowedClock(1)
        clock.sleep(start_s)
        camera = FakeCamera(images, frame_times, clock, run_action)
        view = settings_from_dict(DOORWAY_SECTIONS).scene.create_view(IMAGE_SIZE)
        platform = Platform(
            clock=clock,
            wall_clock=self.wall_clock,
            boot_id=self.boot_id,
            machine_id=IDENTITY.machine,
            runtime_directory=self.runtime_directory,
            open_camera=lambda *_: camera,
            detector=FakeDetector(view, arrival_interval_s),
        )
        self.service = Service(SettingsFile(self.config_path, ()), platform)
        self.service.run()

    def reboot(self, boot_id):
        self.boot_id = boot_id
        shutil.rmtree(self.runtime_directory)

    def reload(self, text=None, **sections):
        """Reload the settings with `sections` changed, or from `text`."""
        self.config_path.write_text(text or json.dumps(self._sections | sections))
        self.service.reload()

    def wait_until_committed(self):
        self.service.dispatcher.writer.wait_until_committed()

    def read_messages(self):
        with closing(SqliteStore(self.state_dir / OUTBOX_FILE_NAME)) as store:
            messages = [
                message for state in store.epochs.values() for message in iterate_messages(store, state)
            ]
        return [json.loads(message.body) for message in messages]


def select_final_counts(messages):
    """Return the last revision of each interval, after checking that the revisions are consecutive."""
    final_counts = {}
    for counts in select_type(messages, "counts"):
        key = (counts["boot"], counts["t"], counts["line"])
        expected_revision = final_counts[key]["revision"] + 1 if key in final_counts else 0
        assert counts["revision"] == expected_revision
        final_counts[key] = counts
    return list(final_counts.values())


def sum_interval_crossings(messages):
    return sum(counts["in"] + counts["out"] for counts in select_final_counts(messages))


def sum_observed_s(messages):
    return sum(counts["observed_s"] for counts in select_final_counts(messages))


def list_alerts(messages):
    return [(alert["name"], alert["active"]) for alert in select_type(messages, "alert")]
