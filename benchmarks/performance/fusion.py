"""Accuracy, time and memory of continuous fusion, on simulated video of an entrance under two cameras.

To scale the load, the entrance's messages are copied to more camera pairs and to later times.
"""

import argparse
import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
from msgspec.structs import replace

from transom.benchmarks.datasets import site_scenes
from transom.benchmarks.datasets.site_scenes import SimulatedSite
from transom.benchmarks.frame_step import collect_events
from transom.benchmarks.tables import format_table
from transom.common.protocol import messages
from transom.common.protocol.events import Crossing, Event, TrackStart
from transom.common.units import MIB, MINUTE_S
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import Database, open_database
from transom.server.ingest.decoder import RawMessage
from transom.server.ingest.store import MessageStore
from transom.server.multicamera.plan import SitePlan
from transom.server.multicamera.service import update_fusion

START_S = 1_780_000_000
ENTRANCE_SPACING_M = 20
REPEAT_GAP_S = 10
HEADINGS = ["Cameras", "Minutes", "Tracks", "True", "Summed", "Stored", "CPU ms per track", "Peak MiB"]


class Load(NamedTuple):
    entrance_count: int
    repeat_count: int


def simulate_devices(site: SimulatedSite) -> dict[str, list[Event]]:
    """Return each camera's events. Its own line spans its whole view."""
    events = {}
    for name, scene in site.scenes.items():
        inside_y = 0.2 if site.plan.cameras[name].facing == 0 else 0.8
        line = {"points": [[0, 0.5], [1, 0.5]], "inside": [0.5, inside_y]}
        config = {"scene": {"shoulder_width": scene.shoulder_width}, "lines": {"door": line}}
        events[name] = collect_events(config, site_scenes.IMAGE_SIZE, scene.read_captures(site_scenes.FPS))
    return events


def copy_entrances(plan: SitePlan, entrance_count: int) -> SitePlan:
    cameras = {}
    lines = {}
    for index in range(entrance_count):
        y_m = index * ENTRANCE_SPACING_M
        for name, camera in plan.cameras.items():
            cameras[f"{name}-{index}"] = replace(camera, at=(camera.at[0], y_m))
        for name, line in plan.lines.items():
            points = tuple((x_m, y_m) for x_m, _ in line.points)
            lines[f"{name}-{index}"] = replace(line, points=points, inside=(0, y_m + 1))
    return replace(plan, cameras=cameras, lines=lines)


def generate_batches(
    site: SimulatedSite, events: dict[str, list[Event]], load: Load
) -> Iterator[list[RawMessage]]:
    clock_offsets_s = dict(zip(site_scenes.CAMERA_NAMES, site_scenes.CLOCK_OFFSETS_S, strict=True))
    for name, entrance, repeat in product(events, range(load.entrance_count), range(load.repeat_count)):
        boot_s = START_S + repeat * (site.duration_s + REPEAT_GAP_S) + clock_offsets_s[name]
        epoch = f"{name}-{entrance}-{repeat}"
        batch = []
        for seq, event in enumerate(events[name], 1):
            envelope = messages.Envelope(1, epoch, seq, epoch, boot_s + event.t, synced=True)
            channel = messages.get_channel(messages.get_event_type(event))
            topic = messages.format_topic(site.plan.site, f"{name}-{entrance}", channel)
            batch.append(RawMessage(topic, messages.encode_stored_message(event, envelope)))
        yield batch


def fuse_history(database: Database, plan: SitePlan) -> None:
    """Fuse every stored hour from the start."""
    for table in ("fused_sites", "fused_windows"):
        database.execute(f"DELETE FROM {table}")
    while True:
        update_fusion([plan], database, time.time())
        if not database.fetch_value("SELECT COUNT(*) FROM unfused_hours"):
            return


def measure_load(site: SimulatedSite, events: dict[str, list[Event]], load: Load, path: Path) -> list[object]:
    plan = copy_entrances(site.plan, load.entrance_count)
    with open_database(str(path), write=True) as database:
        store = MessageStore(database)
        for batch in generate_batches(site, events, load):
            store.store_batch(batch, time.time())
        list(update_rollups(database, CollectorConfig()))
        start_cpu_s = time.process_time()
        fuse_history(database, plan)
        cpu_s = time.process_time() - start_cpu_s
        list(update_rollups(database, CollectorConfig()))
        stored_count = database.fetch_value("SELECT SUM(entered + exited) FROM visits_by_day")
        # Tracing slows the run, so memory has a run of its own.
        tracemalloc.start()
        fuse_history(database, plan)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    copy_count = load.entrance_count * load.repeat_count
    event_counts = Counter(type(event) for camera_events in events.values() for event in camera_events)
    track_count = copy_count * event_counts[TrackStart]
    return [
        len(plan.cameras),
        round(load.repeat_count * site.duration_s / MINUTE_S),
        track_count,
        copy_count * sum(actor.times[1] < site.duration_s for actor in site.people),
        copy_count * event_counts[Crossing],
        stored_count,
        f"{1000 * cpu_s / track_count:.1f}",
        f"{peak_bytes / MIB:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="duration of the simulated video")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--entrances", type=int, default=30, help="camera pairs in the widest load")
    parser.add_argument("--repeats", type=int, default=30, help="copies of the video in the longest load")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    site = site_scenes.create_wide_entrance(arguments.seed, arguments.seconds)
    events = simulate_devices(site)
    loads = sorted({Load(1, 1), Load(1, arguments.repeats), Load(arguments.entrances, 1)})
    with tempfile.TemporaryDirectory() as directory:
        rows = [
            measure_load(site, events, load, Path(directory, f"{index}.db"))
            for index, load in enumerate(loads)
        ]
    print(format_table(HEADINGS, rows))


if __name__ == "__main__":
    main()
