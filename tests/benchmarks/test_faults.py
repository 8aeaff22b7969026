import importlib.util

import pytest

from tests.support.commands import require_or_skip
from transom.benchmarks.reliability.database_backup import RestorablePostgres, RestorableSqlite
from transom.benchmarks.reliability.faults import run_fault_benchmark
from transom.benchmarks.reliability.released_device import extract_released_device, has_released_commit
from transom.benchmarks.temporary_postgres import TemporaryPostgres, find_postgres_binaries
from transom.tools.local_broker import find_mosquitto

pytestmark = [pytest.mark.broker, pytest.mark.slow]


def assert_no_failures(result):
    assert result.failures == dict.fromkeys(result.failures, 0)
    assert result.statistics["required crossings"] >= 5
    assert result.statistics["corrected timestamps"] > 0


@pytest.mark.postgres
def test_one_fault_of_each_type_causes_no_failure(tmp_path):
    require_or_skip(find_mosquitto() and find_postgres_binaries(), "Mosquitto and the PostgreSQL server")
    require_or_skip(importlib.util.find_spec("psycopg"), "psycopg")
    with TemporaryPostgres() as postgres:
        assert_no_failures(
            run_fault_benchmark(tmp_path, RestorablePostgres(postgres), fault_count=13, seed=1)
        )


def test_released_device_delivers_to_current_collector_under_faults(tmp_path):
    require_or_skip(find_mosquitto() and has_released_commit(), "Mosquitto and the full git history")
    program = extract_released_device(tmp_path / "released")
    database = RestorableSqlite(tmp_path / "counts.db")
    assert_no_failures(run_fault_benchmark(tmp_path, database, fault_count=16, seed=1, program=program))
    assert "transom.appliance.service.loop" in (tmp_path / "log").read_text()  # A logger that only it has.
