"""The broker set-up in docs/broker.md, the message reference and the systemd unit, as they are written."""

import getpass
import json
import re
import shutil
import subprocess

import msgspec
import pytest
from jsonschema import Draft202012Validator

from tests.server.collector_process import CollectorProcess, connect_device
from tests.server.database_helpers import fetch_visits_by_site
from tests.server.fake_device import FakeDevice
from tests.support.commands import ROOT, require_or_skip, run_transom
from transom.benchmarks.performance.report import generate_shop_events
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.access_list import DeviceLogin, format_access_list
from transom.common.mqtt.client import create_client
from transom.common.mqtt.home_assistant_topics import format_discovery_topic
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.json_schema import build_message_schema
from transom.tools.local_broker import LocalBroker, find_mosquitto

DOCS_DIRECTORY = ROOT / "docs"
DEVICE_USERNAME = "high-street/front-door"
DEVICE_TOPICS = [
    *(
        f"transom/{DEVICE_USERNAME}/{channel}"
        for channel in ("events", "counts", "state", "health", "status")
    ),
    format_discovery_topic("high-street", "front-door"),
]
COMMAND_TOPICS = [f"transom/{DEVICE_USERNAME}/command", "transom/high-street/back-door/command"]
OTHER_TOPICS = [
    "transom/high-street/back-door/events",
    "transom/mall/front-door/events",
    "homeassistant/status",
]


def read_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS_DIRECTORY / page).read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def secured_broker(tmp_path_factory):
    require_or_skip(find_mosquitto() and shutil.which("openssl"), "Mosquitto and OpenSSL")
    directory = tmp_path_factory.mktemp("mosquitto")
    script = "".join(read_code_blocks("broker.md", "sh")).replace("DNS:broker.example", "IP:127.0.0.1")
    script = script.replace("chown mosquitto", f"chown {getpass.getuser()}")
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True)
    access_rules = [*read_code_blocks("broker.md", "text"), *read_code_blocks("broker.md", "ini")]
    (directory / "access").write_text("\n".join(access_rules))
    [config] = read_code_blocks("broker.md", "conf")
    config = config.removeprefix("listener 8883").replace("/etc/mosquitto", str(directory))
    with LocalBroker(directory, config) as broker:
        yield broker


def build_login(broker, username):
    directory = broker.log_path.parent
    password_file = directory / f"{username.replace('/', '.')}.secret"
    return MqttSettings(
        broker.url.replace("mqtt:", "mqtts:"), username, password_file, ca_file=directory / "ca.crt"
    )


def format_options(login):
    options = {
        "--mqtt": login.url,
        "--username": login.username,
        "--password-file": login.password_file,
        "--ca-file": login.ca_file,
    }
    return [f"{flag}={value}" for flag, value in options.items() if value]


