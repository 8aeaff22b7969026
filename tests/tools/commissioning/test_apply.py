import json
import signal
import subprocess
from functools import partial

import pytest

from tests.support.commands import DOOR, TRANSOM, run_transom, write_config
from tests.tools.commissioning.doorway import TIMEOUT_S, run_service
from transom.appliance.control.client import ServiceClient
from transom.appliance.settings.load import load_settings
from transom.benchmarks.waiting import wait_until
from transom.tools.local_broker import find_free_port


def write_draft(directory, **sections):
    path = directory / "draft.yaml"
    path.write_text(json.dumps(sections, default=str))
    return path


def run_apply(config_path, *arguments):
    return run_transom("apply", *arguments, "--config", config_path, "--trial", 1)


def get_running_settings(config_path):
    return ServiceClient(config_path).get_status().settings


def wait_for_rollback(config_path, expected_digest):
    def is_rolled_back():
        running = get_running_settings(config_path)
        return running.digest == expected_digest and not running.error

    wait_until(is_rolled_back, TIMEOUT_S)


@pytest.mark.slow
def test_applied_change_is_undone_by_applying_previous_file(live_config, tmp_path):
    original_digest = get_running_settings(live_config).digest
    assert run_apply(live_config, write_draft(tmp_path, lines={"door": DOOR, "back": DOOR})).returncode == 0
    assert set(ServiceClient(live_config).get_status().state["lines"]) == {"door", "back"}
    assert run_apply(live_config, f"{live_config}.previous", "--whole").returncode == 0
    assert get_running_settings(live_config).digest == original_digest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section_name", "expected_cause"), [("mqtt", "is not connected"), ("camera", "gone.mp4")]
)
def test_change_that_breaks_service_is_rolled_back(live_config, tmp_path, section_name, expected_cause):
    broken_sections = {
        "mqtt": {"url": f"mqtt://127.0.0.1:{find_free_port()}"},
        "camera": {"source": "file", "path": "gone.mp4", "rotate": 180},
    }
    draft_path = write_draft(tmp_path, **{section_name: broken_sections[section_name]})
    original_content = live_config.read_text()
    original_digest = get_running_settings(live_config).digest
    result = run_apply(live_config, draft_path, "--wait", 1)
    assert result.returncode == 1
    assert expected_cause in result.stderr
    assert live_config.read_text().strip() == original_content.strip()
    assert section_name in live_config.with_suffix(".yaml.rejected").read_text()
    wait_for_rollback(live_config, original_digest)


@pytest.mark.slow
@pytest.mark.parametrize(("signal_number", "is_applied"), [(signal.SIGINT, False), (signal.SIGHUP, True)])
def test_trial_rolls_back_on_sigint_but_not_on_sighup(live_config, tmp_path, signal_number, is_applied):
    max_tracks = 40 + signal_number
    draft_path = write_draft(tmp_path, budget={"max_tracks": max_tracks})
    command = [
        *TRANSOM,
        "apply",
        draft_path,
        "--config",
        live_config,
        "--trial",
        "1" if is_applied else "100",
    ]
    # A background job inherits an ignored SIGINT.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint) as process:
        assert "testing the settings" in process.stderr.readline()
        process.send_signal(signal_number)
        process.communicate()
    assert (load_settings(live_config).budget.max_tracks == max_tracks) == is_applied


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sections", "expected_cause"),
    [({"state_dir": "elsewhere"}, "where the counts are"), ({"device": {"id": "other"}}, "restart")],
)
def test_change_that_needs_restart_leaves_file_unchanged(
    live_config, tmp_path, run_command, sections, expected_cause
):
    original_content = live_config.read_bytes()
    result = run_command("apply", write_draft(tmp_path, **sections), "--config", live_config)
    assert result.exit_status == 1
    assert expected_cause in result.stderr
    assert live_config.read_bytes() == original_content


def test_apply_without_service_installs_draft_untested(tmp_path, run_command):
    config_path = write_config(tmp_path)
    result = run_command(
        "apply", write_draft(tmp_path, scene={"shoulder_width": 0.2}), "--config", config_path
    )
    assert result.exit_status == 0
    assert "untested" in result.stdout
    assert load_settings(config_path).scene.shoulder_width == 0.2


