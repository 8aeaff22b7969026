import json
import re
import socket
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.commands import DOOR, TRANSOM

pytestmark = pytest.mark.slow


@contextmanager
def start_preview(config_path):
    """Yield the process and the URL that it prints."""
    command = [*TRANSOM, "preview", "--config", config_path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.strip() for line in process.stderr if "http://" in line)
        finally:
            process.kill()


def post_request(url, path, secret):
    """Return the response's status and body."""
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("POST", path, headers={"Authorization": f"Bearer {secret}"})
        response = connection.getresponse()
        return response.status, response.read()


def test_server_listens_only_on_loopback(live_config):
    with start_preview(live_config) as (_, url):
        socket_tables = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
    listening_addresses = re.findall(rf"(\w+):{urlsplit(url).port:04X} \S+ 0A", socket_tables)
    assert listening_addresses == ["0100007F"]


def test_requests_need_session_key_from_single_use_token(live_config):
    with start_preview(live_config) as (_, url):
        token = urlsplit(url).fragment
        for path, secret in [
            ("/frame", ""),
            ("/frame", token),
            ("/state", "é"),
            ("/apply/start", ""),
            ("/session", "wrong"),
        ]:
            assert post_request(url, path, secret)[0] == 403
        session_key = json.loads(post_request(url, "/session", token)[1])["key"]
        assert post_request(url, "/session", token)[0] == 403
        assert post_request(url, "/frame", session_key)[0] == 200
        assert post_request(url, "/draft", session_key)[0] == 400


def test_preview_prints_draft_with_port_closed_at_time_limit(live_config, run_command, caplog):
    result = run_command("preview", "--config", live_config, "--port", 0, "--minutes", 0.001)
    assert result.exit_status == 0
    assert yaml.safe_load(result.stdout) == {"lines": {"door": DOOR}}
    port = int(re.search(r":(\d+)/#", caplog.text)[1])
    socket.create_server(("127.0.0.1", port)).close()


def test_port_in_use_is_rejected(live_config, run_command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run_command("preview", "--config", live_config, "--port", listener.getsockname()[1])
    assert "is in use" in result.stderr
