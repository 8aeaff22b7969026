"""Compares the collector's database with a fault-free reference run, and with what the device published."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import msgspec

from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.frame_step import collect_events
from transom.benchmarks.reliability.device_process import ARRIVAL_INTERVAL_S, FPS
from transom.benchmarks.reliability.device_runner import ProcessRun
from transom.benchmarks.reliability.fake_camera import (
    DOORWAY_SECTIONS,
    IMAGE_SIZE,
    FakeDetector,
    create_floor_images,
)
from transom.benchmarks.reliability.harness import FaultHarness
from transom.benchmarks.waiting import wait_until
from transom.common.protocol.events import Crossing
from transom.common.protocol.messages import STORED_CHANNELS
from transom.hal.camera.base import Capture
from transom.server.db.base import Database

MAX_UNCOMMITTED_S = 1.0
"""A crossing less than this before SIGKILL need not have been committed."""
MIN_OBSERVATION_S = 0.2
"""A crossing is required only if one process observed this long before and after it."""
MATCH_TOLERANCE_S = 0.2
MATCH_TOLERANCE_X = 0.05
UTC_TOLERANCE_S = 0.01

Payload = dict[str, Any]


class AuditResult(NamedTuple):
    statistics: dict[str, int]
    """What the run exercised."""
    failures: dict[str, int]
    """The count of each type of failure. All must be 0."""


class EventRow(NamedTuple):
    device: str
    payload: Payload
    world_time_s: float
    """From the message's `boot` and `t`."""
    utc_s: float
    """The collector's time for the message."""
    clock: str


def read_collected_bodies(database: Database) -> set[bytes]:
    return {body.encode() for body in database.fetch_column("SELECT body FROM events")}


def audit_run(harness: FaultHarness, database: Database) -> AuditResult:
    """Audit the database after recovery, with all boards stopped."""
    rows = _read_event_rows(harness, database)
    crossings = [row for row in rows if row.payload["type"] == "crossing"]
    publications = [
        (topic.rpartition("/")[2], body) for topic, body in harness.proxy.get_published_messages()
    ]
    published_bodies = {body for channel, body in publications if channel in STORED_CHANNELS}
    states = [msgspec.json.decode(body) for channel, body in publications if channel == "state"]

    reference = _simulate_reference_crossings(harness.device.world.now())
    match_counts = Counter(_find_reference_crossing(reference, row) for row in crossings)
    observed_ranges = [_get_observed_range(run) for run in harness.device.runs]
    required = [
        crossing
        for crossing in reference
        if any(start <= crossing.t <= end for start, end in observed_ranges)
    ]
    start_utc_s = harness.device.world.start_utc_s
    time_errors_s = [abs(row.utc_s - start_utc_s - row.world_time_s) for row in rows if row.clock != "unsure"]
    message_ids = {(row.payload["epoch"], row.payload["seq"]) for row in rows}
    [(missing_count,)] = database.fetch_all("SELECT SUM(missing + dropped) FROM completeness")
    wait_until(lambda: database.fetch_all("SELECT COUNT(*) FROM stale_hours") == [(0,)])
    statistics = {
        "required crossings": len(required),
        "stored crossings": len(crossings),
        "published messages": len(published_bodies),
        "epochs": len({epoch for epoch, _ in message_ids}),
        "corrected timestamps": sum(row.clock == "corrected" for row in rows),
    }
    failures = {
        "lost crossings": sum(not match_counts[crossing] for crossing in required),
        "duplicated crossings": sum(count - 1 for crossing, count in match_counts.items() if crossing),
        "false crossings": match_counts[None],
        "published messages lost or changed": len(published_bodies - read_collected_bodies(database)),
        "reused sequence numbers": len(rows) - len(message_ids),
        "messages declared missing or dropped": int(missing_count),
        "decreases of a reported total": _count_total_decreases(states),
        "error of the totals view": abs(_sum_view(database, "totals") - len(crossings)),
        "error of the visits_by_day view": abs(_sum_view(database, "visits_by_day") - len(crossings)),
        "error of the interval counts": abs(_sum_interval_counts(rows) - len(crossings)),
        "incorrect timestamps": sum(error_s > UTC_TOLERANCE_S for error_s in time_errors_s),
    }
    return AuditResult(statistics, failures)


