"""Start-up time, memory, disk writes and frame latency of the service, with Mosquitto on loopback."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from transom.algorithms.types import Image
from transom.benchmarks.goals import Goal, check_goals
from transom.benchmarks.reliability import footprint, frame_latency
from transom.benchmarks.reliability.in_process_service import write_settings
from transom.benchmarks.reliability.recording_cost import measure_recording_cost
from transom.benchmarks.reliability.simulated_day import simulate_day, store_backlog
from transom.benchmarks.tables import CheckedTable, run_tables
from transom.common.units import MIB
from transom.hal.camera.recording import open_recording
from transom.tools.evaluation.labelled_clips import LabelledClip
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_free_port


class Workspace:
    """A labelled clip, a temporary directory and a running broker."""

    def __init__(self, label_path: Path, directory: Path, broker_url: str) -> None:
        self._clip = msgspec.json.decode(label_path.read_bytes(), type=LabelledClip)
        self.video_path = label_path.resolve().with_name(self._clip.clip)
        self.directory = directory
        self.broker_url = broker_url

    def write_config(self, name: str, **overrides: Any) -> Path:
        """Write the clip's configuration into the subdirectory `name`, which gets its own state directory."""
        sections = self._clip.build_config() | {"mqtt": {"url": self.broker_url}} | overrides
        return write_settings(self.directory / name, sections)

    def read_images(self) -> list[Image]:
        captures = open_recording(self.video_path, frame_latency.FPS).read_captures(frame_latency.FPS)
        return [capture.image.copy() for capture in captures]


@contextmanager
def open_workspace(label_path: Path) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as directory, LocalBroker(Path(directory)) as broker:
        yield Workspace(label_path, Path(directory), broker.url)


def build_footprint_table(label_path: Path) -> CheckedTable:
    with open_workspace(label_path) as workspace:
        camera = {"source": "file", "path": workspace.video_path, "loop": True, "lockstep": True}
        config_path = workspace.write_config("footprint", camera=camera, fleet={"public_key": "0" * 64})
        startup = footprint.measure_startup_time(config_path)
        initial_memory, final_memory = footprint.measure_memory(config_path)
    return check_goals(
        {Goal.STARTUP_TIME: startup.elapsed_s, Goal.SERVICE_MEMORY: final_memory.peak_rss_mb},
        f"Start-up takes {startup.cpu_s:.2f} s of CPU. Of the memory, {final_memory.anonymous_mb:.1f} MiB is "
        f"not mapped from files. It grows by {final_memory.rss_mb - initial_memory.rss_mb:.2f} MiB between "
        f"{footprint.WARM_UP_VIDEO_S} s and {footprint.TOTAL_VIDEO_S} s of video.",
    )


def build_day_table(label_path: Path) -> CheckedTable:
    with open_workspace(label_path) as workspace:
        day = simulate_day(workspace.directory / "day", workspace.broker_url)
    crossing_sizes = [len(message.body) for message in day.messages if message.event_type == "crossing"]
    return check_goals(
        {
            Goal.DAILY_MEMORY_GROWTH: day.memory_growth_mb,
            Goal.CROSSING_MESSAGE_SIZE: max(crossing_sizes),
            Goal.DAILY_DISK_WRITES: day.written_bytes / 1e6,
        },
        f"The day has {len(crossing_sizes):,} crossings, {len(day.messages):,} messages "
        f"and {day.sync_count:,} syncs.",
    )


def build_frames_table(label_path: Path) -> CheckedTable:
    with open_workspace(label_path) as workspace:
        images = workspace.read_images()
        normal_ms = frame_latency.measure_p99_ms(workspace.write_config("normal"), images)
        no_broker_config = workspace.write_config(
            "no-broker", mqtt={"url": f"mqtt://{LOOPBACK}:{find_free_port()}"}
        )
        no_broker_ms = frame_latency.measure_p99_ms(no_broker_config, images)
        stalled_ms = frame_latency.measure_p99_ms_with_stalled_disk(workspace.write_config("stalled"), images)
    return check_goals(
        {
            Goal.LATENCY_WITHOUT_BROKER: no_broker_ms - normal_ms,
            Goal.LATENCY_WITH_STALLED_DISK: stalled_ms - normal_ms,
        },
        f"Without a fault, p99 frame latency is {normal_ms:.1f} ms.",
    )


def build_backlog_table(label_path: Path) -> CheckedTable:
    with open_workspace(label_path) as workspace:
        images = workspace.read_images()
        normal_ms = frame_latency.measure_p99_ms(workspace.write_config("normal"), images)
        config_path = workspace.write_config("backlog")
        backlog = store_backlog(
            config_path, simulate_day(workspace.directory / "day", workspace.broker_url).messages
        )
        start_time = time.monotonic()
        start_cpu_s = time.process_time()
        backlog_ms = frame_latency.measure_p99_ms_until_backlog_is_sent(config_path, images)
        elapsed_s = time.monotonic() - start_time
        cpu_s = time.process_time() - start_cpu_s
    return check_goals(
        {Goal.BACKLOG_SEND_TIME: elapsed_s, Goal.LATENCY_WITH_BACKLOG: backlog_ms - normal_ms},
        f"The backlog has {backlog.message_count:,} messages in {backlog.used_bytes / MIB:.0f} MiB. "
        f"Sending it takes {cpu_s:.0f} s of CPU.",
    )


def build_recording_table(label_path: Path) -> CheckedTable:
    with open_workspace(label_path) as workspace:
        camera = {"source": "file", "path": workspace.video_path, "loop": True}
        cost = measure_recording_cost(
            workspace.write_config("control", camera=camera, device={"id": "control"}),
            workspace.write_config("recording", camera=camera),
        )
    return check_goals(
        {
            Goal.LATENCY_WITH_RECORDING: cost.recording.latency_ms_p99 - cost.control.latency_ms_p99,
            Goal.FRAMES_DROPPED_BY_RECORDING: cost.recording.dropped_frame_count,
            Goal.SERVICE_MEMORY: cost.recording.peak_rss_mb,
        },
        f"Without a recording, p99 frame latency is {cost.control.latency_ms_p99:.1f} ms and peak memory "
        f"{cost.control.peak_rss_mb:.1f} MiB. The recorder process takes {cost.recorder_rss_mb:.0f} MiB, and "
        f"writes {cost.mb_per_minute:.0f} MiB a minute.",
    )


TABLE_BUILDERS = {
    "footprint": build_footprint_table,
    "frames": build_frames_table,
    "day": build_day_table,
    "backlog": build_backlog_table,
    "recording": build_recording_table,
}

if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    run_tables(__doc__, TABLE_BUILDERS, input_help="the JSON label file of a 320x240 clip")
