from typing import NamedTuple

import pytest

from tests.support.commands import write_config
from tests.tools.commissioning.doorway import create_looping_scene, run_service, write_frames
from transom.tools.cli import main


class CommandResult(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session")
def doorway_frames(tmp_path_factory):
    """A directory with the frames of the looping scene."""
    return write_frames(create_looping_scene(), tmp_path_factory.mktemp("doorway"))


@pytest.fixture(scope="module")
def live_config(tmp_path_factory, doorway_frames):
    """The configuration file of a running service, whose camera is rotated by 180 degrees."""
    camera = {"source": "file", "path": doorway_frames, "loop": True, "rotate": 180}
    config_path = write_config(tmp_path_factory.mktemp("live"), camera=camera, detector="centre-net")
    with run_service(config_path):
        yield config_path


@pytest.fixture
def run_command(capsys):
    """A function that runs a `transom` command in this process."""

    def run(*arguments):
        exit_status = main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return CommandResult(exit_status, captured.out, captured.err)

    return run