def _read_event_rows(harness: FaultHarness, database: Database) -> list[EventRow]:
    boot_times_s: dict[str, float] = {}
    for board in [*harness.spare_boards, harness.device]:
        boot_times_s |= board.read_boot_times()
    rows = []
    for device, body, utc_s, clock in database.fetch_all("SELECT device, body, time, clock FROM events"):
        payload = msgspec.json.decode(body)
        rows.append(EventRow(device, payload, boot_times_s[payload["boot"]] + payload["t"], utc_s, clock))
    return rows


def _sum_view(database: Database, view: str) -> int:
    [(total,)] = database.fetch_all(f"SELECT COALESCE(SUM(entered + exited), 0) FROM {view}")
    return int(total)


def _simulate_reference_crossings(duration_s: float) -> list[Crossing]:
    """Return the crossings that one uninterrupted pipeline counts, in world time."""
    image = create_floor_images()[0]
    view = settings_from_dict(DOORWAY_SECTIONS).scene.create_view(IMAGE_SIZE)
    captures = (Capture(index / FPS, image, 0.0) for index in range(math.ceil((duration_s + 1) * FPS)))
    events = collect_events(DOORWAY_SECTIONS, IMAGE_SIZE, captures, FakeDetector(view, ARRIVAL_INTERVAL_S))
    return [event for event in events if isinstance(event, Crossing)]


def _find_reference_crossing(reference: list[Crossing], row: EventRow) -> Crossing | None:
    for crossing in reference:
        is_simultaneous = abs(crossing.t - row.world_time_s) < MATCH_TOLERANCE_S
        is_nearby = abs(crossing.x - row.payload["x"]) < MATCH_TOLERANCE_X
        if is_simultaneous and is_nearby and crossing.dir == row.payload["dir"]:
            return crossing
    return None


def _get_observed_range(run: ProcessRun) -> tuple[float, float]:
    """Return the range of world time in which the process must have stored every crossing."""
    frames = run.read_frames()
    if not frames:
        return math.inf, 0
    start_s = frames[0].capture_time_s + MIN_OBSERVATION_S
    if run.kill_time_s is None:
        return start_s, frames[-1].capture_time_s - MIN_OBSERVATION_S
    # On a busy machine processing lags capture, so the allowance applies to both times.
    deadline_s = run.kill_time_s - MAX_UNCOMMITTED_S
    last_completed_s = max(
        (frame.capture_time_s for frame in frames if frame.completion_time_s <= deadline_s), default=0
    )
    return start_s, min(last_completed_s, frames[-1].capture_time_s - MAX_UNCOMMITTED_S + 1 / FPS)


def _count_total_decreases(states: list[Payload]) -> int:
    """Count the `state` totals that are lower than the previous one of the same epoch and direction."""
    previous_totals: dict[tuple[str, str], int] = defaultdict(int)
    decrease_count = 0
    for state in states:
        for direction, total in state["lines"]["door"].items():
            decrease_count += total < previous_totals[state["epoch"], direction]
            previous_totals[state["epoch"], direction] = total
    return decrease_count


def _sum_interval_counts(rows: list[EventRow]) -> int:
    """Sum the latest revision of each interval of the line."""
    revisions = [row for row in rows if row.payload["type"] == "counts" and "line" in row.payload]
    revisions.sort(key=lambda row: (row.payload["revision"], row.payload["observed_s"]))
    latest = {(row.device, row.payload["boot"], row.payload["t"]): row.payload for row in revisions}
    return sum(payload["in"] + payload["out"] for payload in latest.values())
