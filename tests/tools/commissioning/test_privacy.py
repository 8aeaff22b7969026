import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest

from tests.support.commands import run_transom
from tests.tools.commissioning.doorway import TIMEOUT_S, run_service
from transom.appliance.control.client import ServiceClient
from transom.benchmarks.waiting import wait_until

IMAGE_FORMAT_SIGNATURES = (b"JFIF", b"\x89PNG", b"ftyp", b"matroska", b"/9j/", b"iVBOR")
TCP_ESTABLISHED = "01"


class NetworkSocket(NamedTuple):
    protocol: str
    state: str
    remote_port: int


def contains_image(content, image):
    """Return whether `content` has an encoded image, or ten raw pixels of any row of `image`."""
    if any(signature in content for signature in IMAGE_FORMAT_SIGNATURES):
        return True
    rows = [*image, *cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)]
    return any(row[100:110].tobytes() in content for row in rows)


def list_network_sockets(pid):
    descriptors = {str(path.readlink()) for path in Path(f"/proc/{pid}/fd").iterdir() if path.is_socket()}
    sockets = set()
    for protocol in ("tcp", "udp", "raw"):
        for table in Path(f"/proc/{pid}/net").glob(f"{protocol}*"):
            for line in table.read_text().splitlines()[1:]:
                _, _, remote_address, state, _, _, _, _, _, inode, *_ = line.split()
                if f"socket:[{inode}]" in descriptors:
                    sockets.add(NetworkSocket(table.name, state, int(remote_address[-4:], 16)))
    return sockets


def receive_messages(broker, message_count):
    command = f"mosquitto_sub -h 127.0.0.1 -p {broker.port} -t # -C {message_count} -W {TIMEOUT_S}"
    return subprocess.check_output(command.split()).splitlines()


@pytest.mark.slow
@pytest.mark.broker
def test_default_service_exposes_no_image(tmp_path, doorway_frames, broker):
    config_path = tmp_path / "transom.yaml"
    image = cv2.imread(str(doorway_frames / "0.bmp"))
    run_transom("init", "--config", config_path, "--camera", doorway_frames, "--mqtt", broker.url)
    writable_directories = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    with run_service(config_path, cwd=tmp_path, env=os.environ | writable_directories) as process:
        client = ServiceClient(config_path)
        wait_until(lambda: client.get_status().health["connected"], TIMEOUT_S)
        messages = receive_messages(broker, 20)
        sockets = list_network_sockets(process.pid)
        socket_mode = (client.state_dir / "control.sock").stat().st_mode & 0o777
        written_files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        run_transom("snapshot", tmp_path / "requested.jpg", "--config", config_path)

    assert socket_mode == 0o600
    assert sockets == {NetworkSocket("tcp", TCP_ESTABLISHED, broker.port)}
    assert any(json.loads(message).get("type") == "crossing" for message in messages if message != b"online")
    assert max(map(len, messages)) < 2000
    assert not any(contains_image(message, image) for message in messages)
    assert len(written_files) > 2
    assert [path for path, content in written_files.items() if contains_image(content, image)] == []
    # Positive controls for `contains_image`.
    assert contains_image((tmp_path / "requested.jpg").read_bytes(), image)
    assert contains_image(image.tobytes(), image)
