"""`transom fleet build`: makes a release bundle for boards with this machine's processor, OS and Python."""

import shutil
import sys
import tempfile
from pathlib import Path

from transom.appliance.agent.layout import BoardLayout
from transom.appliance.agent.programs import run_program
from transom.appliance.agent.releases import PINS_FILE_NAME
from transom.common.errors import TransomError
from transom.common.fleet.release_bundle import (
    PIP_REQUIREMENT,
    SYSTEMD_DIRECTORY,
    read_bundle_version,
    write_release_bundle,
)
from transom.common.units import MIB

SOURCE_FILE_NAMES = ("pyproject.toml", "README.md")


def copy_source(checkout: Path, directory: Path) -> None:
    """pip writes into the source tree, so it gets a copy, in which the symbolic links are resolved."""
    shutil.copytree(checkout / "transom", directory / "transom", ignore=shutil.ignore_patterns("__pycache__"))
    for name in SOURCE_FILE_NAMES:
        shutil.copy(checkout / name, directory)


def build_release_bundle(checkout: Path, output_path: Path) -> str:
    """Write the bundle and return a summary. On a board, the wheels suit its installed numpy."""
    if not (checkout / "transom/appliance").is_dir():
        raise TransomError(f"{checkout} is not a clone of Transom")
    constraint_paths = (
        checkout / SYSTEMD_DIRECTORY / "constraints.txt",
        BoardLayout.from_environment().kept_link / PINS_FILE_NAME,
    )
    with tempfile.TemporaryDirectory() as directory:
        source_directory = Path(directory, "source")
        wheel_directory = Path(directory, "wheels")
        copy_source(checkout, source_directory)
        run_program(
            "pip",
            *(sys.executable, "-m", "pip", "wheel", "--quiet", "--only-binary", ":all:"),
            *(f"--constraint={path}" for path in constraint_paths if path.exists()),
            *("--wheel-dir", wheel_directory, source_directory, PIP_REQUIREMENT),
        )
        write_release_bundle(output_path, wheel_directory.iterdir(), checkout / SYSTEMD_DIRECTORY)
    return (
        f"{output_path}: version {read_bundle_version(output_path)}, {output_path.stat().st_size // MIB} MiB"
    )
