"""A directory that replaces a board's root, with fakes of the programs that would change the machine."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from tests.support.commands import ROOT

FAKE_PROGRAM_PATH = Path(__file__).with_name("fake_program.sh")
FAKE_PROGRAM_NAMES = (
    "apt-cache apt-get chown df dpkg-query getconf getent id python3 runuser sleep sync systemctl udevadm "
    "useradd userdel usermod"
)
ROOT_DIRECTORIES = ("usr/bin", "usr/local/bin", "opt", "run/systemd/system", "etc/systemd/system", "proc/net")
PI_MODEL_PATH = "sys/firmware/devicetree/base/model"


class FakeBoard:
    """A root directory and a clone, both with a space in their names."""

    def __init__(self, directory):
        self.root = directory / "a board"
        self.clone = directory / "a clone"
        self.config_path = self.root / "etc/transom/transom.yaml"
        self.counts_path = self.root / "etc/transom/state/counts"
        for name in ROOT_DIRECTORIES:
            (self.root / name).mkdir(parents=True)
        for name in FAKE_PROGRAM_NAMES.split():
            shutil.copy(FAKE_PROGRAM_PATH, self.root / "usr/bin" / name)
        shutil.copytree(ROOT / "systemd", self.clone / "systemd")
        shutil.copytree(ROOT / "transom", self.clone / "transom", symlinks=True)
        for link in filter(Path.is_symlink, (self.clone / "transom").iterdir()):
            (self.clone / link.name).mkdir()
            (self.clone / link.name / "__init__.py").touch()
        (self.clone / "pyproject.toml").touch()
        (self.clone / "README.md").touch()

    def run_script(self, name, *arguments, **environment):
        (self.root / "calls").write_text("")
        search_path = f"{self.root / 'usr/bin'}:{os.defpath}"
        return subprocess.run(
            [self.clone / "systemd" / name, *arguments],
            env={"PATH": search_path, "TRANSOM_ROOT": str(self.root)} | environment,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # nohup leaves it ignored.
        )

    def install_version(self, version, *arguments, **environment):
        (self.clone / "systemd/transom.service").write_text(version)
        return self.run_script("install.sh", *arguments, **environment)

    def read_file(self, name):
        path = self.root / name
        return path.read_text() if path.exists() else None

    def assert_only_version(self, version):
        """Assert that `version` is running, and is the only installed release."""
        (release,) = (self.root / "opt/transom/releases").iterdir()
        assert (self.root / "usr/local/bin/transom").resolve() == release.resolve() / "bin/transom"
        assert self.read_file("running") == version
        assert self.read_file("opt/transom/current/systemd/transom.service") == version
