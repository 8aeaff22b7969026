"""Injects overlapping random faults into a device, broker and collector, and checks that no count is lost."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from transom.benchmarks.reliability.audit import AuditResult, audit_run, read_collected_bodies
from transom.benchmarks.reliability.database_backup import (
    RestorableDatabase,
    RestorablePostgres,
    RestorableSqlite,
)
from transom.benchmarks.reliability.device_runner import RECOVERY_TIMEOUT_S, DeviceRunner
from transom.benchmarks.reliability.harness import FaultHarness, Recovery
from transom.benchmarks.reliability.outbox_files import read_outbox_messages
from transom.benchmarks.reliability.released_device import (
    CURRENT_DEVICE,
    RELEASED_COMMIT,
    DeviceProgram,
    extract_released_device,
)
from transom.benchmarks.temporary_postgres import TemporaryPostgres
from transom.benchmarks.waiting import wait_until
from transom.server.db.base import Database, open_database

MIN_FAULT_INTERVAL_S = 0.1
MAX_FAULT_INTERVAL_S = 0.8
MAX_FAULT_DURATION = 4
"""A fault ends after 1 to this many further faults."""
MAX_CONCURRENT_BOARDS = 8
DATABASE_POLL_INTERVAL_S = 0.5


class ActiveFault(NamedTuple):
    end_index: int
    recover: Recovery


def run_fault_benchmark(
    directory: Path,
    database: RestorableDatabase,
    fault_count: int,
    seed: int,
    program: DeviceProgram = CURRENT_DEVICE,
) -> AuditResult:
    """Inject `fault_count` faults, wait for recovery, and audit `database`, which must start empty.

    Raises:
        TimeoutError: A message of an outbox has not reached the database after `RECOVERY_TIMEOUT_S`.
    """
    with ExitStack() as stack:
        rng = random.Random(seed)
        harness = FaultHarness(directory, database, program, rng, stack)
        fault_counts = _inject_faults(harness, fault_count, rng)
        wait_until(partial(_is_healthy, harness.device), RECOVERY_TIMEOUT_S)
        harness.device.stop()
        connection = stack.enter_context(open_database(database.url))
        _deliver_outboxes(harness, connection)
        result = audit_run(harness, connection)
    return AuditResult(fault_counts | result.statistics, result.failures)


def _inject_faults(harness: FaultHarness, fault_count: int, rng: random.Random) -> dict[str, int]:
    """Inject the faults in random permutations, end them all, and return the count of each type."""
    counts: Counter[str] = Counter()
    active_faults: dict[str, ActiveFault] = {}
    schedule = [
        fault for _ in range(fault_count) for fault in rng.sample(harness.faults, len(harness.faults))
    ]
    for index, inject_fault in enumerate(schedule[:fault_count]):
        harness.device.wait_until_counting()
        time.sleep(rng.uniform(MIN_FAULT_INTERVAL_S, MAX_FAULT_INTERVAL_S))
        name = inject_fault.__name__.replace("_", " ")
        for active_name, fault in list(active_faults.items()):
            if fault.end_index <= index or active_name == name:
                active_faults.pop(active_name).recover()
        end_index = index + rng.randint(1, MAX_FAULT_DURATION)
        recover = inject_fault()
        if recover:
            active_faults[name] = ActiveFault(end_index, recover)
        counts[name] += 1
    time.sleep(MAX_FAULT_INTERVAL_S)
    for fault in active_faults.values():
        fault.recover()
    return dict(sorted(counts.items()))


def _is_healthy(board: DeviceRunner) -> bool:
    health = board.get_health()
    return bool(health.get("connected") and health["synced"] and health["outbox"] == "card")


def _deliver_outboxes(harness: FaultHarness, database: Database) -> None:
    """Run each stopped board that has messages which the database lacks, until it has them all.

    This includes the outboxes that a restore replaced, so no fault of the run can excuse a loss.
    """
    while True:
        time.sleep(DATABASE_POLL_INTERVAL_S)
        collected_bodies = read_collected_bodies(database)
        absent_bodies: set[bytes] = set()
        selected_boards: list[DeviceRunner] = []
        for board in [harness.device, *harness.spare_boards]:
            board_bodies = {message.body for message in read_outbox_messages(board.state_dir)}
            new_bodies = board_bodies - collected_bodies - absent_bodies
            if new_bodies and len(selected_boards) < MAX_CONCURRENT_BOARDS:
                selected_boards.append(board)
                absent_bodies |= new_bodies
        if not selected_boards:
            return
        for board in selected_boards:
            board.start()
        for board in selected_boards:
            wait_until(partial(_is_healthy, board), RECOVERY_TIMEOUT_S)
        # Resets the backoff of the resend requests, which would otherwise add up to a minute to each round.
        harness.restart_collector()
        wait_until(
            partial(_has_collected, database, absent_bodies), RECOVERY_TIMEOUT_S, DATABASE_POLL_INTERVAL_S
        )
        for board in selected_boards:
            board.stop()


def _has_collected(database: Database, bodies: set[bytes]) -> bool:
    return bodies <= read_collected_bodies(database)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=("sqlite", "postgres"), default="postgres")
    parser.add_argument(
        "--released-device", action="store_true", help=f"run the device of commit {RELEASED_COMMIT}, from git"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIRECTORY", help="a new directory for the logs and the outboxes"
    )
    arguments = parser.parse_args()
    with ExitStack() as stack:
        if arguments.keep:
            arguments.keep.mkdir()
        directory = Path(arguments.keep or stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        database: RestorableDatabase = RestorableSqlite(directory / "counts.db")
        if arguments.database == "postgres":
            database = RestorablePostgres(stack.enter_context(TemporaryPostgres()))
        program = (
            extract_released_device(directory / "released") if arguments.released_device else CURRENT_DEVICE
        )
        result = run_fault_benchmark(directory, database, arguments.faults, arguments.seed, program)
    for name, count in (result.statistics | result.failures).items():
        print(f"{count:7}  {name}")
    return 1 if any(result.failures.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
