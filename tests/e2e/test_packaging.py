"""Installed copies: the wheel's contents, and the demo outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.e2e.test_demo import parse_count_table
from tests.support.commands import ROOT, require_or_skip

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
SHIPPED_PACKAGES = ("algorithms", "appliance", "common", "hal", "library", "server", "tools")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    """Built from a copy, because a build leaves files beside the source."""
    directory = tmp_path_factory.mktemp("wheel")
    source = directory / "source"
    shutil.copytree(ROOT / "transom", source / "transom", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", directory, source], check=True)
    return next(directory.glob("*.whl"))


def install_package(package, directory):
    """Return the subprocess options under which the installed copy is the one that is imported."""
    subprocess.run([*PIP, "install", "--no-deps", "--no-compile", "--target", directory, package], check=True)
    options = {"cwd": directory, "env": os.environ | {"PYTHONPATH": str(directory)}, "text": True}
    location = subprocess.check_output(
        [sys.executable, "-c", "import transom; print(transom.__file__)"], **options
    )
    assert location.startswith(str(directory))
    return options


def test_wheel_holds_exactly_the_shipped_packages(wheel_path):
    expected = {"transom/__init__.py", "transom/__main__.py", "transom/py.typed"}
    for package in SHIPPED_PACKAGES:
        for path in (ROOT / package).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts and "compose" not in path.parts:
                expected.add(f"transom/{path.relative_to(ROOT)}")
    assert {name for name in zipfile.ZipFile(wheel_path).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_runs_demo_outside_checkout(tmp_path, wheel_path, source):
    require_or_skip(shutil.which("git") and (ROOT / ".git").exists(), "a git checkout")
    options = install_package(wheel_path if source == "wheel" else f"git+{ROOT.as_uri()}", tmp_path)
    output = subprocess.check_output([tmp_path / "bin" / "transom", "demo", "--seconds", "6"], **options)
    assert sum(counted for counted, _ in parse_count_table(output)) > 0


def test_train_in_installed_copy_asks_for_checkout(tmp_path, wheel_path):
    options = install_package(wheel_path, tmp_path)
    # Without site initialization, an editable install cannot supply the missing package.
    options["env"]["PYTHONPATH"] += os.pathsep + sysconfig.get_path("purelib")
    command = [sys.executable, "-S", "-m", "transom", "train", "hog-svm", "model.npz"]
    result = subprocess.run(command, capture_output=True, timeout=60, **options)
    assert result.returncode == 1
    assert "source checkout" in result.stderr
