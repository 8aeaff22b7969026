"""Small versions of the fleet proofs. Each raises if one of its checks fails."""

import pytest

from tests.support.commands import require_or_skip
from transom.benchmarks.reliability.fleet.kills import prove_kills
from transom.benchmarks.reliability.fleet.rollout import prove_rollouts
from transom.tools.local_broker import find_mosquitto

pytestmark = [pytest.mark.slow, pytest.mark.broker]


@pytest.fixture(autouse=True)
def require_mosquitto():
    require_or_skip(find_mosquitto(), "Mosquitto")


def test_two_devices_are_changed_updated_and_rolled_back(tmp_path, capsys):
    prove_rollouts(tmp_path, tmp_path, device_count=2, offline_count=1)
    assert "crossings once" in capsys.readouterr().out


def test_device_counts_after_kill_at_each_step_of_change(tmp_path, capsys):
    prove_kills(tmp_path, tmp_path, "settings")
    assert "counts after a kill before each" in capsys.readouterr().out
