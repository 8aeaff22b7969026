"""Builders of configurations, and a runner for the `transom` command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from transom.appliance.settings.load import settings_from_dict

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
TRANSOM = [sys.executable, "-m", "transom"]
DOOR = {"points": [[0, 0.5], [1, 0.5]], "inside": [0.5, 0.2]}


def require_or_skip(is_available, requirement):
    """Skip the test if `requirement` is not available. CI installs everything, so there the test fails."""
    if not is_available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {requirement}")


def build_config(**sections):
    """Return a doorway's configuration, with `sections` added or replaced."""
    return {"scene": {"shoulder_width": 0.12}, "lines": {"door": DOOR}} | sections


def build_settings(**sections):
    return settings_from_dict(build_config(**sections))


def write_config(directory, **sections):
    path = directory / "site.yaml"
    path.write_text(json.dumps(build_config(**sections), default=str))
    return path


def run_transom(*arguments, **options):
    """Run the command in a subprocess, and return its CompletedProcess."""
    command = [*TRANSOM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)


def load_footage(name):
    """Return the path of a real clip, and its `scene` and `lines` sections."""
    label_path = SHARED / "footage" / f"{name}.json"
    require_or_skip(label_path.exists(), "the footage in ../shared")
    label = json.loads(label_path.read_text())
    door = {"points": label["line"], "inside": label["inside"]}
    sections = {"scene": {"shoulder_width": label["shoulder_width"]}, "lines": {"door": door}}
    return label_path.with_name(label["clip"]), sections
