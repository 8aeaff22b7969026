"""The uplink against a real Mosquitto."""

import json

import pytest
from msgspec.structs import replace
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.support.commands import require_or_skip
from tests.support.outbox_helpers import (
    CLOCK_STATE,
    IDENTITY,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    record_messages,
)
from transom.appliance.mqtt.uplink import Announcements, BrokerTarget
from transom.appliance.storage.outbox import Outbox
from transom.benchmarks.reliability.tcp_proxy import TcpProxy
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.events import Alert
from transom.tools.local_broker import LocalBroker, find_mosquitto

pytestmark = [pytest.mark.broker, pytest.mark.slow]

COMMAND_TOPIC = "transom/shop/front/command"


@pytest.fixture
def recorder(broker):
    with record_messages(broker.url) as recorder:
        yield recorder


def encode_resend(epoch, ranges):
    return json.dumps({"type": "resend", "epoch": epoch, "ranges": ranges})


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_uplink_publishes_reports_before_ordered_backlog(broker, recorder, start_uplink, protocol):
    _, outbox = start_uplink(broker.url, 300, protocol=protocol)
    wait_until(lambda: len(recorder.messages) == 603 and not outbox.backlog)
    assert [message.topic.split("/")[3] for message in recorder.messages[:3]] == ["status", "state", "health"]
    assert recorder.decode_payloads("events") == read_all_messages(outbox)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_close_publishes_stopped_status(broker, recorder, start_uplink, protocol):
    uplink, outbox = start_uplink(broker.url, protocol=protocol)
    wait_until(lambda: not outbox.backlog)
    uplink.close()
    wait_until(lambda: len(recorder.get_payloads("status")) == 2)
    assert recorder.get_payloads("status") == [b"online", b"stopped"]


def test_messages_lost_in_network_are_resent_after_reconnect(broker, recorder, start_uplink):
    with TcpProxy(broker.port) as proxy:
        uplink, outbox = start_uplink(proxy.url)
        wait_until(lambda: not outbox.backlog)
        proxy.mode = "discard"
        outbox.append(make_visitor_events(100))
        uplink.wake()
        wait_until(lambda: len(list(proxy.get_published_messages())) > 10)
        assert outbox.backlog == 200
        proxy.mode = "forward"
        wait_until(lambda: len(recorder.get_payloads("events")) == 202)
        assert recorder.decode_payloads("events") == read_all_messages(outbox)
        assert recorder.get_payloads("status") == [b"online", b"offline", b"online"]
        assert len(recorder.get_payloads("state")) == 2
        assert "was lost" in uplink.last_error


def test_resend_request_republishes_stored_part_of_ranges(broker, recorder, start_uplink):
    _, outbox = start_uplink(broker.url, 10)
    wait_until(lambda: not outbox.backlog)
    command = encode_resend(outbox.current_epoch.epoch, [[2, 3], [9, 4], [19, 2**53]])
    recorder.client.publish(COMMAND_TOPIC, command, qos=1)
    wait_until(lambda: len(recorder.get_payloads("events")) == 24)
    stored = read_all_messages(outbox)
    assert recorder.decode_payloads("events")[20:] == [stored[seq - 1] for seq in (2, 3, 19, 20)]


def test_invalid_commands_are_ignored(broker, recorder, start_uplink):
    uplink, outbox = start_uplink(broker.url, 10)
    wait_until(lambda: not outbox.backlog)
    invalid_payloads = [
        b"",
        b"\xff",
        b"[" * 50_000,
        b'{"type": "reboot"}',
        encode_resend("unknown", [[1, 9]]),
    ]
    for payload in (*invalid_payloads, encode_resend(outbox.current_epoch.epoch, [[20, 20]])):
        recorder.client.publish(COMMAND_TOPIC, payload, qos=1)
    wait_until(lambda: len(recorder.get_payloads("events")) > 20)
    assert [message["seq"] for message in recorder.decode_payloads("events")[20:]] == [20]
    assert (uplink.problems, uplink.last_error) == ({}, "")


def test_trigger_topic_republishes_retained_messages(broker, recorder, start_uplink):
    start_uplink(broker.url, announcements=Announcements({"hub/config": b"{}"}, ("hub/birth",)))
    wait_until(lambda: recorder.get_payloads("events"))
    recorder.client.publish("hub/birth", "online")
    wait_until(lambda: len(recorder.get_payloads("state")) == 2)
    assert [len(recorder.get_payloads(suffix)) for suffix in ("config", "status")] == [2, 2]


def test_clone_and_original_report_name_clash_without_disconnecting(broker, start_uplink):
    original, outbox = start_uplink(broker.url)
    wait_until(lambda: not outbox.backlog)
    clone, _ = start_uplink(broker.url, identity=replace(IDENTITY, machine="board-2"))
    wait_until(lambda: "name_clash" in original.problems)
    original.request_report("health")
    wait_until(lambda: "name_clash" in clone.problems)
    assert (original.last_error, clone.last_error) == ("", "")


def test_rejected_topic_keeps_messages_until_it_is_allowed(tmp_path, start_uplink):
    require_or_skip(find_mosquitto(), "Mosquitto")
    acl_path = tmp_path / "access"
    acl_path.write_text("topic readwrite transom/#\ntopic deny transom/shop/front/events\n")
    with LocalBroker(tmp_path, f"allow_anonymous true\nacl_file {acl_path}") as broker:
        uplink, outbox = start_uplink(broker.url, 5)
        problems = wait_until(lambda: uplink.problems)
        assert "refuses transom/shop/front/events (Not authorized)" in problems["topic_refused"]
        assert outbox.backlog == 10
        broker.stop()
        acl_path.write_text("topic readwrite transom/#\n")
        broker.start()
        wait_until(lambda: not outbox.backlog and not uplink.problems)


