import pytest

from tests.support.commands import build_settings
from tests.support.outbox_helpers import record_messages, select_type
from transom.appliance.mqtt.replay_publisher import ReplayPublisher
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing
from transom.tools.local_broker import find_free_port

pytestmark = [pytest.mark.broker, pytest.mark.slow]


def publish_crossings(url, crossing_count, **sections):
    with ReplayPublisher(build_settings(**sections), url) as publisher:
        for index in range(crossing_count):
            publisher.emit(Crossing(index, "door", "in", index, 0.5, 0.5))


def test_publisher_delivers_all_events_then_totals(broker):
    with record_messages(broker.url) as recorder:
        publish_crossings(broker.url, 300)
        wait_until(lambda: recorder.get_payloads("state"))
    crossings = select_type(recorder.decode_payloads("events"), "crossing")
    assert [crossing["t"] for crossing in crossings] == list(range(300))
    assert recorder.decode_payloads("state")[-1]["lines"] == {"door": {"in": 300, "out": 0}}


def test_publisher_leaves_no_retained_message(broker):
    publish_crossings(broker.url, 1)
    with record_messages(broker.url) as recorder:
        recorder.client.publish("marker", qos=1)
        wait_until(lambda: recorder.messages)
    assert [message.topic for message in recorder.messages] == ["marker"]


def test_publisher_does_not_create_state_directory(broker, tmp_path):
    publish_crossings(broker.url, 1, state_dir=tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_publisher_raises_when_broker_is_unreachable():
    with pytest.raises(TransomError, match="cannot reach the broker"):
        publish_crossings(f"mqtt://127.0.0.1:{find_free_port()}", 0)


def test_publisher_marks_its_epoch_as_replay(broker):
    with record_messages(broker.url) as recorder:
        publish_crossings(broker.url, 1)
        [state] = wait_until(lambda: recorder.decode_payloads("state"))
    assert state["epoch"].startswith("replay-")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_publisher_rejects_name_of_stopped_device(broker, start_uplink, protocol):
    uplink, outbox = start_uplink(broker.url)
    wait_until(lambda: not outbox.backlog)
    uplink.close()
    sections = {"device": {"site": "shop", "id": "front"}, "mqtt": {"url": broker.url, "protocol": protocol}}
    with pytest.raises(TransomError, match="a device publishes as shop/front"):
        publish_crossings(broker.url, 1, **sections)
