"""Provisions, changes, updates and rolls back a fleet, and checks that every crossing is stored once."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.benchmarks.goals import Goal
from transom.benchmarks.reliability.fleet.local_fleet import POLL_INTERVAL_S, TIMEOUT_S, LocalFleet, require
from transom.benchmarks.reliability.fleet.release_builder import build_bundle
from transom.benchmarks.waiting import wait_until
from transom.common.version import VERSION
from transom.hal.memory import read_memory_usage
from transom.server.db.base import open_database

GOOD_VERSION = f"{VERSION}.1"
FAULTY_VERSION = f"{VERSION}.2"
FAULTY_TIMEOUT_S = "10"
DELIVERY_TIMEOUT_S = 60

CrossingCounts = Counter[tuple[str, str, int]]
"""How often each crossing occurs, by device, epoch and sequence number."""


def prove_rollouts(directory: Path, bundle_directory: Path, device_count: int, offline_count: int) -> None:
    """Print each step's result. Raises `AssertionError` or `TimeoutError` if a check fails."""
    start_time_s = time.monotonic()

    def print_result(text: str) -> None:
        print(f"{time.monotonic() - start_time_s:5.0f} s  {text}", flush=True)

    good_bundle = build_bundle(bundle_directory, GOOD_VERSION)
    faulty_bundle = build_bundle(bundle_directory, FAULTY_VERSION, is_faulty=True)
    with LocalFleet(directory, device_count, offline_count) as fleet:
        fleet.start_boards()
        print_result(f"{device_count} devices are provisioned from a CSV file, and count")
        _change_settings_during_outage(fleet)
        print_result(f"all took a change of settings; {offline_count} were offline, and converged")
        _send_faulty_release(fleet, faulty_bundle)
        print_result("a faulty release stopped at the first stage, and its device returned")
        fleet.run_action("update", good_bundle)
        _wait_for_version(fleet, GOOD_VERSION)
        print_result(f"all run version {GOOD_VERSION}")
        print_result(_check_memory(fleet))
        fleet.run_action("rollback")
        _wait_for_version(fleet, VERSION)
        print_result(f"all are rolled back to version {VERSION}")
        fleet.stop_boards()
        print_result(f"the server stores each of the outboxes' {_check_crossings(fleet)} crossings once")


def _change_settings_during_outage(fleet: LocalFleet) -> None:
    old_digest = fleet.get_statuses()[fleet.names[0]]["settings_digest"]
    fleet.proxy.mode = "disconnect"
    fleet.wait_for_status(fleet.remote_names, agent="offline")
    fleet.set_value("defaults.counts.interval_s", "300")
    require("counts.interval_s: unset -> 300" in fleet.run_action("plan"), "the plan lacks the change")
    fleet.run_action("apply")
    pending_names = [name for name, status in fleet.get_statuses().items() if status["state"] == "pending"]
    require(pending_names == fleet.remote_names, f"the pending devices are {pending_names}")
    fleet.proxy.mode = "forward"
    fleet.wait_for_status(fleet.names, agent="online", state="in_sync")
    for name, status in fleet.get_statuses().items():
        health = wait_until(fleet.boards[name].get_counting_status, TIMEOUT_S, POLL_INTERVAL_S).health
        require(health["settings_digest"] == status["settings_digest"] != old_digest, f"{name} is unchanged")


def _send_faulty_release(fleet: LocalFleet, bundle_path: Path) -> None:
    serials = {name: board.read_agent_state().serial for name, board in fleet.boards.items()}
    fleet.set_value("rollout.timeout_s", FAULTY_TIMEOUT_S)
    output = fleet.run_action("update", bundle_path, expected_status=1)
    fleet.set_value("rollout.timeout_s", "300")
    require("Stopped at stage 1 " in output and "After the change" in output, output)
    _wait_for_version(fleet, VERSION)
    sent_names = [
        name for name, board in fleet.boards.items() if board.read_agent_state().serial != serials[name]
    ]
    require(sent_names == fleet.names[:1], f"the faulty release reached {sent_names}")


def _wait_for_version(fleet: LocalFleet, version: str) -> None:
    fleet.wait_for_status(fleet.names, agent="online", version=version)

    def is_counting_everywhere() -> bool:
        statuses = [board.get_counting_status() for board in fleet.boards.values()]
        return all(status and status.health["version"] == version for status in statuses)

    wait_until(is_counting_everywhere, TIMEOUT_S, POLL_INTERVAL_S)


def _check_memory(fleet: LocalFleet) -> str:
    service_mb = max(read_memory_usage(board.service.pid).peak_rss_mb for board in fleet.boards.values())
    agent_mb = max(read_memory_usage(board.agent.pid).peak_rss_mb for board in fleet.boards.values())
    require(service_mb <= Goal.SERVICE_MEMORY.limit, f"a service has used {service_mb:.1f} MiB")
    return f"peak memory: {service_mb:.1f} MiB in a service, {agent_mb:.1f} MiB in an agent"


def _check_crossings(fleet: LocalFleet) -> int:
    expected = _read_device_crossings(fleet)
    require({name for name, _, _ in expected} == set(fleet.names), "a device has counted nobody")
    with suppress(TimeoutError):
        wait_until(lambda: _read_server_crossings(fleet) == expected, DELIVERY_TIMEOUT_S, POLL_INTERVAL_S)
    stored = _read_server_crossings(fleet)
    require(stored == expected, f"lost: {expected - stored}; extra: {stored - expected}")
    with open_database(str(fleet.database_path)) as database:
        total = database.fetch_value("SELECT SUM(entered + exited) FROM totals")
    require(total == expected.total(), f"the view `totals` has {total} of {expected.total()} crossings")
    return expected.total()


def _read_device_crossings(fleet: LocalFleet) -> CrossingCounts:
    counts: CrossingCounts = Counter()
    for name, board in fleet.boards.items():
        with closing(sqlite3.connect(board.config_path.parent / "state" / OUTBOX_FILE_NAME)) as connection:
            for (body,) in connection.execute("SELECT body FROM messages WHERE kind = 'crossing'"):
                message = json.loads(body)
                counts[name, message["epoch"], message["seq"]] += 1
    return counts


def _read_server_crossings(fleet: LocalFleet) -> CrossingCounts:
    sql = """SELECT s.name || '/' || d.name, m.body FROM messages m JOIN devices d ON d.id = m.device_id
        JOIN sites s ON s.id = d.site_id WHERE m.type = 'crossing'"""
    with open_database(str(fleet.database_path)) as database:
        messages = [(name, json.loads(body)) for name, body in database.fetch_all(sql)]
    return Counter((name, message["epoch"], message["seq"]) for name, message in messages)
