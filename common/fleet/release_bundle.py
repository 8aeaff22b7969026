"""The release bundle: a ZIP archive of Transom's wheel, those of its dependencies and pip, and `systemd/`."""

import hashlib
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from transom.common.errors import TransomError
from transom.common.units import MIB

WHEEL_DIRECTORY = "wheels"
SYSTEMD_DIRECTORY = "systemd"
PIP_REQUIREMENT = "pip>=23"
PIP_WHEEL_PATTERN = "pip-*.whl"
TRANSOM_WHEEL_PATTERN = re.compile(rf"{WHEEL_DIRECTORY}/transom-(?P<version>[\w.+!]+)-[\w.-]+\.whl")


def write_release_bundle(path: Path, wheel_paths: Iterable[Path], systemd_directory: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for wheel_path in sorted(wheel_paths):
            archive.write(wheel_path, f"{WHEEL_DIRECTORY}/{wheel_path.name}")
        for file_path in sorted(systemd_directory.rglob("*")):
            archive.write(file_path, f"{SYSTEMD_DIRECTORY}/{file_path.relative_to(systemd_directory)}")


def read_bundle_version(path: Path) -> str:
    """Return the version of Transom in the bundle. Raises `TransomError` if `path` is not a bundle."""
    try:
        with zipfile.ZipFile(path) as archive:
            matches = [TRANSOM_WHEEL_PATTERN.fullmatch(name) for name in archive.namelist()]
    except zipfile.BadZipFile:
        matches = []
    versions = [match["version"] for match in matches if match]
    if len(versions) != 1:
        raise TransomError(f"{path}: not a release bundle; create one with `transom fleet build`")
    return versions[0]


def compute_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(MIB):
            digest.update(chunk)
    return digest.hexdigest()
