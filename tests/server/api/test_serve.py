"""The command `transom serve`, as a process."""

import argparse
import socket
import ssl
import subprocess
import time
from itertools import islice

import pytest

from tests.server.api.helpers import PASSWORD
from tests.server.collector_process import connect_device
from tests.server.fake_device import FakeDevice
from tests.server.server_process import ServerProcess
from tests.support.commands import require_or_skip, run_transom
from transom.tools.cli import build_parser, main
from transom.tools.commands.serve import parse_listen_address
from transom.tools.local_broker import LocalBroker, find_mosquitto

MAX_STREAM_LINES = 40
"""Heartbeats alone reach this after about a minute."""


def test_serve_listens_on_loopback_by_default():
    assert build_parser().parse_args(["serve", "--db", "counts.db"]).listen == ("127.0.0.1", 8080)


def test_parse_listen_address_accepts_ipv6():
    assert parse_listen_address("[::1]:9") == ("::1", 9)


@pytest.mark.parametrize("text", ["8080", ":8080", "localhost", "a:65536", "a:b", "http://a:1", "a:1/b"])
def test_parse_listen_address_rejects_malformed_text(text):
    with pytest.raises(argparse.ArgumentTypeError, match="expected HOST:PORT"):
        parse_listen_address(text)


def test_serve_reports_port_in_use(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        assert main(["serve", "--db", str(tmp_path / "counts.db"), "--listen", address]) == 1
    assert capsys.readouterr().err.startswith(f"--listen {address}: Address already in use")


def test_serve_reports_missing_certificate(tmp_path, capsys):
    assert main(["serve", "--db", str(tmp_path / "counts.db"), "--tls-cert", str(tmp_path / "no.pem")]) == 2
    assert "no.pem" in capsys.readouterr().err


@pytest.mark.slow
def test_setup_link_creates_login_that_survives_restart_with_tls(tmp_path):
    database_arguments = ["--db", tmp_path / "counts.db"]
    with ServerProcess(tmp_path, *database_arguments) as server:
        page_url, token = server.setup_url.split("#")
        assert page_url == f"{server.url}/setup"
        body = {"token": token, "username": "ana", "password": PASSWORD}
        cookies = dict(server.create_anonymous_client().post("/api/v1/setup", json=body).cookies)
        assert token not in server.log
    cert_path = tmp_path / "server.pem"
    key_path = tmp_path / "server.key"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-out", cert_path, "-keyout", key_path], check=True, capture_output=True
    )
    with ServerProcess(
        tmp_path, *database_arguments, "--tls-cert", cert_path, "--tls-key", key_path
    ) as server:
        assert server.setup_url == ""
        assert server.url.startswith("https://")
        ssl_context = ssl.create_default_context(cafile=cert_path)
        client = server.create_anonymous_client(cookies=cookies, verify=ssl_context)
        assert client.get("/api/v1/session").json()["name"] == "ana"


@pytest.mark.slow
def test_crossing_reaches_live_stream_and_stream_does_not_delay_exit(tmp_path, broker):
    device = FakeDevice(boot_time_s=time.time())
    with ServerProcess(tmp_path, "--db", tmp_path / "counts.db", "--mqtt", broker.url) as server:
        server.wait_for_log("collecting from")
        client = server.create_client("viewer")
        with client.stream("GET", "/api/v1/live?topic=overview") as response:
            lines = response.iter_lines()
            with connect_device(broker, device) as publish_messages:
                publish_messages(device.send_crossing(0))
            assert any('"entered":1,' in line for line in islice(lines, MAX_STREAM_LINES))
            server.process.terminate()
            list(lines)  # This raises if the server aborts the response at its shutdown timeout.
        assert server.process.wait(60) == 0


@pytest.mark.slow
def test_serve_exits_when_broker_rejects_login(tmp_path):
    require_or_skip(find_mosquitto(), "Mosquitto")
    with LocalBroker(tmp_path, "allow_anonymous false") as broker:
        result = run_transom(
            "serve", "--db", tmp_path / "a.db", "--listen", "127.0.0.1:0", "--mqtt", broker.url
        )
    assert result.returncode == 1
    assert "Not authorized" in result.stderr
    assert "Traceback" not in result.stderr
