"""Authentication of the uplink against a real Mosquitto."""

import shutil
import ssl
import subprocess

import pytest

from tests.support.commands import require_or_skip
from transom.benchmarks.waiting import wait_until
from transom.tools.local_broker import LocalBroker, find_mosquitto

pytestmark = [pytest.mark.broker, pytest.mark.slow]

PASSWORD = "c0rrect h0rse"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A directory with the certificates `broker`, `door`, `signed` and `expired`, and password files."""
    require_or_skip(find_mosquitto() and shutil.which("openssl"), "Mosquitto and OpenSSL")
    directory = tmp_path_factory.mktemp("keys")
    request = "req -newkey ed25519 -nodes -addext subjectAltName=IP:127.0.0.1"
    for command in (
        f"{request} -x509 -subj /CN=broker -keyout broker.key -out broker.pem",
        f"{request} -x509 -subj /CN=door -keyout door.key -out door.pem",
        f"{request} -x509 -subj /CN=signed -CA door.pem -CAkey door.key -keyout signed.key -out signed.pem",
        f"{request} -subj /CN=expired -keyout expired.key -out expired.csr",
        "x509 -req -in expired.csr -key expired.key -days -1 -copy_extensions copy -out expired.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=directory, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", directory / "logins", "door", PASSWORD], check=True)
    (directory / "correct").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")
    (directory / "wrong").write_text(f"{PASSWORD}!")
    return directory


def create_tls_broker(directory, certificate_stem, extra_config):
    return LocalBroker(
        directory, f"certfile {certificate_stem}.pem\nkeyfile {certificate_stem}.key\n{extra_config}"
    )


@pytest.mark.parametrize(
    ("certificate", "overrides", "expected_problems"),
    [
        ("broker", {}, []),
        ("broker", {"password_file": None, "password_credential": "correct"}, []),
        ("broker", {"password_file": "wrong"}, ["login_refused"]),
        ("broker", {"password_file": "absent"}, ["login_unreadable"]),
        ("broker", {"ca_file": None}, ["certificate_untrusted"]),
        ("expired", {"ca_file": "expired.pem"}, ["clock_or_certificate_date"]),
    ],
)
def test_login_reports_problem_without_revealing_password(
    tmp_path, keys, start_uplink, monkeypatch, caplog, certificate, overrides, expected_problems
):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(keys))
    settings = {"password_file": "correct", "ca_file": "broker.pem"} | overrides
    for key in ("password_file", "ca_file"):
        if settings[key]:
            settings[key] = keys / settings[key]
    with create_tls_broker(tmp_path, keys / certificate, f"password_file {keys}/logins") as broker:
        uplink, outbox = start_uplink(f"mqtts://127.0.0.1:{broker.port}", username="door", **settings)
        wait_until(lambda: uplink.problems or not outbox.backlog)
        assert list(uplink.problems) == expected_problems
    assert PASSWORD not in uplink.last_error + caplog.text


@pytest.fixture
def mutual_tls_url(tmp_path, keys):
    config = f"cafile {keys}/door.pem\nrequire_certificate true\nuse_identity_as_username true"
    with create_tls_broker(tmp_path, keys / "broker", config) as broker:
        yield f"mqtts://127.0.0.1:{broker.port}"


def test_client_certificate_is_accepted(keys, mutual_tls_url, start_uplink):
    uplink, outbox = start_uplink(
        mutual_tls_url,
        200,
        ca_file=keys / "broker.pem",
        cert_file=keys / "door.pem",
        key_file=keys / "door.key",
    )
    wait_until(lambda: uplink.problems or not outbox.backlog)
    assert uplink.problems == {}


def test_missing_client_certificate_is_named_in_error(keys, mutual_tls_url, start_uplink):
    uplink, _ = start_uplink(mutual_tls_url, ca_file=keys / "broker.pem")
    assert "client certificate" in wait_until(lambda: uplink.last_error)


def test_authority_without_key_usage_is_trusted_with_python_3_13_defaults(
    tmp_path, keys, start_uplink, monkeypatch
):
    create_default_context = ssl.create_default_context

    def create_strict_context(**options):
        context = create_default_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict_context)
    with create_tls_broker(tmp_path, keys / "signed", "allow_anonymous true") as broker:
        uplink, outbox = start_uplink(f"mqtts://127.0.0.1:{broker.port}", ca_file=keys / "door.pem")
        wait_until(lambda: uplink.problems or not outbox.backlog)
        assert uplink.problems == {}
