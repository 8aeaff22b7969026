"""What the default path imports, and what it keeps in memory."""

import subprocess
import sys

import pytest

from tests.support.commands import ROOT, write_config
from transom.benchmarks.performance.endurance import EnduranceRun

pytestmark = pytest.mark.slow

DEVICE_PROGRAM = """
import sys
import numpy as np
from transom.tools.cli import main
assert main(["methods", "--json"]) == 0
assert main(["check", "--config", sys.argv[1]]) == 0
import transom.appliance.service.main_loop
from tests.support.scripted_detector import count_directions
assert count_directions([[(0, 0.5, 1), (2, 0.5, 0)]]) == ["in"]
print(*sys.modules, file=sys.stderr)
"""


def test_device_imports_no_heavy_library_or_server_code(tmp_path):
    command = [sys.executable, "-c", DEVICE_PROGRAM, write_config(tmp_path)]
    modules = set(
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stderr.split()
    )
    assert "transom.appliance.pipeline.factory" in modules
    assert not modules & {"cryptography", "transom.appliance.agent", "transom.tools.commands.serve"}
    assert not modules & {"av", "jinja2", "numba", "scipy", "torch", "transom.server", "transom.training"}


def test_ended_tracks_retain_no_memory():
    endurance = EnduranceRun(line_count=2, interval_s=3600)
    endurance.run_until(500)
    block_count = sys.getallocatedblocks()
    endurance.run_until(2500)
    assert endurance.crossing_count == pytest.approx(2500, abs=40)
    assert sys.getallocatedblocks() - block_count < 1000
