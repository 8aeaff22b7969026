"""`transom run`, as a user and systemd start it."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from tests.support.commands import TRANSOM, load_footage, require_or_skip, run_transom, write_config
from tests.support.outbox_helpers import record_messages, select_type
from transom.benchmarks.waiting import wait_until

pytestmark = pytest.mark.slow

ENVELOPE_KEYS = {"v", "epoch", "seq", "boot", "ts", "synced"}


def run_with_mosquitto_sub(broker, config_path):
    """Run the service to the end of its recording, and return the JSON that `mosquitto_sub` printed."""
    require_or_skip(shutil.which("mosquitto_sub"), "mosquitto_sub")
    options = ["-h", "127.0.0.1", "-p", str(broker.port), "-q", "1"]
    subprocess.run(["mosquitto_pub", *options, "-r", "-t", "transom/test", "-m", "subscribed"], check=True)
    command = ["mosquitto_sub", *options, "-t", "transom/#", "-W", "300"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            assert subscriber.stdout.readline() == "subscribed\n"
            result = run_transom("run", "--config", config_path)
            assert result.returncode == 0, result.stderr
            lines = list(iter(lambda: next(subscriber.stdout), "stopped\n"))
        finally:
            subscriber.terminate()
    return [json.loads(line) for line in lines if line.startswith("{")]


def wait_for_notifications(notify_socket, *notifications):
    for expected in notifications:
        while notify_socket.recv(64) != expected:
            pass


@pytest.mark.broker
@pytest.mark.footage
def test_lockstep_service_publishes_same_crossings_as_replay(broker, tmp_path):
    clip_path, sections = load_footage("picam_dark_floor")
    camera = {"source": "file", "path": clip_path, "lockstep": True}
    config_path = write_config(tmp_path, **sections, camera=camera, mqtt={"url": broker.url})
    replay_output = run_transom("replay", clip_path, "--config", config_path, "--events", "-").stdout
    expected = select_type(map(json.loads, replay_output.splitlines()), "crossing")

    messages = run_with_mosquitto_sub(broker, config_path)

    stored = [message for message in messages if "seq" in message]
    events = [{key: message[key] for key in message.keys() - ENVELOPE_KEYS} for message in stored]
    final_state = [message for message in messages if "lines" in message][-1]
    assert select_type(events, "crossing") == expected != []
    assert [message["seq"] for message in stored] == list(range(1, len(stored) + 1))
    assert final_state["last_seq"] == len(stored)
    assert sum(final_state["lines"]["door"].values()) == len(expected)


@pytest.mark.broker
@pytest.mark.footage
def test_service_notifies_systemd_through_its_lifecycle(broker, tmp_path):
    clip_path, sections = load_footage("picam_dark_floor")
    camera = {"source": "file", "path": clip_path, "loop": True}
    config_path = write_config(tmp_path, **sections, camera=camera, mqtt={"url": broker.url})
    notify_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    with notify_socket, record_messages(broker.url) as recorder:
        notify_socket.bind("")  # The kernel assigns an abstract address.
        notify_socket.settimeout(120)
        environment = os.environ | {"NOTIFY_SOCKET": "@" + notify_socket.getsockname()[1:].decode()}
        with subprocess.Popen([*TRANSOM, "run", "--config", config_path], env=environment) as service:
            try:
                wait_for_notifications(notify_socket, b"READY=1", b"WATCHDOG=1")
                wait_until(lambda: recorder.get_payloads("health"))
                config_path.write_text("lines: [")
                service.send_signal(signal.SIGHUP)
                wait_for_notifications(notify_socket, b"RELOADING=1", b"READY=1", b"WATCHDOG=1")
                wait_until(lambda: "settings_refused" in recorder.decode_payloads("health")[-1]["problems"])
            finally:
                service.terminate()
            wait_for_notifications(notify_socket, b"STOPPING=1")
        wait_until(lambda: recorder.get_payloads("status") == [b"online", b"stopped"])
    assert service.returncode == 0
    assert recorder.decode_payloads("state")[0]["lines"] == {"door": {"in": 0, "out": 0}}
    assert sum(counts["observed_s"] for counts in recorder.decode_payloads("counts")) > 0


def test_missing_recording_exits_with_one_line_error(tmp_path):
    config_path = write_config(tmp_path, camera={"source": "file", "path": "absent.mp4"})
    result = run_transom("run", "--config", config_path)
    assert result.returncode == 1
    [error_line] = result.stderr.splitlines()
    assert "absent.mp4" in error_line
