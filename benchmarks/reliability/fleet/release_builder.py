"""Builds release bundles of this checkout with other version numbers."""

import shutil
import sys
from pathlib import Path

from transom.appliance.agent.programs import run_program
from transom.benchmarks.reliability.fleet.board import CHECKOUT
from transom.common.fleet.release_bundle import PIP_REQUIREMENT, SYSTEMD_DIRECTORY, write_release_bundle
from transom.tools.fleet.build import copy_source

CRASH_ON_FRAME = """

def _crash(*_: object) -> None:
    raise RuntimeError("a fault planted by the benchmark")


Service._process_frame = _crash
"""


def build_bundle(directory: Path, version: str, *, is_faulty: bool = False) -> Path:
    """Return a bundle without dependencies, which is built unless `directory` has it.

    A faulty release passes every check, and crashes on its first frame.
    """
    bundle_path = directory / f"transom-{version}{'-faulty' * is_faulty}.zip"
    if bundle_path.exists():
        return bundle_path
    source_directory = directory / f"source-{version}"
    copy_source(CHECKOUT, source_directory)
    (source_directory / "transom/common/version.py").write_text(f'VERSION = "{version}"\n')
    if is_faulty:
        with (source_directory / "transom/appliance/service/main_loop.py").open("a") as file:
            file.write(CRASH_ON_FRAME)
    wheel_directory = source_directory / "wheels"
    run_program(
        "pip",
        *(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"),
        *("--wheel-dir", wheel_directory, source_directory, PIP_REQUIREMENT),
    )
    write_release_bundle(bundle_path, wheel_directory.iterdir(), CHECKOUT / SYSTEMD_DIRECTORY)
    shutil.rmtree(source_directory)
    return bundle_path
