"""Site occupancy: its computation, and its publication on MQTT."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import HOUR_S
from transom.server.db.site_filter import ALL_SITES
from transom.server.occupancy.corrections import correct_occupancy
from transom.server.occupancy.publisher import OccupancyPublisher
from transom.server.occupancy.reader import OccupancyReader
from transom.tools.local_broker import LocalBroker


def read_occupancy(fleet, reader=None):
    [occupancy] = (reader or OccupancyReader()).get_occupancy(fleet.database, ALL_SITES, fleet.now_s)
    return occupancy


def test_occupancy_sums_doors_and_ignores_indoor_lines(portable_fleet):
    fleet = portable_fleet
    fleet.configure_site(display_name="Library", capacity=9, doors={"front": ["door"], "back": ["door"]})
    front = fleet.add_device()
    back = fleet.add_device(name="back")
    fleet.t = 10
    fleet.store_messages(*(front.send_crossing(t) for t in range(3)), back.send_crossing(5, "out"))
    fleet.store_messages(front.send_crossing(6, line="stairs"))
    fleet.receive_health()
    occupancy = read_occupancy(fleet)
    assert (occupancy.display_name, occupancy.inside, occupancy.capacity) == ("Library", 2, 9)
    assert (occupancy.is_stale, occupancy.updated.isoformat()) == (False, "2026-06-10T12:00:10+00:00")


def test_occupancy_is_stale_until_backlog_has_arrived(portable_fleet):
    fleet = portable_fleet
    door = fleet.add_device()
    fleet.t = 60
    backlog = [door.send_crossing(t) for t in range(50)]
    fleet.connect_device(door, backlog=len(backlog))
    fleet.receive_health()
    states = []
    for messages in (backlog[:10], backlog[10:]):
        fleet.store_messages(*messages)
        occupancy = read_occupancy(fleet)
        states.append((occupancy.inside, occupancy.is_stale))
    assert states == [(10, True), (50, False)]


def test_site_that_never_connected_is_unknown_and_stale(fleet):
    fleet.configure_site()
    occupancy = read_occupancy(fleet)
    assert (occupancy.inside, occupancy.is_stale, occupancy.updated) == (None, True, None)


@pytest.mark.parametrize("fault", ["offline", "silent", "blind", "broker", "unseen"])
def test_fault_at_one_of_two_doors_makes_occupancy_stale(fleet, fault):
    fleet.add_device()
    back = fleet.add_device(name="back")
    fleet.run_for(0)
    assert not read_occupancy(fleet).is_stale
    actions = {
        "offline": lambda: fleet.kill_device(back),
        "silent": lambda: fleet.kill_device(back, status=None),
        "blind": lambda: fleet.connect_device(back, camera="covered"),
        "broker": lambda: setattr(fleet, "is_broker_up", False),
        "unseen": lambda: fleet.configure_site(doors={"front": ["door"], "side": ["door"]}),
    }
    actions[fault]()
    fleet.run_for(60 if fault == "silent" else 30)
    assert read_occupancy(fleet).is_stale


def test_dark_door_of_closed_site_is_not_stale(fleet):
    fleet.configure_site(opening_hours={"daily": "14:00-18:00"})
    fleet.connect_device(fleet.add_device(), camera="dark")
    fleet.run_for(0)
    assert not read_occupancy(fleet).is_stale


def test_reset_in_local_time_clears_crossings_and_correction(fleet):
    fleet.configure_site(timezone="Asia/Kolkata", occupancy_reset="19:00")
    device = fleet.add_device()
    correct_occupancy(fleet.database, "shop", 50, fleet.now_s)
    fleet.t = 1.5 * HOUR_S - 1
    fleet.store_messages(device.send_crossing(fleet.t))
    assert read_occupancy(fleet).inside == 51
    fleet.t += 1
    assert read_occupancy(fleet).inside == 0


@pytest.mark.parametrize("inside", [-1, 1_000_001])
def test_correction_out_of_range_is_rejected(fleet, inside):
    with pytest.raises(TransomError, match=f"between 0 and 1,000,000, got {inside}"):
        correct_occupancy(fleet.database, "shop", inside, fleet.now_s)


@pytest.mark.parametrize("seed", range(2))
def test_occupancy_equals_sequential_count_for_any_arrival_order(portable_fleet, seed):
    fleet = portable_fleet
    rng = random.Random(seed)
    doors = [fleet.add_device(name=name) for name in ("front", "back")]
    crossings = [(t, rng.choice(["in", "out", "out"])) for t in rng.sample(range(4 * HOUR_S), 60)]
    correction_t = rng.uniform(0, 2 * HOUR_S)
    fleet.t = 4 * HOUR_S
    reader = OccupancyReader()
    for end_index in range(10, 61, 10):
        batch = crossings[end_index - 10 : end_index]
        fleet.store_messages(*(rng.choice(doors).send_crossing(t, direction) for t, direction in batch))
        is_corrected = end_index > 30
        if is_corrected:
            correct_occupancy(fleet.database, "shop", 7, fleet.now_s - fleet.t + correction_t)
        expected = 7 if is_corrected else 0
        for t, direction in sorted(crossings[:end_index]):
            if not is_corrected or t >= correction_t:
                expected = expected + 1 if direction == "in" else max(expected - 1, 0)
        assert read_occupancy(fleet, reader).inside == expected


@contextmanager
def run_publisher(broker, database):
    publisher = OccupancyPublisher(MqttSettings(broker.url), database.name, ALL_SITES)
    with ThreadPoolExecutor() as executor:
        future = executor.submit(publisher.run)
        try:
            yield
        finally:
            publisher.stop()
    future.result()


def read_retained_message(broker, topic):
    """Return the first message that a new subscriber gets, or None."""
    messages = []
    client = create_client(MqttSettings(broker.url), "")
    client.on_message = lambda _client, _data, message: messages.append(message)
    client.connect("127.0.0.1", broker.port)
    client.subscribe(topic)
    for _ in range(4):
        client.loop(0.02)
    client.disconnect()
    return messages[0] if messages and messages[0].retain else None


@pytest.mark.slow
def test_publisher_retains_each_change_with_expiry(sqlite_store, broker):
    def wait_for_inside(inside):
        def read_matching_message():
            message = read_retained_message(broker, "transom/shop/occupancy")
            return message if message and json.loads(message.payload)["inside"] == inside else None

        return wait_until(read_matching_message)

    device = FakeDevice(boot_time_s=time.time())
    store_and_roll_up(sqlite_store, device.send_health(), now_s=time.time())
    with run_publisher(broker, sqlite_store.database):
        wait_for_inside(0)
        correct_occupancy(sqlite_store.database, "shop", 12, time.time())
        message = wait_for_inside(12)
    expected_keys = {"site", "display_name", "inside", "capacity", "is_stale", "updated", "ts"}
    assert json.loads(message.payload).keys() == expected_keys
    assert 0 < message.properties.MessageExpiryInterval <= 60


@pytest.mark.slow
@pytest.mark.broker
def test_publisher_logs_fix_if_access_list_rejects_topic(fleet, tmp_path, caplog):
    fleet.add_device()
    access_path = tmp_path / "access"
    access_path.write_text("topic read transom/#\n")
    config = f"allow_anonymous true\nacl_file {access_path}"
    with LocalBroker(tmp_path, config) as broker, run_publisher(broker, fleet.database):
        wait_until(lambda: caplog.messages)
    assert "add `topic write transom/+/occupancy`" in caplog.text
