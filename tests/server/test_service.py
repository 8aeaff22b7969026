"""`transom collect` with a real broker and real databases."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.server.collector_process import CollectorProcess, connect_device
from tests.server.database_helpers import fetch_all, fetch_visits_by_site
from tests.server.fake_device import FakeDevice
from tests.support.commands import run_transom
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import MIB

pytestmark = [pytest.mark.broker, pytest.mark.slow]


@pytest.fixture
def sqlite_target(tmp_path):
    return str(tmp_path / "counts.db")


@pytest.fixture
def create_collector(broker, tmp_path):
    def create(target, *options, log_name="collector.log"):
        return CollectorProcess(tmp_path / log_name, "--mqtt", broker.url, "--db", target, *options)

    return create


@pytest.fixture
def own_postgres(postgres):
    """A separate server, because crash recovery of the shared one would flush the files of all tests."""
    with type(postgres)(fsync=False) as server:
        yield server


def test_gaps_at_start_middle_and_end_are_requested(broker, target, create_collector):
    device = FakeDevice()
    crossings = [device.send_crossing(t) for t in range(20)]
    malformed = device.send_payload("events", b"junk")
    with create_collector(target), connect_device(broker, device) as publish:
        publish(*crossings[3:8], *crossings[12:15], crossings[4], malformed, device.send_state())
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 20})
    assert fetch_all(target, "SELECT announced, stored, missing FROM completeness") == [(20, 20, 0)]
    assert fetch_all(target, "SELECT COUNT(*) FROM events") == [(20,)]


def test_messages_are_not_acknowledged_before_commit(broker, sqlite_target, create_collector):
    device = FakeDevice()
    collector = create_collector(sqlite_target)
    with connect_device(broker, device, serves_resends=False) as publish:
        with collector, closing(sqlite3.connect(sqlite_target, timeout=30)) as lock_holder:
            lock_holder.execute("BEGIN IMMEDIATE")
            publish(*(device.send_crossing(t) for t in range(50)))
            with pytest.raises(TimeoutError):
                wait_until(lambda: fetch_visits_by_site(sqlite_target), timeout_s=0.5)
            collector.kill()
        publish(device.send_crossing(50))
        with collector:
            wait_until(lambda: fetch_visits_by_site(sqlite_target) == {"shop": 51})


def test_collector_recovers_when_broker_loses_its_state(broker, sqlite_target, create_collector):
    device = FakeDevice()
    with create_collector(sqlite_target) as collector:
        broker.stop(kill=True)
        device.send_crossing(0)
        broker.start()
        wait_until(lambda: collector.log.count("collecting from") == 2)
        with connect_device(broker, device) as publish:
            publish(device.send_state())
            wait_until(lambda: fetch_visits_by_site(sqlite_target) == {"shop": 1})


@pytest.mark.postgres
def test_collector_recovers_when_postgres_crashes(broker, own_postgres, create_collector):
    postgres = own_postgres
    device = FakeDevice()
    target = postgres.create_database()
    with (
        create_collector(target) as collector,
        connect_device(broker, device, serves_resends=False) as publish,
    ):
        publish(device.send_crossing(0))
        postgres.stop(kill=True)
        try:
            publish(device.send_crossing(1))
            wait_until(lambda: "retrying" in collector.log)
        finally:
            postgres.start()
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 2})


@pytest.mark.postgres
def test_collectors_with_overlapping_sites_store_each_message_once(broker, postgres, create_collector):
    target = postgres.create_database()
    devices = [FakeDevice(site) for site in ("north", "both", "south", "neither")]
    north = create_collector(target, "--only=north", "--only=both", log_name="north.log")
    south = create_collector(target, "--only=south", "--only=both", log_name="south.log")
    with north, south:
        with connect_device(broker, devices[0], serves_resends=False) as publish:
            publish(*(device.send_crossing(t) for t in range(200) for device in devices))
        wait_until(lambda: fetch_visits_by_site(target) == {"north": 200, "both": 200, "south": 200})
    assert fetch_all(target, "SELECT DISTINCT stored, missing FROM completeness") == [(200, 0)]
    assert len((north.log + south.log).splitlines()) == 2


def test_standby_on_the_same_host_does_not_evict_the_collector(broker, target, create_collector):
    device = FakeDevice()
    with (
        create_collector(target) as first,
        create_collector(target, log_name="standby.log") as standby,
        connect_device(broker, device) as publish,
    ):
        publish(device.send_crossing(0))
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 1})
        first.kill()
        publish(device.send_crossing(1))
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 2})
    assert "already connected" not in broker.log_path.read_text()
    assert "retrying" not in first.log + standby.log


def test_edited_sites_file_applies_without_a_restart(sqlite_target, create_collector, tmp_path):
    path = tmp_path / "sites.yaml"
    path.write_text("sites: {shop: {region: North}}")
    with create_collector(sqlite_target, "--sites", path):
        wait_until(lambda: fetch_all(sqlite_target, "SELECT region FROM bi_sites") == [("North",)])
        path.write_text("sites: {shop: {region: South}}")
        wait_until(lambda: fetch_all(sqlite_target, "SELECT region FROM bi_sites") == [("South",)])


def test_client_id_in_use_on_this_host_is_refused(broker, sqlite_target, create_collector):
    with create_collector(sqlite_target, "--client-id=main"):
        result = run_transom("collect", "--mqtt", broker.url, "--db", sqlite_target, "--client-id=main")
    assert result.returncode == 1
    assert "another collector on this host uses 'main'" in result.stderr


def test_eviction_by_another_client_names_the_client_id(broker, sqlite_target, create_collector):
    with create_collector(sqlite_target, "--client-id=main") as collector:
        other_client = create_client(MqttSettings(broker.url), "main")
        other_client.connect("127.0.0.1", broker.port)
        wait_until(lambda: "client ID 'main'" in collector.log)
        other_client.disconnect()


def copy_sqlite_database(source_path, destination_path):
    with (
        closing(sqlite3.connect(source_path)) as source,
        closing(sqlite3.connect(destination_path, timeout=30)) as destination,
    ):
        source.backup(destination)


@pytest.mark.parametrize("method", ["restore", "rename", pytest.param("psql", marks=pytest.mark.postgres)])
def test_collector_refills_database_that_is_restored_while_it_runs(
    broker, sqlite_target, create_collector, request, tmp_path, method
):
    postgres = request.getfixturevalue("postgres") if method == "psql" else None
    target = postgres.create_database() if postgres else sqlite_target
    backup_path = tmp_path / "backup.db"
    device = FakeDevice()
    with create_collector(target) as collector, connect_device(broker, device) as publish:
        dump = postgres.dump_database(target) if postgres else copy_sqlite_database(target, backup_path)
        publish(*(device.send_crossing(t) for t in range(5)))
        publish(device.send_state(), retain=True)
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 5})
        if method == "psql":
            wait_until(lambda: try_restore(postgres, target, dump))
        elif method == "restore":
            copy_sqlite_database(backup_path, target)
        else:
            backup_path.replace(target)
        publish(device.send_crossing(5))
        if method == "rename":
            wait_until(lambda: "was replaced" in collector.log)
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 6})
    assert fetch_all(target, "SELECT announced, stored, missing FROM completeness") == [(6, 6, 0)]


def try_restore(postgres, target, dump):
    """Return False if PostgreSQL aborts the restore to resolve a deadlock with the collector."""
    try:
        postgres.run_script(target, f"BEGIN;\n{dump}\nCOMMIT;")
    except TransomError as error:
        if "deadlock" not in str(error):
            raise
        return False
    return True


def read_peak_memory_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def test_huge_message_is_not_buffered(broker, sqlite_target, create_collector):
    device = FakeDevice()
    with create_collector(sqlite_target) as collector, connect_device(broker, device) as publish:
        initial_mib = read_peak_memory_mib(collector.process.pid)
        publish(
            *(device.send_payload("events", b" " * size) for size in (48 * MIB, MIB)), device.send_crossing(0)
        )
        wait_until(lambda: fetch_visits_by_site(sqlite_target) == {"shop": 1})
        assert read_peak_memory_mib(collector.process.pid) - initial_mib < 16
    assert fetch_all(sqlite_target, "SELECT set_aside FROM device_health") == [(1,)]


def test_message_with_huge_properties_does_not_block_collection(broker, sqlite_target, create_collector):
    device = FakeDevice()
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = [("key", "x" * 60_000)] * 100
    client = create_client(MqttSettings(broker.url), "")
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    with create_collector(sqlite_target):
        client.publish("transom/shop/front/events", b"{}", qos=1, properties=properties).wait_for_publish(30)
        client.disconnect()
        client.loop_stop()
        with connect_device(broker, device) as publish:
            publish(device.send_crossing(0))
        wait_until(lambda: fetch_visits_by_site(sqlite_target) == {"shop": 1})


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["--mqtt", "127.0.0.1"], "--mqtt: is not a broker"),
        (["--mqtt", "mqtt://me:hunter2@127.0.0.1"], "--username and --password-file"),
        (["--day-starts", "04:30"], "--day-starts: `04:30` is not a whole hour"),
        (["--only", "#"], "not the name of a site"),
        (["--db", "mysql://me:hunter2@127.0.0.1/x"], "SQLite file or a postgresql:// URL"),
        (["--db", "missing/counts.db"], "no such directory"),
    ],
)
def test_invalid_argument_is_named_without_its_password(broker, tmp_path, arguments, expected_error):
    result = run_transom("collect", "--mqtt", broker.url, "--db", "counts.db", *arguments, cwd=tmp_path)
    assert result.returncode
    assert expected_error in result.stderr
    assert "hunter2" not in result.stderr
