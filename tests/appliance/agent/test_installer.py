"""Changes and updates of a real service. The tests share it, and the last ones ban images on it."""

import functools
import hashlib
import http.server
import threading
from pathlib import Path

import pytest

from transom.appliance.agent import preflight
from transom.appliance.agent.download import download_bundle
from transom.appliance.agent.main_loop import Agent
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError
from transom.common.fleet.managed_settings import compute_settings_digest, has_image_ban
from transom.common.fleet.messages import ReleaseDownload
from transom.common.version import VERSION
from transom.tools.local_broker import find_free_port

pytestmark = [pytest.mark.slow, pytest.mark.broker]

BAN = {"privacy": {"forbid_images": "true"}}


class SimulatedKill(BaseException):
    """The agent handles no `BaseException`, so this ends it as SIGKILL does."""


@pytest.fixture
def skip_check(monkeypatch):
    """`transom check` starts a process, and the service validates the settings too."""
    monkeypatch.setattr(preflight, "check_settings", lambda *_: None)


def wait_for_file_settings(board):
    digest = compute_settings_digest(board.read_settings())
    wait_until(lambda: board.wait_for_counting().health["settings_digest"] == digest, 120, 0.1)


def test_change_is_reloaded_and_keeps_comments(board):
    pid = board.service.pid
    report = board.send_state(settings=board.read_settings() | {"counts": {"interval_s": "300"}})
    assert (report.outcome, report.has_drift) == ("applied", False)
    wait_for_file_settings(board)
    assert board.service.pid == pid
    assert board.config_path.read_text().startswith("# Mine.\n")


@pytest.mark.usefixtures("skip_check")
@pytest.mark.parametrize("section_name", ["mqtt", "camera"])
def test_change_that_loses_broker_or_camera_is_undone(board, section_name):
    text = board.config_path.read_text()
    sections = {
        "mqtt": {"url": f"mqtt://127.0.0.1:{find_free_port()}"},
        "camera": {"source": "file", "path": "gone"},
    }
    report = board.send_state(
        settings=board.read_settings() | {section_name: sections[section_name]}, timeout_s=1
    )
    assert (report.outcome, report.has_drift) == ("failed", False)
    assert board.config_path.read_text() == text
    wait_for_file_settings(board)


@pytest.mark.usefixtures("skip_check")
@pytest.mark.parametrize("step", [3, 4, 5])
def test_change_completes_after_kill_before_each_write_of_switch(board, monkeypatch, step):
    """Steps 1 and 2 record the state. The benchmark kills real processes at every step."""
    replace_path = Path.replace
    steps = iter(range(1, 100))

    def replace_or_kill(path, target):
        if next(steps) == step:
            raise SimulatedKill
        return replace_path(path, target)

    settings = board.read_settings() | {"budget": {"max_tracks": str(step)}}
    monkeypatch.setattr(Path, "replace", replace_or_kill)
    with pytest.raises(SimulatedKill):
        board.send_state(settings=settings)
    agent = Agent(board.layout, "")
    agent.recover()
    assert board.read_settings() != settings
    agent.install_pending_state(agent.enrolment)
    assert (board.read_agent_state().outcome, board.read_settings()) == ("applied", settings)
    wait_for_file_settings(board)


@pytest.mark.usefixtures("skip_check")
def test_rollback_returns_to_settings_that_device_has_had(board):
    settings = board.read_settings()
    board.send_state(settings=settings | {"counts": {"interval_s": "600"}})
    report = board.send_state(settings=settings, is_from_report=True)
    assert (report.outcome, report.settings) == ("applied", settings)


def test_edit_on_device_during_preparation_is_not_overwritten(board, monkeypatch):
    edited_text = f"# Edited.\n{board.config_path.read_text()}"
    monkeypatch.setattr(preflight, "check_settings", lambda *_: board.config_path.write_text(edited_text))
    report = board.send_state(settings=board.read_settings() | {"counts": {"interval_s": "900"}})
    assert "while the change was prepared" in report.detail
    assert board.config_path.read_text() == edited_text


def test_release_with_another_store_format_is_not_started(board):
    pid = board.service.pid
    report = board.send_release(
        "2", "import transom.appliance.storage.sqlite_store as s; s.FORMAT_VERSION = 2"
    )
    assert "a rollback could not read them" in report.detail
    assert board.service.pid == pid


@pytest.mark.usefixtures("skip_check")
def test_image_ban_stays_when_its_change_is_undone(board):
    settings = board.read_settings()
    report = board.send_state(settings=settings | BAN | {"camera": {"source": "file", "path": "gone"}})
    assert (report.outcome, report.has_drift, report.settings) == ("failed", False, settings | BAN)


@pytest.mark.usefixtures("skip_check")
@pytest.mark.parametrize(
    "privacy", [{}, {"privacy": {"forbid_images": "false"}}, {"Privacy": {"forbid-images": "false"}}]
)
def test_signed_settings_do_not_lift_image_ban(board, privacy):
    board.send_state(settings=board.read_settings() | BAN)
    settings = {name: value for name, value in board.read_settings().items() if name != "privacy"}
    assert board.send_state(settings=settings | privacy).outcome == "applied"
    assert has_image_ban(board.read_settings())


@pytest.mark.usefixtures("skip_check")
def test_release_that_ignores_image_ban_is_rolled_back(board):
    board.send_state(settings=board.read_settings() | BAN)
    modification = (
        "from transom.appliance.settings.privacy import PrivacySettings\n"
        "PrivacySettings.require_images_allowed = lambda _: None"
    )
    report = board.send_release("3", modification, timeout_s=120)
    assert "gives images although" in report.detail
    assert [path.resolve().name for path in (board.layout.current_link, board.layout.kept_link)] == [
        VERSION
    ] * 2
    wait_until(lambda: board.wait_for_counting().health["version"] == VERSION, 120, 0.1)


def test_download_with_another_hash_is_rejected(tmp_path):
    (tmp_path / "served").write_bytes(b"forged")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/served"
        download = ReleaseDownload(url, "token", hashlib.sha256(b"signed").hexdigest(), size_bytes=6)
        with pytest.raises(TransomError, match="was signed"):
            download_bundle(download, tmp_path / "bundle.zip", ca_file=None)