def test_apply_preserves_file_mode(tmp_path, run_command):
    config_path = write_config(tmp_path)
    config_path.chmod(0o604)
    run_command("apply", write_draft(tmp_path, scene={"shoulder_width": 0.2}), "--config", config_path)
    assert "0.2" in config_path.read_text()
    assert config_path.stat().st_mode & 0o777 == 0o604


@pytest.mark.slow
def test_last_good_settings_run_while_file_is_invalid_even_after_restart(
    tmp_path, doorway_frames, run_command
):
    config_path = write_config(tmp_path, camera={"source": "file", "path": doorway_frames, "loop": True})
    valid_content = config_path.read_text()
    invalid_section = '"occupancy": {"shop": {"lines": ["deleted"]}}'
    with run_service(config_path) as process:
        config_path.write_text(valid_content.removesuffix("}") + ",\n" + invalid_section + "}")
        assert run_command("apply", "--config", config_path).exit_status == 2
        assert "differs from the running settings" in run_command("status", "--config", config_path).stdout
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: get_running_settings(config_path).error, TIMEOUT_S)
    with run_service(config_path):
        result = run_command("status", "--config", config_path)
        assert result.exit_status == 0
        assert f"{config_path}:2: occupancy.shop.lines" in result.stdout
        assert "door: " in result.stdout
        config_path.write_text(valid_content)
        assert run_apply(config_path).returncode == 0
        assert not get_running_settings(config_path).error


@pytest.mark.slow
@pytest.mark.parametrize("has_previous_file", [True, False])
def test_failed_apply_leaves_previous_file_as_it_was(live_config, tmp_path, has_previous_file):
    previous_path = live_config.with_suffix(".yaml.previous")
    previous_path.unlink(missing_ok=True)
    if has_previous_file:
        assert run_apply(live_config, write_draft(tmp_path, counts={"interval_s": 10})).returncode == 0
    broken_draft = write_draft(tmp_path, camera={"source": "file", "path": "gone.mp4", "rotate": 180})
    assert run_apply(live_config, broken_draft).returncode == 1
    assert previous_path.exists() == has_previous_file
    if has_previous_file:
        assert "counts.interval_s: 10 -> 60" in run_apply(live_config, previous_path, "--whole").stdout
        assert load_settings(live_config).counts.interval_s == 60


@pytest.mark.slow
def test_second_apply_waits_for_rollback_of_first(live_config, tmp_path):
    original_max_tracks = load_settings(live_config).budget.max_tracks
    first_draft = write_draft(tmp_path, budget={"max_tracks": 7}).rename(tmp_path / "first.yaml")
    second_draft = write_draft(tmp_path, counts={"interval_s": 300})
    command = [*TRANSOM, "apply", "--config", live_config, "--trial"]
    with subprocess.Popen([*command, "100", first_draft], stderr=subprocess.PIPE, text=True) as first:
        assert "testing the settings" in first.stderr.readline()
        with subprocess.Popen([*command, "1", second_draft], stderr=subprocess.PIPE, text=True) as second:
            first_message = second.stderr.readline()
            first.terminate()
            second.communicate()
    assert "Waiting for another" in first_message
    assert load_settings(live_config).counts.interval_s == 300
    for path in (live_config, live_config.with_suffix(".yaml.previous")):
        assert load_settings(path).budget.max_tracks == original_max_tracks


def test_repeated_apply_without_service_keeps_previous_file(tmp_path, run_command):
    config_path = write_config(tmp_path, counts={"interval_s": 900})
    draft_path = write_draft(tmp_path, counts={"interval_s": 10})
    run_command("apply", draft_path, "--config", config_path)
    assert "No setting changed." in run_command("apply", draft_path, "--config", config_path).stdout
    assert load_settings(config_path.with_suffix(".yaml.previous")).counts.interval_s == 900


@pytest.mark.slow
def test_apply_succeeds_when_config_is_in_state_directory(tmp_path, doorway_frames):
    camera = {"source": "file", "path": doorway_frames, "loop": True}
    config_path = write_config(tmp_path, camera=camera, state_dir=".")
    with run_service(config_path):
        assert run_apply(config_path, write_draft(tmp_path, counts={"interval_s": 300})).returncode == 0