class AclTestClient:
    """Reports whether the broker accepts a publication, and records the topics that it receives."""

    def __init__(self, login):
        self._reason_codes = []
        self._received_topics = set()
        self._client = create_client(login, "")
        self._client.on_publish = lambda _client, _data, _id, reason, _properties: self._reason_codes.append(
            reason
        )
        self._client.on_subscribe = lambda _client, _data, _id, reasons, _: self._reason_codes.extend(reasons)
        self._client.on_message = lambda _client, _data, message: self._received_topics.add(message.topic)
        self._client.connect(login.address.host, login.address.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()

    def can_publish(self, topic):
        self._client.publish(topic, b"{}", qos=1)
        return self._wait_for_acceptance()

    def subscribe(self, topic):
        self._client.subscribe(topic, qos=1)
        assert self._wait_for_acceptance()

    def wait_for_topics(self):
        wait_until(lambda: self._client.loop(0.1) or self._received_topics)
        return self._received_topics

    def _wait_for_acceptance(self):
        wait_until(lambda: self._client.loop(0.1) or self._reason_codes)
        return not self._reason_codes.pop().is_failure


@pytest.mark.broker
@pytest.mark.slow
class TestSecuredBroker:
    def test_gap_is_filled(self, secured_broker, tmp_path):
        device = FakeDevice("high-street", "front-door")
        target = str(tmp_path / "counts.db")
        crossings = [device.send_crossing(t) for t in range(5)]
        options = format_options(build_login(secured_broker, "collector"))
        with (
            CollectorProcess(tmp_path / "collector.log", "--db", target, *options),
            connect_device(
                secured_broker, device, settings=build_login(secured_broker, DEVICE_USERNAME)
            ) as publish,
        ):
            publish(crossings[0], crossings[4])
            wait_until(lambda: fetch_visits_by_site(target) == {"high-street": 5})

    @pytest.mark.parametrize(
        ("username", "expected_topics"),
        [(DEVICE_USERNAME, DEVICE_TOPICS), ("collector", COMMAND_TOPICS), ("dashboard", [])],
    )
    def test_login_can_publish_only_to_its_topics(self, secured_broker, username, expected_topics):
        with AclTestClient(build_login(secured_broker, username)) as client:
            topics = DEVICE_TOPICS + COMMAND_TOPICS + OTHER_TOPICS
            assert [topic for topic in topics if client.can_publish(topic)] == expected_topics

    def test_device_receives_only_its_own_commands(self, secured_broker):
        with (
            AclTestClient(build_login(secured_broker, DEVICE_USERNAME)) as device,
            AclTestClient(build_login(secured_broker, "collector")) as collector,
        ):
            device.subscribe("#")
            for name in ("high-street/back-door", "mall/front-door", DEVICE_USERNAME):
                assert collector.can_publish(f"transom/{name}/command")
            assert device.wait_for_topics() == {f"transom/{DEVICE_USERNAME}/command"}

    @pytest.mark.parametrize(
        ("changes", "expected_error"),
        [
            ({"ca_file": None}, "is not trusted"),
            ({"username": "collector"}, "check the username and password"),
            ({"username": None, "password_file": None}, "Not authorized"),
        ],
    )
    def test_invalid_login_fails_with_its_cause(self, secured_broker, tmp_path, changes, expected_error):
        login = msgspec.structs.replace(build_login(secured_broker, "dashboard"), **changes)
        result = run_transom("collect", "--db", tmp_path / "counts.db", *format_options(login))
        assert result.returncode == 1
        assert expected_error in result.stderr


def test_documented_access_list_is_the_generated_one():
    [access_list] = read_code_blocks("broker.md", "text")
    [home_assistant_rules] = read_code_blocks("broker.md", "ini")
    assert access_list == format_access_list([DeviceLogin("high-street", "front-door")])
    expected = format_access_list([DeviceLogin("high-street", "front-door", has_home_assistant=True)])
    assert set((access_list + home_assistant_rules).splitlines()) == set(expected.splitlines())


def is_valid_message(channel, fields):
    return Draft202012Validator(build_message_schema() | {"$ref": f"#/$defs/{channel}"}).is_valid(fields)


def test_schema_file_matches_the_code():
    hint = "run: python -m transom.common.protocol.json_schema > docs/messages.schema.json"
    assert json.loads((DOCS_DIRECTORY / "messages.schema.json").read_text()) == build_message_schema(), hint


def test_message_reference_names_every_field_and_event_type():
    names = set()
    for definition in build_message_schema()["$defs"].values():
        properties = definition.get("properties", {})
        names.update(properties, properties.get("type", {}).get("enum", ()))
    assert names - set(re.findall(r"`(\w+)`", (DOCS_DIRECTORY / "messages.md").read_text())) == set()


@pytest.mark.slow
def test_schema_accepts_device_messages():
    Draft202012Validator.check_schema(build_message_schema())
    device = FakeDevice()
    one_of_each_type = {type(event): device.send_event(event) for event in generate_shop_events(9)}
    for raw in [
        *one_of_each_type.values(),
        device.send_clock_reading(1),
        device.send_state(),
        device.send_health(),
    ]:
        assert is_valid_message(raw.topic.rpartition("/")[2], json.loads(raw.payload))


def test_schema_accepts_documented_examples():
    examples = map(json.loads, read_code_blocks("messages.md", "json"))
    for channel, example in zip(("events", "state", "command"), examples, strict=True):
        assert is_valid_message(channel, example)


@pytest.mark.parametrize(
    ("channel", "changes"),
    [("counts", {}), ("events", {"dir": "up"}), ("events", {"seq": 0}), ("events", {"ts": "now"})],
)
def test_schema_rejects_invalid_crossing(channel, changes):
    assert not is_valid_message(channel, json.loads(FakeDevice().send_crossing(1).payload) | changes)


@pytest.fixture
def unit_path(tmp_path):
    require_or_skip(shutil.which("systemd-analyze"), "systemd-analyze")
    path = tmp_path / "transom-collector.service"
    text = (ROOT / "systemd" / path.name).read_text()
    path.write_text(text.replace("/opt/transom-collector/bin/transom", shutil.which("env")))
    return path


def test_unit_passes_systemd_verify(unit_path):
    result = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", unit_path], capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_unit_has_low_security_exposure(unit_path):
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
