import shutil

import pytest

from tests.support.commands import require_or_skip
from tests.systemd.fake_board import FakeBoard


@pytest.fixture
def board(tmp_path):
    require_or_skip(shutil.which("dpkg"), "dpkg")
    return FakeBoard(tmp_path)


@pytest.fixture
def installed_board(board):
    assert board.install_version("first", "--site", "high street").returncode == 0
    board.counts_path.write_text("12")
    return board
