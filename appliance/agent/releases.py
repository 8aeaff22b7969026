"""Installs a release beside the running one, and maintains the links to the releases."""

import shutil
import tempfile
import time
import zipfile
from pathlib import Path

from transom.appliance.agent.download import download_bundle
from transom.appliance.agent.layout import BoardLayout
from transom.appliance.agent.programs import run_program
from transom.common.errors import TransomError
from transom.common.files import sync_directory
from transom.common.fleet.messages import Release, ReleaseDownload
from transom.common.fleet.release_bundle import PIP_WHEEL_PATTERN, SYSTEMD_DIRECTORY, WHEEL_DIRECTORY
from transom.common.units import MIB

EXECUTABLE_MODE = 0o755
PINS_FILE_NAME = "pins.txt"
"""The constraints that keep the system's numpy, for which picamera2 is compiled."""
DISK_BYTES_PER_BUNDLE_BYTE = 6
"""The archive, its extracted wheels and the installed files exist together."""
SPARE_DISK_BYTES = 100 * MIB


def read_release_version(directory: Path) -> str | None:
    for path in directory.glob("lib/python*/site-packages/transom-*.dist-info"):
        return path.stem.removeprefix("transom-")
    return None


def prepare_release(layout: BoardLayout, release: Release, ca_file: Path | None) -> Path:
    """Return the directory of `release`, and install it if the board lacks it. Raises `TransomError`."""
    for link in (layout.kept_link, layout.previous_link):
        if read_release_version(link) == release.version:
            return link.resolve()
    if release.download is None:
        raise TransomError(
            f"release {release.version} is no longer on the device; send its bundle as an update"
        )
    _check_free_space(layout, release.download)
    directory = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=layout.releases_directory))
    directory.chmod(EXECUTABLE_MODE)
    bundle_path = directory / "bundle.zip"
    download_bundle(release.download, bundle_path, ca_file)
    shutil.copy(layout.kept_link / PINS_FILE_NAME, directory)
    install_bundle(layout.python_path, bundle_path, directory, release.version)
    bundle_path.unlink()
    run_program("sync", "sync", "--file-system", directory)
    return directory


def install_bundle(python_path: Path, bundle_path: Path, directory: Path, version: str) -> None:
    """Make `directory`, which has a `PINS_FILE_NAME`, a virtual environment with the bundle's wheels."""
    with zipfile.ZipFile(bundle_path) as archive:
        archive.extractall(directory)
    venv_options = ("--system-site-packages", "--without-pip")
    run_program("Creating the environment", python_path, "-m", "venv", *venv_options, directory)
    # The bundle's own pip runs from its wheel.
    pip_path = next((directory / WHEEL_DIRECTORY).glob(PIP_WHEEL_PATTERN)) / "pip"
    run_program(
        "Installing the wheels",
        *(directory / "bin/python", pip_path, "--isolated", "install", "--quiet", "--no-warn-conflicts"),
        *("--no-cache-dir", "--no-index"),
        *("--only-binary", ":all:", "--find-links", directory / WHEEL_DIRECTORY),
        *("--constraint", directory / PINS_FILE_NAME, f"transom=={version}"),
    )
    shutil.rmtree(directory / WHEEL_DIRECTORY)
    for script_path in (directory / SYSTEMD_DIRECTORY).glob("*.sh"):
        script_path.chmod(EXECUTABLE_MODE)


def replace_link(link: Path, directory: Path) -> None:
    """Point `link` at `directory`, atomically and durably."""
    new_link = link.with_name(f"{link.name}.new")
    new_link.unlink(missing_ok=True)
    new_link.symlink_to(directory)
    new_link.replace(link)
    sync_directory(link.parent)


def remove_unused_releases(layout: BoardLayout) -> None:
    used_directories = {
        link.resolve() for link in (layout.current_link, layout.kept_link, layout.previous_link)
    }
    for directory in layout.releases_directory.iterdir():
        if directory.resolve() not in used_directories:
            shutil.rmtree(directory)


def _check_free_space(layout: BoardLayout, download: ReleaseDownload) -> None:
    """A full disk would also stop the outbox."""
    required_bytes = DISK_BYTES_PER_BUNDLE_BYTE * download.size_bytes + SPARE_DISK_BYTES
    free_bytes = shutil.disk_usage(layout.releases_directory).free
    if free_bytes < required_bytes:
        raise TransomError(
            f"{layout.releases_directory} has {free_bytes // MIB} MiB free, "
            f"and the update needs {required_bytes // MIB} MiB"
        )