def test_unexpected_exception_does_not_stop_delivery(broker, start_uplink, monkeypatch):
    original_read = Outbox.read_messages
    pending_errors = [ValueError("injected")]

    def read_or_raise(*arguments):
        if pending_errors:
            raise pending_errors.pop()
        return original_read(*arguments)

    monkeypatch.setattr(Outbox, "read_messages", read_or_raise)
    _, outbox = start_uplink(broker.url)
    wait_until(lambda: not outbox.backlog)
    assert not pending_errors


@pytest.fixture
def renamed_outbox(tmp_path):
    """The path of an outbox, and its epoch of four messages, which were sent as shop/old."""
    path = tmp_path / "outbox.db"
    with open_outbox(path, replace(IDENTITY, device="old")) as outbox:
        outbox.append(make_visitor_events(2))
        outbox.acknowledge(outbox.current_epoch.epoch, 4)
    return path, outbox.current_epoch.epoch


def test_renamed_device_resends_under_former_name(broker, recorder, start_uplink, renamed_outbox):
    path, epoch = renamed_outbox
    _, outbox = start_uplink(broker.url, path=path)
    wait_until(lambda: not outbox.backlog)
    recorder.client.publish("transom/shop/old/command", encode_resend(epoch, [[2, 4]]), qos=1)
    wait_until(lambda: len(recorder.get_payloads("old/events")) == 3)
    assert recorder.decode_payloads("old/events") == read_all_messages(outbox)[1:4]


def test_rejected_resend_under_former_name_is_a_problem(tmp_path, start_uplink, renamed_outbox):
    require_or_skip(find_mosquitto(), "Mosquitto")
    path, epoch = renamed_outbox
    acl_path = tmp_path / "access"
    acl_path.write_text("topic readwrite #\ntopic deny transom/shop/old/events\n")
    config = f"allow_anonymous true\nacl_file {acl_path}"
    with LocalBroker(tmp_path, config) as broker, record_messages(broker.url) as recorder:
        uplink, outbox = start_uplink(broker.url, path=path)
        wait_until(lambda: not outbox.backlog)
        recorder.client.publish("transom/shop/old/command", encode_resend(epoch, [[4, 4]]), qos=1)
        assert list(wait_until(lambda: uplink.problems)) == ["old_name_unsent"]


@pytest.mark.parametrize(
    ("protocol", "option"),
    [("5", "max_packet_size"), ("3.1.1", "max_packet_size"), ("5", "message_size_limit")],
)
def test_oversized_messages_do_not_block_others(tmp_path, start_uplink, protocol, option):
    require_or_skip(find_mosquitto(), "Mosquitto")
    announcements = Announcements({"hub/config": bytes(20_000)})
    config = f"allow_anonymous true\n{option} 5000"
    with LocalBroker(tmp_path, config) as broker, record_messages(broker.url) as recorder:
        uplink, outbox = start_uplink(broker.url, announcements=announcements, protocol=protocol)
        outbox.append([(Alert(0, "large", True, "x" * 10_000), CLOCK_STATE), *make_visitor_events(1)])
        wait_until(lambda: {message["seq"] for message in recorder.decode_payloads("events")} == {1, 2, 4, 5})
        wait_until(lambda: not outbox.backlog)
        assert "message_too_large" in uplink.problems


def test_skipped_message_is_resent_once_broker_limit_is_raised(broker, recorder, tmp_path, start_uplink):
    with LocalBroker(tmp_path, "allow_anonymous true\nmax_packet_size 5000") as limited_broker:
        uplink, outbox = start_uplink(limited_broker.url, 0)
        outbox.append([(Alert(0, "large", True, "x" * 10_000), CLOCK_STATE), *make_visitor_events(1)])
        wait_until(lambda: not outbox.backlog)
    uplink.set_target(BrokerTarget(MqttSettings(broker.url)))
    wait_until(lambda: recorder.get_payloads("health"))
    recorder.client.publish(COMMAND_TOPIC, encode_resend(outbox.current_epoch.epoch, [[1, 1]]), qos=1)
    assert wait_until(lambda: recorder.decode_payloads("events")) == read_all_messages(outbox)[:1]
    assert uplink.problems == {}


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_oversized_retained_command_does_not_block_resends(broker, recorder, start_uplink, protocol):
    recorder.client.publish(COMMAND_TOPIC, bytes(3_000_000), qos=1, retain=True).wait_for_publish(30)
    uplink, outbox = start_uplink(broker.url, protocol=protocol)
    wait_until(lambda: not outbox.backlog)
    recorder.client.publish(COMMAND_TOPIC, encode_resend(outbox.current_epoch.epoch, [[1, 1]]), qos=1)
    wait_until(lambda: len(recorder.get_payloads("events")) == 3)
    assert uplink.last_error == ""


def test_command_with_oversized_properties_does_not_disconnect(broker, recorder, start_uplink):
    uplink, outbox = start_uplink(broker.url)
    wait_until(lambda: not outbox.backlog)
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = [("key", "x" * 60_000)] * 12
    recorder.client.publish(COMMAND_TOPIC, b"{}", qos=1, properties=properties)
    recorder.client.publish(COMMAND_TOPIC, encode_resend(outbox.current_epoch.epoch, [[1, 1]]), qos=1)
    wait_until(lambda: len(recorder.get_payloads("events")) == 3)
    assert uplink.last_error == ""
