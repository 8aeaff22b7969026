import pytest

from tests.appliance.service.harness import FPS, ServiceHarness, list_alerts, sum_interval_crossings
from tests.support.outbox_helpers import record_messages, select_type
from transom.benchmarks.reliability.faulty_disk import BLOCK_BYTES, FaultyDisk
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError

pytestmark = pytest.mark.slow

CORRUPT_CONTENT = b"corrupt" * 1000


@pytest.mark.broker
@pytest.mark.parametrize(("is_full_at_start", "epoch_count"), [(False, 2), (True, 1)])
def test_service_publishes_all_counts_on_full_disk(broker, tmp_path, is_full_at_start, epoch_count):
    harness = ServiceHarness(tmp_path, mqtt={"url": broker.url})

    def fill_disk():
        harness.wait_until_committed()
        disk.is_full = lambda: True

    with record_messages(broker.url) as recorder, FaultyDisk(harness.state_dir) as disk:
        disk.is_full = lambda: is_full_at_start
        harness.run_service(0, 30, {10: fill_disk, 20: harness.wait_until_committed})
        wait_until(lambda: b"stopped" in recorder.get_payloads("status"))
    events = recorder.decode_payloads("events")
    assert len(select_type(events, "crossing")) == 10
    assert sum_interval_crossings(recorder.decode_payloads("counts")) == 10
    assert len({event["epoch"] for event in events}) == epoch_count
    assert list_alerts(events) == [("card_unwritable", True)]
    assert recorder.decode_payloads("health")[-1]["outbox"] == "memory"


def test_stop_on_full_disk_saves_messages_in_released_reserve(tmp_path):
    harness = ServiceHarness(tmp_path)
    reserve_path = harness.state_dir / "outbox.reserve"

    def fill_disk():
        harness.wait_until_committed()
        assert reserve_path.stat().st_blocks > 0
        disk.is_full = reserve_path.exists

    with FaultyDisk(harness.state_dir) as disk:
        messages = harness.run(0, 30, {10: fill_disk, 20: harness.wait_until_committed})
    assert list_alerts(messages) == [("card_unwritable", True)]
    assert len(select_type(messages, "crossing")) == sum_interval_crossings(messages) == 10
    assert reserve_path.exists()


def test_stop_on_unwritable_disk_without_broker_reports_loss(tmp_path, caplog):
    harness = ServiceHarness(tmp_path)
    with FaultyDisk(harness.state_dir) as disk:
        disk.is_full = lambda: True
        with pytest.raises(TransomError, match="messages are lost"):
            harness.run_service(0, 30)
    message_count = harness.service.dispatcher.outbox.current_epoch.last_seq
    assert f"{message_count} messages are lost" in caplog.text


def test_commit_writes_about_two_blocks(tmp_path):
    harness = ServiceHarness(tmp_path)
    actions = {index / FPS: harness.wait_until_committed for index in range(600 * FPS)}
    with FaultyDisk(harness.state_dir) as disk:
        harness.run(0, 600, actions, arrival_interval_s=8)
    assert disk.written_bytes / disk.sync_count < 2.15 * BLOCK_BYTES


@pytest.fixture
def corrupted_harness(tmp_path):
    harness = ServiceHarness(tmp_path)
    harness.state_dir.mkdir()
    (harness.state_dir / "outbox.db").write_bytes(CORRUPT_CONTENT)
    return harness


def test_corrupt_store_is_kept_under_another_name(corrupted_harness):
    corrupted_harness.run(0, 1)
    [quarantined_path] = corrupted_harness.state_dir.glob("outbox.damaged-*")
    assert quarantined_path.read_bytes() == CORRUPT_CONTENT


def test_counting_continues_in_new_epoch_after_corruption(tmp_path):
    harness = ServiceHarness(tmp_path)
    previous_epoch = harness.run(0, 6)[0]["epoch"]
    (harness.state_dir / "outbox.db").write_bytes(CORRUPT_CONTENT)
    messages = harness.run(9, 15)
    assert sum_interval_crossings(messages) == 2
    assert previous_epoch not in {message["epoch"] for message in messages}


def test_corruption_alert_lasts_until_next_start(corrupted_harness):
    assert list_alerts(corrupted_harness.run(9, 15)) == [("store_damaged", True)]
    assert list_alerts(corrupted_harness.run(18, 20))[1:] == [("store_damaged", False)]


@pytest.mark.broker
def test_old_name_alert_lasts_until_its_messages_are_sent(broker, tmp_path):
    ServiceHarness(tmp_path).run(0, 6)
    new_name = {"site": "elsewhere", "id": "door"}
    assert list_alerts(ServiceHarness(tmp_path, device=new_name).run(9, 15)) == [("old_name_unsent", True)]
    harness = ServiceHarness(tmp_path, device=new_name, mqtt={"url": broker.url})

    def wait_until_sent():
        wait_until(lambda: not harness.service.dispatcher.outbox.count_unsent().total())

    assert list_alerts(harness.run(18, 30, {20: wait_until_sent}))[-1] == ("old_name_unsent", False)


def test_second_service_on_same_state_directory_is_rejected(tmp_path):
    def start_second_service():
        with pytest.raises(TransomError, match="another `transom run` is using it"):
            ServiceHarness(tmp_path).run(0, 1)

    assert sum_interval_crossings(ServiceHarness(tmp_path).run(0, 6, {3: start_second_service})) == 2


def test_state_directory_that_is_a_file_is_rejected(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(TransomError, match="set `state_dir` to a directory"):
        ServiceHarness(tmp_path).run(0, 1)
